"""One try at a model call: sending the request, and reading the reply as it streams."""

from collections.abc import Generator, Sequence
from contextlib import closing
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage

from agent.config.secrets import redact
from agent.core.monitor import Monitor
from agent.messages.transcript import MAKER
from agent.models.backend import SCHEMA, Backend, Options
from agent.models.boundary.replies import SpokenText, assemble, is_blocked
from agent.models.boundary.requests import for_a_server, with_whole_schema
from agent.models.call import ModelCall

Stream = Generator[AIMessage]
_WATCHED_IN_FULL, _UNWATCHED_SHARE = 2000, 0.01


def request(backend: Backend, call: ModelCall, parameters: Options, streams: bool, monitor: Monitor) -> AIMessage:
    with closing(_chunks(backend, call, parameters, streams, monitor)) as stream:
        chunks, text = _read(stream, call, monitor)
    reply = assemble(chunks, [tool.get("function", {}).get("name") for tool in call.tools])
    named = (chunk.response_metadata.get("model_name") for chunk in reversed(chunks))
    backend.served_as = next(filter(None, named), backend.served_as)
    reply.response_metadata[MAKER] = backend.identity
    if ends := [text.index(stop) for stop in call.stop if stop in text]:
        reply.content = text[: min(ends)]
    return reply


def as_sent(messages: Sequence[BaseMessage], backend: Backend) -> list[BaseMessage]:
    clean = [_without_secrets(message) for message in messages]
    return clean if backend.in_process else for_a_server(clean, backend.identity)


def _chunks(backend: Backend, call: ModelCall, parameters: Options, streams: bool, monitor: Monitor) -> Stream:
    chat: Any = backend.chat
    options = backend.translate({name: value for name, value in parameters.items() if name not in (SCHEMA, "timeout")})
    if "timeout" in parameters:
        options["timeout"] = parameters["timeout"]
    if SCHEMA in parameters:
        for name, value in backend.schema_options(parameters[SCHEMA], bool(call.tools)).items():
            options[name] = options[name] | value if name in options else value
    if backend.in_process:
        options |= _local_options(call) | {"monitor": monitor}
    elif call.tools:
        choice = {"tool_choice": call.tool_choice} if call.tool_choice else {}
        chat = chat.bind_tools([with_whole_schema(tool) for tool in call.tools], **choice)
    if streams:
        yield from chat.stream(as_sent(call.messages, backend), call.config, **options)
    else:
        yield chat.invoke(as_sent(call.messages, backend), call.config, **options)


def _local_options(call: ModelCall) -> Options:
    options = {
        "grammar": call.grammar,
        "logit_bias": call.logit_bias,
        "tools": call.tools,
        "tool_choice": call.tool_choice,
    }
    if call.longest_reply:
        options["max_tokens"] = call.longest_reply
    if not call.may_think:
        options["reasoning_effort"] = call.parameters.get("reasoning_effort")
    if call.has_own_cache:
        options["cache"] = f"{call.purpose} with tools" if call.tools else call.purpose
    return options


def _read(stream: Stream, call: ModelCall, monitor: Monitor) -> tuple[list[AIMessage], str]:
    """The chunks and their text, as far as the call wants them."""
    chunks, text, watched, spoken = [], "", 0, SpokenText()
    longest_stop = max(map(len, call.stop), default=0)
    for chunk in stream:
        monitor.check()
        chunks.append(chunk)
        if is_blocked(chunk):
            break
        if not (more := spoken(chunk)):
            continue
        text += more
        # Several models refuse the `stop` parameter, so stopping is done here.
        if any(stop in text[-len(more) - longest_stop :] for stop in call.stop):
            break
        # A watcher reads all of the text, so a long one is shown to it less often.
        if call.watch and len(text) - watched > (len(text) - _WATCHED_IN_FULL) * _UNWATCHED_SHARE:
            watched = len(text)
            if call.watch(text):
                break
    return chunks, text


def _without_secrets(message: BaseMessage) -> BaseMessage:
    if isinstance(message.content, str) and (clean := redact(message.content)) != message.content:
        return message.model_copy(update={"content": clean})
    return message
