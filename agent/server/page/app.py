"""The page's server: its routes behind the guard, and failures as sentences."""

import mimetypes

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import PlainTextResponse
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp

from agent.core.errors import AgentError, UsageError
from agent.server.gate import Access
from agent.server.page.chat_routes import chat_routes
from agent.server.page.chats import Chats
from agent.server.page.file_routes import file_routes
from agent.server.page.guard import Guard
from agent.server.page.rendering import FOLDER, Refused, plain, told, words_for
from agent.text.strings import one_line


def create_page(chats: Chats, access: Access, token: str) -> ASGIApp:
    app = FastAPI(openapi_url=None)
    app.include_router(chat_routes(chats))
    app.include_router(file_routes(chats))
    mimetypes.add_type("text/javascript", ".js")  # Windows's registry may say otherwise, and no browser would run it
    app.mount("/static", StaticFiles(directory=FOLDER / "static"))
    for kind in (Refused, AgentError, HTTPException, RequestValidationError, Exception):
        app.add_exception_handler(kind, _as_a_sentence)
    return Guard(app, access, token)


async def _as_a_sentence(request: Request, error: Exception) -> PlainTextResponse:
    words = words_for(request.headers)
    refused = words["refused"]
    match error:
        case Refused():
            return PlainTextResponse(refused[error.why], error.status)
        case AgentError():
            return PlainTextResponse(told(error, words), 400 if isinstance(error, UsageError) else 502)
        case HTTPException():
            return PlainTextResponse(refused["large" if error.status_code == 413 else "unknown"], error.status_code)
        case RequestValidationError():
            return PlainTextResponse(refused["unknown"], 400)
    return PlainTextResponse(refused["fault"].format(plain(one_line(f"{type(error).__name__}: {error}", 300))), 500)
