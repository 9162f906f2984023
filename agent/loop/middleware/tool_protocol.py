"""Asking the model for its next step, in native tool calls or in ReAct text.

Middleware above this one can put these in `model_settings`:
must_answer: no more tools.
suggested: the name of the tool that the model has already chosen.
answer_grammar: for an answer with no tools in sight. --schema takes its place.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage

from agent.core.errors import AgentError, CallPrinted, LimitReached, ToolsRefused
from agent.loop.context import RunContext
from agent.loop.middleware import Handler, Middleware, Request, Response, offered, reply_of, run_of
from agent.loop.system_prompt import context_message, system_messages
from agent.models.backend import SCHEMA
from agent.models.boundary.printed_calls import with_printed_calls_read
from agent.models.grammar import json_grammar
from agent.models.run_model import STEP
from agent.react.adapter import Ask, ReactAdapter
from agent.react.render import as_text
from agent.text.thinking import strip_thinking


class ToolProtocol(Middleware):
    def wrap_model_call(self, request: Request, handler: Handler) -> Response:
        run = run_of(request)
        settings: dict[str, Any] = request.model_settings | {"purpose": STEP}
        must_answer, suggested = settings.pop("must_answer", False), settings.pop("suggested", None)
        grammar = settings.pop("answer_grammar", None)
        backend, protocol = run.model.around(request.model).backend, run.settings.protocol

        def ask(messages: Sequence[BaseMessage], tools: Sequence[Any] = (), **options: Any) -> AIMessage:
            changes: dict[str, Any] = {"messages": list(messages), "tools": list(tools)}
            if name := options.pop("must_call", None):
                changes |= {"tools": [tool for tool in tools if tool.name == name], "tool_choice": "any"}
            return reply_of(handler(request.override(**changes, model_settings=settings | options)))

        if not request.tools:
            prompt = [*system_messages(run, has_tools=False), *as_text(request.messages, {}, run.prompts)]
            reply = _native_step(run, ask, prompt, [], grammar)
        elif protocol == "react" or (protocol == "auto" and (run.prints_calls or not backend.abilities.native_tools)):
            adapter = ReactAdapter(offered(request), backend.abilities, run.settings, run.prompts)
            # A model that was trained on calls knows when not to make one. One that wasn't is held to the tool.
            reply = adapter.step(context_message(run), request.messages, ask, run.show_draft, must_answer, suggested)
        elif must_answer:  # servers differ on `tool_choice="none"`, but all of them take plain text
            written = as_text(request.messages, run.tools.signatures, run.prompts)
            reply = _native_step(run, ask, [*system_messages(run, has_tools=True), *written], [])
        else:
            prompt = [*system_messages(run, has_tools=True), *request.messages]
            try:
                # Shown a tool that it must compose for, a small model explains how it would use it.
                is_held = suggested and offered(request)[suggested].role
                reply = _native_step(run, partial(ask, must_call=suggested) if is_held else ask, prompt, request.tools)
                if not (reply.tool_calls or backend.abilities.grammar):
                    reply = with_printed_calls_read(reply, {name: s.schema for name, s in offered(request).items()})
            except ToolsRefused as refusal:
                if protocol == "native":
                    raise AgentError(f"The server refuses tools: {refusal}. Use --protocol react.") from refusal
                if isinstance(refusal, CallPrinted):  # it may only have been an example, so later runs try again
                    run.prints_calls = True
                else:
                    backend.abilities = replace(backend.abilities, native_tools=False)
                run.warn_once(f"The server refuses tools ({refusal}). Going on in ReAct text.")
                return self.wrap_model_call(request, handler)
        run.show_draft("" if reply.tool_calls else reply.text)
        return Response(result=[reply])


def _native_step(
    run: RunContext, ask: Ask, prompt: list[BaseMessage], tools: Sequence[Any], grammar: str | None = None
) -> AIMessage:
    def watch(text: str) -> bool:
        run.show_draft(strip_thinking(text))
        return False

    schema, held = run.settings.answer_schema, {}
    if schema is not None:
        grammar, held = json_grammar(schema), {SCHEMA: schema} if schema.get("type") == "object" else {}
    reply = ask(prompt, tools, watch=watch, grammar=grammar, **held)
    text = strip_thinking(reply.text).strip()
    if reply.response_metadata["finish_reason"] == "length":
        raise LimitReached.by_length("" if reply.tool_calls else text)
    if not (text or reply.tool_calls):
        raise AgentError("The model thought, and gave no answer. Ask again, or raise --max-tokens.")
    if isinstance(reply.content, str) or not reply.tool_calls:
        return reply.model_copy(update={"content": text})
    return reply  # blocks stay as they are: several APIs want their reasoning back
