"""The routes."""

import asyncio
import math
import secrets
from collections.abc import AsyncIterator, Callable
from functools import partial

from fastapi import FastAPI, Request, Response
from fastapi.middleware.cors import CORSMiddleware
from fastapi.responses import JSONResponse, StreamingResponse
from starlette.exceptions import HTTPException

from agent.core.errors import AgentError, QuestionTooLong, UsageError
from agent.loop.runner import Runner, check_question
from agent.server.gate import Access, Gate
from agent.server.runs import Ended, Events, RunPool
from agent.server.stream import HELD_CHARACTERS, chunks
from agent.server.wire import MODEL_NAME, ChatRequest, Json, Reply, error_response

LARGEST_REQUEST_BYTES = 8 * 2**20
_MODEL = {"id": MODEL_NAME, "object": "model", "created": 0, "owned_by": "mrkl-agent"}


def create_app(runner: Runner, access: Access, log: Callable[[str], None]) -> FastAPI:
    app, runs = FastAPI(openapi_url=None), RunPool(runner, log)
    app.add_middleware(CORSMiddleware, allow_origins=access.origins, allow_methods=["*"], allow_headers=["*"])
    app.add_middleware(Gate, access)
    for kind in (AgentError, HTTPException, Exception):
        app.add_exception_handler(kind, _as_error)
    has_schema = runner.settings.answer_schema is not None
    held: float = HELD_CHARACTERS if runner.tools.by_name else 0
    if has_schema:  # an answer may be sent back, however long it is
        held = math.inf

    @app.get("/v1/models")
    async def models() -> Json:
        return {"object": "list", "data": [_MODEL]}

    @app.get(f"/v1/models/{MODEL_NAME}")
    async def model() -> Json:
        return _MODEL

    @app.post("/v1/chat/completions")
    async def complete(request: Request) -> Response:
        asked = await asyncio.to_thread(ChatRequest.read, await _body(request))
        if (asked.response_format or {}).get("type", "text") != "text" and not has_schema:
            raise UsageError("response_format isn't taken. For JSON answers, start the server with --schema.")
        question, files, history = await asyncio.to_thread(asked.question_and_history, runner.prompts)
        check_question(question, files)
        runner.check_attachments(files)
        start = partial(runner.start, question, f"serve:{secrets.token_hex(8)}", history, files=files)
        events, reply = runs.start(start, request.receive), Reply(asked.model)
        if not asked.stream:
            return await _whole(events, reply)
        with_usage = bool((asked.stream_options or {}).get("include_usage"))
        return await _streamed(chunks(events, reply, held, with_usage))

    return app


async def _body(request: Request) -> bytes:
    too_large = HTTPException(413, f"The request is over {LARGEST_REQUEST_BYTES // 2**20} MB.")
    if int(request.headers.get("content-length", 0)) > LARGEST_REQUEST_BYTES:
        raise too_large
    body = bytearray()
    async for piece in request.stream():
        body += piece
        if len(body) > LARGEST_REQUEST_BYTES:
            raise too_large
    return bytes(body)


async def _whole(events: Events, reply: Reply) -> Response:
    while not isinstance(event := await events.get(), Ended):
        pass
    if event.result.status not in ("answered", "limit"):
        raise event.as_error()
    return JSONResponse(reply.whole(event.result))


async def _streamed(stream: AsyncIterator[str]) -> Response:
    first = await anext(stream)

    async def whole_stream() -> AsyncIterator[str]:
        yield first
        async for chunk in stream:
            yield chunk

    return StreamingResponse(whole_stream(), media_type="text/event-stream", headers={"Cache-Control": "no-cache"})


async def _as_error(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        routes = " The routes are POST /v1/chat/completions and GET /v1/models."
        message = f"{error.detail}.{routes}" if error.status_code in (404, 405) else error.detail
        return error_response(error.status_code, message, headers=error.headers)
    if isinstance(error, UsageError):
        return error_response(400, str(error))
    if isinstance(error, QuestionTooLong):
        return error_response(400, str(error), "context_length_exceeded")
    if isinstance(error, AgentError):
        return error_response(502, str(error), "run_failed")
    return error_response(500, f"The server failed with {type(error).__name__}.")
