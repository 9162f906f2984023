"""Asking the model for its next step, in native tool calls or in ReAct text."""

from dataclasses import replace

from langchain.agents.middleware import ModelRequest
from langchain.agents.structured_output import ProviderStrategy
from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.utils.function_calling import convert_to_openai_tool

from agent.config.settings import as_list
from agent.core.errors import AgentError, CallPrinted, LimitReached, ToolsRefused
from agent.loop.context import RunContext
from agent.loop.images import send_with_images, with_pictures_apart
from agent.loop.system_prompt import context_message, system_messages
from agent.messages.signature import Signature
from agent.models.boundary.printed_calls import with_printed_calls_read
from agent.models.call import ModelCall, step_call
from agent.models.grammar import json_grammar
from agent.react.adapter import ReactAdapter
from agent.react.render import as_text
from agent.text.thinking import strip_thinking


def offered(request: ModelRequest[RunContext]) -> dict[str, Signature]:
    """The request's tools. A user's middleware may have left some out."""
    names = {getattr(tool, "name", None) for tool in request.tools}
    return {name: signature for name, signature in request.runtime.context.tools.signatures.items() if name in names}


class NextStep:
    def __init__(self, request: ModelRequest[RunContext]) -> None:
        self._run = request.runtime.context
        self._request = request.override(messages=with_pictures_apart(request.messages, self._run.prompts))
        self._caller = self._run.caller.around(request.model)
        self._must_answer = request.tool_choice == "none"

    def ask(self, suggested: str | None = None, must_call: bool = False, grammar: str | None = None) -> AIMessage:
        """`suggested` is a tool that the model has chosen. `grammar` is for an answer with no tools in sight."""
        run, messages = self._run, self._request.messages
        if not self._request.tools:
            prompt = [*system_messages(run, has_tools=False), *as_text(messages, {}, run.prompts)]
            reply = self._native(step_call(prompt, grammar=grammar))
        elif self._speaks_react():
            reply = self._react(suggested)
        elif self._must_answer:  # servers differ on `tool_choice="none"`, but all of them take plain text
            prompt = [*system_messages(run, has_tools=True), *as_text(messages, run.tools.signatures, run.prompts)]
            reply = self._native(step_call(prompt))
        else:
            try:
                prompt = [*system_messages(run, has_tools=True), *messages]
                reply = self._with_tools(prompt, suggested if must_call else None)
            except ToolsRefused as refusal:
                self._give_up_native_calls(refusal)
                reply = self._react(suggested)
        run.show_draft("" if reply.tool_calls else reply.text)
        return reply

    def _speaks_react(self) -> bool:
        if (protocol := self._run.settings.protocol) != "auto":
            return protocol == "react"
        return self._run.prints_calls or not self._caller.backend.abilities.native_tools

    def _react(self, suggested: str | None) -> AIMessage:
        """A model that was trained on calls knows when not to make one. One that wasn't is held to the tool."""
        run = self._run
        adapter = ReactAdapter(offered(self._request), self._caller.backend.abilities, run.settings, run.prompts)
        messages = self._request.messages
        return adapter.step(context_message(run), messages, self._send, run.show_draft, self._must_answer, suggested)

    def _with_tools(self, prompt: list[BaseMessage], demanded: str | None) -> AIMessage:
        tools, choice, signatures = self._request.tools, self._request.tool_choice, offered(self._request)
        if demanded:
            tools, choice = [self._run.tools.by_name[demanded]], "any"
        reply = self._native(step_call(prompt, tools=list(map(convert_to_openai_tool, tools)), tool_choice=choice))
        if reply.tool_calls or self._caller.backend.abilities.grammar:
            return reply
        return with_printed_calls_read(reply, {name: signature.schema for name, signature in signatures.items()})

    def _give_up_native_calls(self, refusal: ToolsRefused) -> None:
        if self._run.settings.protocol == "native":
            raise AgentError(f"The server refuses tools: {refusal}. Use --protocol react.") from refusal
        if isinstance(refusal, CallPrinted):  # it may only have been an example, so later runs try again
            self._run.prints_calls = True
        else:
            self._caller.backend.abilities = replace(self._caller.backend.abilities, native_tools=False)
        self._run.warn_once(f"The server refuses tools ({refusal}). Going on in ReAct text.")

    def _native(self, call: ModelCall) -> AIMessage:
        def watch(text: str) -> bool:
            self._run.show_draft(strip_thinking(text))
            return False

        if (schema := self._run.settings.answer_schema) is not None:
            is_object = schema.get("type") == "object"
            call = replace(call, grammar=json_grammar(schema), schema=schema if is_object else None)
        reply = self._send(replace(call, watch=watch))
        text = strip_thinking(reply.text).strip()
        if reply.response_metadata["finish_reason"] == "length":
            raise LimitReached.by_length("" if reply.tool_calls else text)
        if not (text or reply.tool_calls):
            raise AgentError("The model thought, and gave no answer. Ask again, or raise --max-tokens.")
        if isinstance(reply.content, str) or not reply.tool_calls:
            return reply.model_copy(update={"content": text})
        return reply  # blocks stay as they are: several APIs want their reasoning back

    def _send(self, call: ModelCall) -> AIMessage:
        """With what a user's middleware has put in the request."""
        if system := self._request.system_message:
            call = replace(call, messages=[system, *call.messages])
        parameters = dict(self._request.model_settings)
        if isinstance(strategy := self._request.response_format, ProviderStrategy):
            parameters |= strategy.to_model_kwargs()
        elif strategy:
            raise AgentError("A middleware's response_format can only be a ProviderStrategy. Use schema= instead.")
        call = replace(call, stop=as_list(parameters.pop("stop", None) or ()), parameters=parameters)
        return send_with_images(call, self._caller, self._run.prompts)
