"""Text ReAct as an adapter: it renders the request as text, and reads the reply back into a call."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any
from uuid import uuid4

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage, ToolCall

from agent.draft import Draft
from agent.errors import AgentError, LimitReached
from agent.models.backend import Backend
from agent.models.run_model import CORRECTION
from agent.prompts import Prompts
from agent.react.examples import familiar, worked_examples
from agent.react.grammar import Allowed, step_grammar
from agent.react.guidance import UNGUIDED, Guidance
from agent.react.parse import answer_so_far, is_over, parse
from agent.react.planner import Planned, Planner
from agent.react.render import as_text
from agent.react.steps import Action, Answer, Reading, Tools, Unreadable
from agent.settings import Settings
from agent.transcript import FIXED, PLAN, THOUGHT, Call

REPAIRS = 3
Ask = Callable[..., AIMessage]  # (messages, **the options of RunModel) -> reply


class ReactAdapter:
    def __init__(
        self, tools: Tools, backend: Backend, settings: Settings, prompts: Prompts, guidance: Guidance
    ) -> None:
        self._tools, self._backend, self._settings, self._prompts = tools, backend, settings, prompts
        self._guidance = guidance if settings.guidance == "auto" else UNGUIDED
        self._opening = self._write_opening()

    def step(
        self,
        context: SystemMessage,
        messages: Sequence[BaseMessage],
        ask: Ask,
        draft: Draft,
        must_answer: bool,
    ) -> AIMessage:
        """`context` holds what changes from run to run, such as the date."""
        prompt = [*self._with_context(context), *self.render(messages)]
        allowed = self._allowed(messages, must_answer)
        planner, narrowed = None, allowed
        if allowed and allowed.tools:
            planner = Planner(allowed, self._guidance, self._prompts, ask, self._observe)
            if isinstance(following := planner.go_on(prompt, messages), Planned):
                return _as_message(following.step, following.state)
            narrowed = following
        for _ in range(REPAIRS + 1):
            reply, reading = self._read(prompt, ask, draft, narrowed)
            if allowed and allowed.tools and not isinstance(reading, Unreadable):
                narrower = self._guidance.correction(reading, [context, *messages], allowed)
                narrower = narrower or self._if_not_common_knowledge(reading, messages, allowed)
                if narrower:
                    reply, reading = self._read(prompt, ask, draft, narrower, purpose=CORRECTION)
            if not isinstance(reading, Unreadable):
                planned = planner and planner.begin(reading, context, messages)
                return _as_message(planned.step, planned.state) if planned else _as_message(reading)
            reason = self._prompts.render(f"repair.{reading.reason}", tool=reading.tool, tools=list(self._tools))
            prompt += [
                AIMessage(reply.text),
                HumanMessage(self._prompts.render("repair.request", reason=reason)),
            ]
        raise AgentError(
            f"The model wrote {REPAIRS + 1} replies in a row that aren't a ReAct step. "
            "Try a stronger model; --show-prompt shows what it wrote."
        )

    def render(self, messages: Sequence[BaseMessage]) -> list[BaseMessage]:
        return list(as_text(messages, self._tools, self._prompts, self._observe))

    def _read(
        self, prompt: list[BaseMessage], ask: Ask, draft: Draft, allowed: Allowed | None, **options: Any
    ) -> tuple[AIMessage, Reading]:
        def watch(text: str) -> bool:
            draft.show(answer_so_far(text, self._tools))
            return is_over(text, self._tools)

        reply = ask(prompt, watch=watch, grammar=allowed and step_grammar(allowed), **options)
        reading = parse(reply.text, self._tools)
        if reply.response_metadata["finish_reason"] == "length":
            raise LimitReached.by_length(reading.text if isinstance(reading, Answer) else "")
        return reply, reading

    def _if_not_common_knowledge(
        self, step: Action | Answer, messages: Sequence[BaseMessage], allowed: Allowed
    ) -> Allowed | None:
        if isinstance(step, Answer) and step.thought == self._prompts.render("react.common_knowledge"):
            return self._guidance.if_obscure(messages, allowed, self._backend.count_tokens)
        return None

    def _allowed(self, messages: Sequence[BaseMessage], must_answer: bool) -> Allowed | None:
        if not self._backend.local:
            return None
        allowed = Allowed({}) if must_answer else self._guidance.allowed(messages, self._tools)
        return replace(allowed, answer_schema=self._settings.answer_schema, one_line_answer=self._backend.base_model)

    def _observe(self, call: Call) -> str:
        if self._backend.local:
            return self._guidance.observe(call, self._tools)
        return call.result.text if call.result else ""

    def _shown_in_examples(self) -> set[str]:
        guided = self._backend.local and self._guidance.examples
        return familiar(self._tools, self._prompts) if guided else set(self._tools)

    def _write_opening(self) -> list[BaseMessage]:
        listed = [tool for name, tool in self._tools.items() if name in self._shown_in_examples()]
        opening: list[BaseMessage] = [
            SystemMessage(self._prompts.render("react_system", system=self._settings.system, tools=listed))
        ]
        if self._backend.local and self._guidance.examples:
            budget = self._backend.context_window // 3
            opening += worked_examples(self._tools, self._prompts, budget, self._backend.count_tokens)
        # A small model overlooks a tool that no example calls, unless it reads of it just before the question.
        if others := [tool for tool in self._tools.values() if tool not in listed]:
            opening.append(SystemMessage(self._prompts.render("react_more_tools", tools=others)))
        return [message.model_copy(update={"additional_kwargs": {FIXED: True}}) for message in opening]

    def _with_context(self, context: SystemMessage) -> list[BaseMessage]:
        if not any(isinstance(message, AIMessage) for message in self._opening):
            return [*self._opening, context]
        render = self._prompts.render
        answer = render("react.answer", thought=render("react.common_knowledge"), answer=context.text)
        return [*self._opening, HumanMessage(render("react.context_question")), AIMessage(answer)]


def _as_message(step: Action | Answer, plan: dict[str, Any] | None = None) -> AIMessage:
    if isinstance(step, Answer):
        return AIMessage(step.text, additional_kwargs={THOUGHT: step.thought} if step.thought else {})
    call = ToolCall(name=step.tool, args=step.arguments, id=f"call_{uuid4().hex[:12]}")
    return AIMessage(step.thought, tool_calls=[call], additional_kwargs={PLAN: plan} if plan else {})
