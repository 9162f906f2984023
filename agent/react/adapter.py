"""Text ReAct as an adapter: it renders the request as text, and reads the reply back into a call."""

from collections.abc import Callable, Sequence

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage, ToolCall

from agent.config.prompts import Prompts
from agent.config.settings import Settings
from agent.core.errors import AgentError, LimitReached
from agent.messages.transcript import FIXED, IN_A_SET_UP, THOUGHT, new_call_id, with_reasoning_of
from agent.models.abilities import Abilities
from agent.models.call import Send, step_call
from agent.react.grammar import step_grammar
from agent.react.parse import answer_so_far, is_over, parse
from agent.react.render import as_text
from agent.react.steps import Action, Answer, Tools, Unreadable

REPAIRS = 3


class ReactAdapter:
    def __init__(self, tools: Tools, abilities: Abilities, settings: Settings, prompts: Prompts) -> None:
        self._tools, self._abilities, self._settings, self._prompts = tools, abilities, settings, prompts

    def step(
        self,
        context: SystemMessage,
        messages: Sequence[BaseMessage],
        send: Send,
        show_draft: Callable[[str], None],
        must_answer: bool = False,
        must_call: str | None = None,
    ) -> AIMessage:
        """`context` holds what changes from run to run, such as the date."""

        def watch(text: str) -> bool:
            show_draft(answer_so_far(text, self._tools))
            return is_over(text, self._tools)

        system = self._prompts.render("react_system", system=self._settings.system, tools=list(self._tools.values()))
        opening = SystemMessage(system, additional_kwargs={FIXED: IN_A_SET_UP})
        prompt = [opening, context, *as_text(messages, self._tools, self._prompts)]
        for _ in range(REPAIRS + 1):
            reply = send(step_call(prompt, watch=watch, grammar=self._grammar(must_answer, must_call)))
            if reply.tool_calls and reply.response_metadata["finish_reason"] != "length":
                return reply  # a model with no `bind_tools` can still make calls, as LangChain's fake ones do
            reading = parse(reply.text, self._tools)
            if reply.response_metadata["finish_reason"] == "length":
                raise LimitReached.by_length(reading.text if isinstance(reading, Answer) else "")
            if not isinstance(reading, Unreadable):
                return with_reasoning_of(reply, _as_message(reading))
            reason = self._prompts.render(f"repair.{reading.reason}", tool=reading.tool, tools=list(self._tools))
            request = self._prompts.render("repair.request", reason=reason)
            prompt += [with_reasoning_of(reply, AIMessage(reply.text)), HumanMessage(request)]
        raise AgentError(
            f"The model wrote {REPAIRS + 1} replies in a row that aren't a ReAct step. "
            "Try a stronger model; --show-prompt shows what it wrote."
        )

    def _grammar(self, must_answer: bool, must_call: str | None) -> str | None:
        if not self._abilities.grammar:
            return None
        if must_call:
            return step_grammar({must_call: self._tools[must_call]}, answer=False)
        tools = {} if must_answer else self._tools
        return step_grammar(tools, schema=self._settings.answer_schema, brief=not self._abilities.chat)


def _as_message(step: Action | Answer) -> AIMessage:
    if isinstance(step, Answer):
        return AIMessage(step.text, additional_kwargs={THOUGHT: step.thought} if step.thought else {})
    call = ToolCall(name=step.tool, args=step.arguments, id=new_call_id())
    return AIMessage(step.thought, tool_calls=[call])
