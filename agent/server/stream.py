"""A run's events as a stream of chunks.

What is sent can't be taken back, and a draft may turn out to be the lead-up to a tool call. So the
start of a draft is held back, and only a long answer is sent while it grows.
"""

import asyncio
from collections.abc import AsyncIterator

from fastapi.responses import StreamingResponse

from agent.core.errors import AgentError
from agent.events import AnswerDelta, AnswerDiscarded, Delegated, ToolCalled, ToolFinished
from agent.server.runs import Ended, Events
from agent.server.wire import Reply, error_body, server_event
from agent.text.strings import json_text, one_line

HELD_CHARACTERS = 300
_KEEP_ALIVE_SECONDS = 10
_WITHDRAWN = "\n\n(The text above is withdrawn, since the evidence doesn't support it.)\n\n"


async def streamed(events: Events, reply: Reply, held: float, with_usage: bool) -> StreamingResponse:
    """Raises AgentError if the run fails before anything was sent, so that it can get an HTTP status."""
    chunks = _chunks(events, reply, held, with_usage)
    first = await anext(chunks)

    async def body() -> AsyncIterator[str]:
        yield reply.chunk(role="assistant", content="") + first
        try:
            async for chunk in chunks:
                yield chunk
        except AgentError as error:
            yield server_event(error_body(502, str(error), "run_failed"))

    return StreamingResponse(body(), media_type="text/event-stream", headers={"Cache-Control": "no-cache"})


async def _chunks(events: Events, reply: Reply, held: float, with_usage: bool) -> AsyncIterator[str]:
    draft = sent = ""
    is_sent_back = False
    while True:
        try:
            event = await asyncio.wait_for(events.get(), _KEEP_ALIVE_SECONDS)
        except TimeoutError:
            yield ": working\n\n"
            continue
        match event:
            case AnswerDelta(text):
                draft += text
                if len(draft) > max(held, len(sent)) and draft.startswith(sent):
                    yield reply.chunk(content=draft[len(sent) :])
                    sent = draft
            case AnswerDiscarded(lacking):
                draft, is_sent_back = "", is_sent_back or bool(lacking)
            case ToolCalled(_, tool, arguments):
                if sent:
                    yield reply.chunk(content=_WITHDRAWN if is_sent_back else "\n\n")
                    sent = ""
                yield reply.chunk(reasoning_content=f"→ {tool} {one_line(json_text(arguments), 200)}\n")
            case ToolFinished(step):
                yield reply.chunk(reasoning_content=f"← {one_line(step.observation, 200)}\n")
            case Delegated(name, ToolCalled(_, tool, arguments)):
                yield reply.chunk(reasoning_content=f"  {name} │ → {tool} {one_line(json_text(arguments), 200)}\n")
            case Ended(result):
                if result.answer is None or result.status == "failed":
                    raise event.as_error()
                if not result.answer.startswith(sent) and (is_sent_back or result.support == "not_found"):
                    yield reply.chunk(content=_WITHDRAWN)
                    sent = ""
                if not result.answer.startswith(sent):
                    raise AgentError("The model's reply broke off, and its next try differed. Ask again.")
                yield reply.ending(result, len(sent), with_usage)
                return
