"""One person's conversations: finding them, and starting and following their runs."""

import asyncio
from collections.abc import Callable

from pydantic import BaseModel

from agent.batch.forgetting import forget
from agent.core.errors import UsageError
from agent.loop.options import RunOptions
from agent.loop.resuming import give_up_turn
from agent.loop.run import Run
from agent.loop.runner import check_question
from agent.messages.attachments import Attachment, attached_to
from agent.server.page.live import Heard, Live
from agent.server.page.rendering import Refused
from agent.server.page.setups import Setups
from agent.server.page.uploads import Uploads, keep_originals
from agent.store.facts import Facts
from agent.store.records import RunRecord, SessionRecord
from agent.store.sessions import NO_END, checked_name, is_unnamed
from agent.text.ranking import fold
from agent.text.strings import one_line

_LISTED = 100


class Asking(BaseModel):
    question: str | None = None  # None: the last one again
    last: str = ""  # the run that the tab shows last, so that nothing is asked twice or in place of the wrong turn
    in_place: bool = False
    uploads: list[str] = []
    assistant: str = ""


class Chats:
    def __init__(self, setups: Setups) -> None:
        self.setups, self.store, self.user = setups, setups.store, setups.user
        self.uploads, self.facts = Uploads(), Facts(self.store.database, self.user)
        self.heard: dict[str, Heard] = {}  # by a run's id
        self._live: dict[str, Live] = {}  # by session
        self._changing = asyncio.Lock()

    def own(self, session: str) -> str:
        """It is this person's, or doesn't exist yet."""
        if self.store.sessions.exists(session) and self.store.sessions.holder(session).user != self.user:
            raise Refused(404, "no_chat")
        return session

    def own_run(self, run_id: str) -> RunRecord:
        try:
            run = self.store.runs.get(run_id)
        except UsageError:
            raise Refused(404, "no_chat") from None
        self.own(run.session)
        return run

    def live(self, session: str) -> Live | None:
        return self._live.get(session)

    def last_turn(self, session: str) -> RunRecord | None:
        last = self.store.sessions.last_position(session)
        return next(iter(self.store.runs.turns_between(session, last, last)), None)

    def title_of(self, session: str) -> str:
        """With no name, it is the first question, or the names of the files that came in place of one."""
        if not is_unnamed(session):
            return session
        for first in self.store.runs.turns_between(session, 1, 1):
            return one_line(first.question or ", ".join(file["name"] for file in self.attachments_of(first)), 80)
        return ""

    def attachments_of(self, run: RunRecord) -> list[Attachment]:
        return [file for message in self.store.runs.messages(run)[:1] for file in attached_to(message)]

    def listed(self, words: str = "") -> list[tuple[str, SessionRecord]]:
        """With their titles, the latest first. With `words`, those that have them in their names or messages."""
        sessions = self.store.sessions.newest(NO_END if words else _LISTED, user=self.user)
        if words:
            holding = {run.session for run in self.store.runs.containing(words, NO_END) if run.position > 0}
            sessions = [each for each in sessions if each.name in holding or fold(words) in fold(each.name)]
        return [(self.title_of(each.name), each) for each in sessions[:_LISTED]]

    def cut_off(self) -> RunRecord | None:
        """The latest run, if it was stopped, or its process was."""
        session = self.store.sessions.latest_of(self.user)
        last = self.last_turn(session) if session else None
        return last if last and last.status in (None, "interrupted") and not self.store.is_going_on(last) else None

    async def ask(self, session: str, asking: Asking) -> None:
        await self._follow(session, asking.last, lambda last: self._start(session, asking, last))

    async def resume(self, session: str, run_id: str) -> None:
        await self._follow(session, run_id, self._resume)

    async def rename(self, session: str, name: str) -> None:
        async with self._changing:
            self._check_idle(session)
            if name != session and self.store.sessions.exists(name):
                raise Refused(409, "name_taken")
            if name != session:
                self.store.sessions.rename(session, checked_name(name))
                self.uploads.move(session, name)

    async def remove(self, session: str) -> None:
        async with self._changing:
            if live := self.live(session):
                await live.stop()
            self._check_idle(session)
            for run in self.store.runs.latest(NO_END, session):
                self.heard.pop(run.id, None)
            self.uploads.remove(session, list(self.uploads.of(session)))
            await asyncio.to_thread(self.store.remove, [session])
            forget(self.setups.home, [session])

    async def _follow(self, session: str, shown_last: str, start: Callable[[RunRecord | None], Run]) -> None:
        async with self._changing:
            last = self._check_idle(session)
            if shown_last != (last.id if last else ""):
                raise Refused(409, "behind")
            live = self._live[session] = Live(await asyncio.to_thread(start, last))
            self.heard[live.run.record.id] = live.heard
            live.task.add_done_callback(lambda task: self._live.pop(session))

    def _check_idle(self, session: str) -> RunRecord | None:
        """Returns its last turn."""
        last = self.last_turn(session)
        if self.live(session) or (last and self.store.is_going_on(last)):
            raise Refused(409, "busy")
        return last

    def _start(self, session: str, asking: Asking, last: RunRecord | None) -> Run:
        runner, uploads = self.setups.runner_of(session, asking.assistant), self.uploads.chosen(session, asking.uploads)
        question, files = asking.question or "", [upload.file for upload in uploads]
        if asking.in_place and last:
            question = last.question if asking.question is None else question
            earlier = self.attachments_of(last)
            files[:0] = [file for file in earlier if all(file["name"] != new["name"] for new in files)]
            # What would refuse the new turn must do so before the last is given up for it.
            check_question(question, files := runner.usable(files))
            runner.check_cost_limit()
            runner.check_access(session, runner.settings.user)
            give_up_turn(self.store, last, runner.tools)
        run = runner.start(question, session, RunOptions(files=files))
        keep_originals(uploads, self.setups.home, run)
        self.uploads.remove(session, asking.uploads)
        return run

    def _resume(self, last: RunRecord | None) -> Run:
        if not last:
            raise Refused(404, "no_chat")
        more_steps = {"max_steps": 2 * last.max_steps} if last.ran_out_of_steps else {}
        return self.setups.runner_to_resume(last).resume(last, RunOptions(settings=more_steps))
