"""A run that is going on. It belongs to the server, so it lasts whatever becomes of the tab that asked."""

import asyncio
import secrets
from contextlib import aclosing, suppress
from dataclasses import dataclass, field

from agent import events
from agent.core.errors import UsageError
from agent.loop.run import Run
from agent.server.page.rendering import Refused


@dataclass
class Heard:
    """What a run's events have said that the store doesn't keep."""

    draft: str = ""
    notices: list[str] = field(default_factory=list)
    lacking: list[str] = field(default_factory=list)  # why an answer was sent back
    progress: events.Progress | None = None
    tool: str = ""  # the one at work
    request: events.ApprovalRequested | None = None
    request_id: str = ""  # so that a click in a tab that is behind can't approve a later call

    def take(self, event: events.Event) -> None:
        self.progress = event if isinstance(event, events.Progress) else None
        match event:
            case events.Notice(text):
                self.notices.append(text)
            case events.AnswerDelta(text):
                self.draft += text
            case events.AnswerDiscarded(lacking):
                self.draft, self.lacking = "", lacking or self.lacking
            case events.ModelCalled():
                self.tool = ""
            case events.ToolCalled(_, tool):
                self.tool = tool
            case events.Delegated(name, events.ToolCalled(_, tool)):
                self.tool = f"{name} → {tool}"
            case events.ApprovalRequested():
                self.request, self.request_id = event, secrets.token_hex(8)


class Live:
    """Use it only on the server's event loop."""

    def __init__(self, run: Run) -> None:
        self.run, self.heard = run, Heard()
        self.stamp = secrets.token_hex(8)  # another after each change
        self._changed, self._decided = asyncio.Event(), asyncio.Event()
        self.task = asyncio.create_task(self._follow())

    async def change(self, seconds: float) -> None:
        """Wait for the next, but no longer than that."""
        with suppress(TimeoutError):
            await asyncio.wait_for(self._changed.wait(), seconds)

    def decide(self, request_id: str, approved: bool, reason: str) -> None:
        if not (request := self.heard.request) or request_id != self.heard.request_id:
            raise Refused(409, "decided")
        if approved:
            request.approve()
        else:
            request.refuse(reason)
        self._go_on()

    async def stop(self) -> None:
        await asyncio.to_thread(self.run.stop)
        self.task.cancel()  # it may be waiting for a decision
        await asyncio.wait([self.task])

    async def _follow(self) -> None:
        try:
            with suppress(UsageError):  # the run's result holds it
                async with aclosing(self.run.events()) as stream:
                    async for event in stream:
                        self.heard.take(event)
                        self._tell()
                        if self.heard.request:
                            self._decided.clear()
                            await self._decided.wait()
        finally:
            self._go_on()

    def _go_on(self) -> None:
        self.heard.request = None
        self._decided.set()
        self._tell()

    def _tell(self) -> None:
        self.stamp = secrets.token_hex(8)
        self._changed.set()
        self._changed = asyncio.Event()
