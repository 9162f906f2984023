"""The routes."""

import asyncio
import math
import secrets
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from fastapi import FastAPI, Request, Response
from fastapi.middleware.cors import CORSMiddleware
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException

from agent.core.errors import AgentError, QuestionTooLong, UsageError
from agent.loop.options import RunOptions
from agent.loop.runner import Runner, check_question
from agent.server.chores import is_chore
from agent.server.files import ROUTE, Downloads
from agent.server.gate import HEALTH, Access, Gate
from agent.server.models import ServedModels, UnknownModel
from agent.server.runs import Ended, Events
from agent.server.stream import HELD_CHARACTERS, streamed
from agent.server.wire import ChatRequest, Json, Reply, error_response

LARGEST_REQUEST_BYTES = 100 * 2**20  # front ends send every photo of a conversation again, at some 5 MB each


def create_app(runner: Runner, access: Access, log: Callable[[str], None]) -> FastAPI:
    app, served = FastAPI(openapi_url=None), ServedModels(runner, log)
    app.add_middleware(CORSMiddleware, allow_origins=access.origins, allow_methods=["*"], allow_headers=["*"])
    app.add_middleware(Gate, access)
    for kind in (AgentError, HTTPException, Exception):
        app.add_exception_handler(kind, _as_error)
    downloads = Downloads()
    listed = {name: {"id": name, "object": "model", "created": 0, "owned_by": "mrkl-agent"} for name in served.names}

    @app.get(HEALTH)
    async def health() -> Json:
        return {"status": "ok"}

    @app.get("/v1/models")
    async def models() -> Json:
        return {"object": "list", "data": list(listed.values())}

    @app.get("/v1/models/{name}")
    async def model(name: str) -> Json:
        if name not in listed:
            raise served.unknown(name)
        return listed[name]

    @app.get(ROUTE)
    def file(secret: str, name: str) -> Response:
        return downloads.response(secret, name)

    @app.post("/v1/chat/completions")
    async def complete(request: Request) -> Response:
        asked = await asyncio.to_thread(ChatRequest.read, await body_of(request))
        pool = await asyncio.to_thread(served.pool_for, asked.model)
        chosen = pool.runner
        has_schema = chosen.settings.answer_schema is not None
        if (asked.response_format or {}).get("type", "text") != "text" and not has_schema:
            raise UsageError("response_format isn't taken. For JSON answers, start the server with --schema.")
        question, files, history = await asyncio.to_thread(asked.question_and_history, chosen.prompts)
        check_question(question, files)
        files = await asyncio.to_thread(chosen.usable, files)
        await asyncio.to_thread(chosen.check_cost_limit)
        options = RunOptions(history, files, asked.settings(access.has_token), without_tools=asked.forbids_tools)
        if is_chore(request.headers, asked.metadata, question, history):  # it says itself what form it wants
            options = replace(options, settings={**options.settings, "answer_schema": None}, without_tools=True)
        start = partial(chosen.start, question, f"serve:{secrets.token_hex(8)}", options)
        events = pool.start(start, request.receive)
        reply = Reply(asked.model, partial(downloads.links, str(request.base_url)))
        if not asked.stream:
            return await _whole(events, reply)
        held: float = 0
        if has_schema:  # an answer may be sent back, however long it is
            held = math.inf
        elif chosen.tools.by_name and not options.without_tools:
            held = HELD_CHARACTERS
        return await streamed(events, reply, held, bool((asked.stream_options or {}).get("include_usage")))

    return app


async def body_of(request: Request) -> bytes:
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


async def _as_error(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        routes = " The routes are POST /v1/chat/completions, GET /v1/models and GET /health."
        message = f"{error.detail}.{routes}" if error.status_code in (404, 405) else error.detail
        return error_response(error.status_code, message, headers=error.headers)
    if isinstance(error, UnknownModel):
        return error_response(404, str(error), "model_not_found")
    if isinstance(error, UsageError):
        return error_response(400, str(error))
    if isinstance(error, QuestionTooLong):
        return error_response(400, str(error), "context_length_exceeded")
    if isinstance(error, AgentError):
        return error_response(502, str(error), "run_failed")
    return error_response(500, f"The server failed with {type(error).__name__}.")
