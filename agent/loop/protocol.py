"""Asking the model for its next step, in native tool calls or in ReAct text."""

from collections.abc import Callable, Sequence
from typing import Any, cast

from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse
from langchain_core.messages import AIMessage, BaseMessage, SystemMessage

from agent.draft import Draft
from agent.errors import AgentError, LimitReached, ToolsRefused
from agent.models.backend import Backend
from agent.models.run_model import STEP
from agent.prompts import Prompts
from agent.react.adapter import Ask, ReactAdapter
from agent.react.grammar import json_grammar
from agent.react.parse import CALL_MARKUP
from agent.scope import Scope
from agent.settings import Settings
from agent.text import strip_thinking

Handler = Callable[[ModelRequest[Any]], ModelResponse[Any]]
MUST_ANSWER = "must_answer"  # in `model_settings`: no more tools


def reply_of(response: ModelResponse[Any]) -> AIMessage:
    return cast(AIMessage, response.result[0])


class Protocol(AgentMiddleware[Any, Any]):
    def __init__(
        self,
        adapter: Callable[[], ReactAdapter],
        backend: Backend,
        settings: Settings,
        prompts: Prompts,
        scope: Scope,
        draft: Draft,
        today: str,
    ) -> None:
        self._adapter, self._backend, self._settings = adapter, backend, settings
        self._prompts, self._scope, self._draft = prompts, scope, draft
        self._context = SystemMessage(prompts.render("context", today=today, schema=settings.answer_schema))

    def wrap_model_call(self, request: ModelRequest[Any], handler: Handler) -> ModelResponse[Any]:
        must_answer = bool(request.model_settings.get(MUST_ANSWER))

        def ask(messages: Sequence[BaseMessage], tools: Sequence[Any] = (), **options: Any) -> AIMessage:
            changes: dict[str, Any] = {"messages": list(messages), "tools": list(tools)}
            return reply_of(handler(request.override(**changes, model_settings={"purpose": STEP, **options})))

        if not request.tools:
            reply = self._plain(self._adapter().render(request.messages), ask, [])
        elif self._settings.protocol == "react" or (
            self._settings.protocol == "auto" and not self._backend.takes_tools
        ):
            reply = self._adapter().step(self._context, request.messages, ask, self._draft, must_answer)
        else:
            try:
                reply = self._plain(request.messages, ask, request.tools, must_answer)
            except ToolsRefused as refusal:
                if self._settings.protocol == "native":
                    raise AgentError(f"The server refuses tools: {refusal}. Use --protocol react.") from refusal
                self._backend.takes_tools = False
                self._scope.warn_once(f"The server refuses tools ({refusal}). Going on in ReAct text.")
                return self.wrap_model_call(request, handler)
        self._draft.show("" if reply.tool_calls else reply.text)
        return ModelResponse(result=[reply])

    def _plain(
        self, messages: Sequence[BaseMessage], ask: Ask, tools: Sequence[Any], must_answer: bool = False
    ) -> AIMessage:
        def watch(text: str) -> bool:
            self._draft.show(strip_thinking(text))
            return False

        system = SystemMessage(self._prompts.render("system", system=self._settings.system, has_tools=bool(tools)))
        schema = self._settings.answer_schema
        prompt = [system, self._context, *messages]
        if must_answer:  # servers differ on `tool_choice="none"`, but all of them take plain text
            prompt, tools = [system, self._context, *self._adapter().render(messages)], []
        reply = ask(prompt, tools, watch=watch, grammar=None if schema is None else json_grammar(schema))
        text = strip_thinking(reply.text).strip()
        if reply.response_metadata["finish_reason"] == "length":
            raise LimitReached.by_length("" if reply.tool_calls else text)
        if not (text or reply.tool_calls):
            raise AgentError("The model thought, and gave no answer. Ask again, or raise --max-tokens.")
        if tools and not reply.tool_calls and CALL_MARKUP.match(text):
            raise ToolsRefused("it passes the model's calls on as text")
        # Blocks stay as they are: the Responses API wants its reasoning items back.
        return reply.model_copy(update={"content": text}) if isinstance(reply.content, str) else reply
