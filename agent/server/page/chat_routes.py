"""The routes of the page itself, and of what is done to a conversation. `c` is always a session's name."""

import asyncio
from typing import Annotated, Any

from fastapi import APIRouter, Body, Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse

from agent.core.errors import AgentError
from agent.server.page.chats import Asking, Chats
from agent.server.page.rendering import Refused, render, url
from agent.server.page.watching import TURNS_AT_ONCE, drawn, news_for, state_of
from agent.server.page.welcome import offer_of
from agent.store.sessions import new_session_name

_LONGEST_WAIT_SECONDS = 5  # a browser opens only six connections to a server, for all its tabs
Field = Annotated[str, Body(embed=True)]


def chat_routes(chats: Chats) -> APIRouter:
    routes = APIRouter()

    @routes.get("/")
    def page(request: Request, c: str = "", assistant: str = "") -> Response:
        if not c:
            return RedirectResponse(url("/", c=new_session_name(), assistant=assistant), 303)
        state, last = state_of(chats, chats.own(c)), chats.store.sessions.last_position(c)
        turns = drawn(chats, request.headers, c, last - TURNS_AT_ONCE + 1, last)
        values = _set_up(chats, c, assistant, is_new=not last)
        values |= {"c": c, "chosen": assistant, "title": chats.title_of(c), "state": state, "turns": turns}
        values |= {"chats": chats.listed(), "uploads": chats.uploads.of(c), "assistants": chats.setups.assistants()}
        return HTMLResponse(render(request.headers, "page.html", **values))

    @routes.get("/news")
    async def news(request: Request, c: str, last: str = "", stamp: str = "") -> dict[str, Any]:
        """While a run goes on, the reply waits for its next change."""
        if (live := chats.live(chats.own(c))) and live.stamp == stamp:
            await live.change(_LONGEST_WAIT_SECONDS)
        return await asyncio.to_thread(news_for, chats, request.headers, c, last, stamp)

    @routes.get("/earlier")
    def earlier(request: Request, c: str, before: int) -> HTMLResponse:
        return HTMLResponse(drawn(chats, request.headers, chats.own(c), before - 4 * TURNS_AT_ONCE, before - 1))

    @routes.get("/chats")
    def listed(request: Request, c: str = "", q: str = "") -> HTMLResponse:
        return HTMLResponse(render(request.headers, "chats.html", chats=chats.listed(q.strip()), c=c, q=q))

    @routes.post("/ask")
    async def ask(c: str, asking: Asking) -> None:
        await chats.ask(chats.own(c), asking)

    @routes.post("/resume")
    async def resume(c: str, last: Field) -> None:
        await chats.resume(chats.own(c), last)

    @routes.post("/stop")
    async def stop(c: str) -> None:
        if live := chats.live(chats.own(c)):
            await live.stop()

    @routes.post("/decide")
    async def decide(c: str, request: Field, approved: Annotated[bool, Body()], reason: Field = "") -> None:
        if not (live := chats.live(chats.own(c))):
            raise Refused(409, "decided")
        live.decide(request, approved, reason.strip())

    @routes.post("/rename")
    async def rename(c: str, name: Field) -> str:
        """Like deleting, it gives the address to go to."""
        await chats.rename(chats.own(c), name.strip())
        return url("/", c=name.strip())

    @routes.post("/delete")
    async def delete(c: str) -> str:
        await chats.remove(chats.own(c))
        return "/"

    return routes


def _set_up(chats: Chats, session: str, assistant: str, is_new: bool) -> dict[str, Any]:
    """A conversation can be read though its set-up no longer works. Only a new one starts its tools to be shown."""
    values: dict[str, Any] = {"settings": None, "offer": None, "problem": "", "cut_off": is_new and chats.cut_off()}
    try:
        values["settings"] = chats.setups.settings_of(session, assistant)
        values["offer"] = is_new and offer_of(chats.setups.runner_of(session, assistant))
    except AgentError as error:
        values["problem"] = str(error)
    return values
