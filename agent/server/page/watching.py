"""Bringing a tab up to date. It is sent turns as they stand, never events, so it can't miss one or get one twice."""

from typing import Any

from starlette.datastructures import Headers

from agent.server.page.chats import Chats
from agent.server.page.rendering import Refused, render, url
from agent.server.page.turns import turn_of

TURNS_AT_ONCE = 8


def state_of(chats: Chats, session: str) -> dict[str, Any]:
    """Take it before drawing, so that a change in between is sent again and not lost."""
    if live := chats.live(session):
        return {"stamp": live.stamp, "running": True}
    last = chats.last_turn(session)
    stamp = f"{last.id} {last.status} {last.seconds} {chats.store.is_going_on(last)}" if last else "empty"
    return {"stamp": stamp, "running": False}


def drawn(chats: Chats, headers: Headers, session: str, first: int, last: int) -> str:
    turns = [turn_of(chats, run) for run in chats.store.runs.turns_between(session, first, last)]
    return render(headers, "turns.html", turns=turns)


def news_for(chats: Chats, headers: Headers, session: str, shown_last: str, stamp: str) -> dict[str, Any]:
    """For a tab whose last turn is the run `shown_last`."""
    try:
        shown = chats.own_run(shown_last) if shown_last else None
    except Refused:  # it was deleted
        return {"moved": "/"}
    if shown and shown.session != session:  # it was renamed
        return {"moved": url("/", c=shown.session)}
    if (state := state_of(chats, session))["stamp"] == stamp:
        return state
    last = chats.store.sessions.last_position(session)
    first = last - TURNS_AT_ONCE + 1
    goes_on = bool(shown and shown.position >= max(first, 1))
    turns = drawn(chats, headers, session, shown.position if shown and goes_on else first, last)
    return state | {"turns": turns, "goes_on": goes_on, "title": chats.title_of(session)}
