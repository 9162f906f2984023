"""Asking the model for its next step, in native tool calls or in ReAct text."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, cast

from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse
from langchain_core.messages import AIMessage, BaseMessage, SystemMessage

from agent.draft import Draft
from agent.errors import AgentError, LimitReached, ToolsRefused
from agent.models.backend import Backend
from agent.models.grammar import json_grammar
from agent.models.run_model import STEP
from agent.prompts import Prompts
from agent.react.adapter import Ask, ReactAdapter
from agent.react.parse import CALL_MARKUP
from agent.react.render import as_text
from agent.react.steps import Tools
from agent.scope import Scope
from agent.settings import Settings
from agent.text import strip_thinking
from agent.transcript import FIXED

Handler = Callable[[ModelRequest[Any]], ModelResponse[Any]]
MUST_ANSWER = "must_answer"  # in `model_settings`: no more tools
SUGGESTED = "suggested"  # in `model_settings`: the tool that the model has already chosen
ANSWER_GRAMMAR = "answer_grammar"  # in `model_settings`; --schema takes its place


def reply_of(response: ModelResponse[Any]) -> AIMessage:
    return cast(AIMessage, response.result[0])


class Opening:
    """The system messages of every prompt that isn't ReAct text."""

    def __init__(self, settings: Settings, prompts: Prompts, today: str, guided: bool) -> None:
        self._settings, self._prompts, self._guided = settings, prompts, guided
        self.has_schema = settings.answer_schema is not None
        self.context = SystemMessage(prompts.render("context", today=today, schema=settings.answer_schema))

    def messages(self, has_tools: bool) -> list[BaseMessage]:
        system = self._prompts.render("system", system=self._settings.system, has_tools=has_tools, guided=self._guided)
        # Only the tools make this part long enough to be worth keeping on disk.
        marks = {FIXED: True} if has_tools else {}
        return [SystemMessage(text, additional_kwargs=marks) for text in (system, self.context.text)]


class Protocol(AgentMiddleware[Any, Any]):
    def __init__(
        self,
        tools: Tools,
        backend: Backend,
        settings: Settings,
        prompts: Prompts,
        scope: Scope,
        draft: Draft,
        opening: Opening,
    ) -> None:
        self._signatures, self._backend, self._settings = tools, backend, settings
        self._prompts, self._scope, self._draft, self._opening = prompts, scope, draft, opening

    def wrap_model_call(self, request: ModelRequest[Any], handler: Handler) -> ModelResponse[Any]:
        must_answer = bool(request.model_settings.get(MUST_ANSWER))

        def ask(messages: Sequence[BaseMessage], tools: Sequence[Any] = (), **options: Any) -> AIMessage:
            changes: dict[str, Any] = {"messages": list(messages), "tools": list(tools)}
            return reply_of(handler(request.override(**changes, model_settings={"purpose": STEP, **options})))

        if not request.tools:
            messages = list(as_text(request.messages, {}, self._prompts))
            reply = self._plain(messages, ask, [], grammar=request.model_settings.get(ANSWER_GRAMMAR))
        elif self._settings.protocol == "react" or (
            self._settings.protocol == "auto" and not self._backend.abilities.native_tools
        ):
            adapter = ReactAdapter(self._signatures, self._backend.abilities, self._settings, self._prompts)
            # A model that was trained on calls knows when not to make one. One that wasn't is held to the tool.
            suggested = request.model_settings.get(SUGGESTED)
            reply = adapter.step(self._opening.context, request.messages, ask, self._draft, must_answer, suggested)
        else:
            try:
                reply = self._plain(request.messages, ask, request.tools, must_answer)
            except ToolsRefused as refusal:
                if self._settings.protocol == "native":
                    raise AgentError(f"The server refuses tools: {refusal}. Use --protocol react.") from refusal
                self._backend.abilities = replace(self._backend.abilities, native_tools=False)
                self._scope.warn_once(f"The server refuses tools ({refusal}). Going on in ReAct text.")
                return self.wrap_model_call(request, handler)
        self._draft.show("" if reply.tool_calls else reply.text)
        return ModelResponse(result=[reply])

    def _plain(
        self,
        messages: Sequence[BaseMessage],
        ask: Ask,
        tools: Sequence[Any],
        must_answer: bool = False,
        grammar: str | None = None,
    ) -> AIMessage:
        def watch(text: str) -> bool:
            self._draft.show(strip_thinking(text))
            return False

        opening, schema = self._opening.messages(bool(tools)), self._settings.answer_schema
        prompt = [*opening, *messages]
        if must_answer:  # servers differ on `tool_choice="none"`, but all of them take plain text
            prompt, tools = [*opening, *as_text(messages, self._signatures, self._prompts)], []
        reply = ask(prompt, tools, watch=watch, grammar=grammar if schema is None else json_grammar(schema))
        text = strip_thinking(reply.text).strip()
        if reply.response_metadata["finish_reason"] == "length":
            raise LimitReached.by_length("" if reply.tool_calls else text)
        if not (text or reply.tool_calls):
            raise AgentError("The model thought, and gave no answer. Ask again, or raise --max-tokens.")
        if tools and not reply.tool_calls and CALL_MARKUP.match(text):
            raise ToolsRefused("it passes the model's calls on as text")
        # Blocks stay as they are: the Responses API wants its reasoning items back.
        return reply.model_copy(update={"content": text}) if isinstance(reply.content, str) else reply
