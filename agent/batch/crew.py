"""Spreading a batch's rows over processes, since one Python process uses one core."""

import os
import subprocess
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress

from agent.batch.answering import Answerer, Outcome
from agent.batch.channel import Answered, Ask, Channel, Join, Prepare, Ready, Stopped
from agent.errors import Cancelled, UsageError
from agent.events import Notice
from agent.loop.runner import Runner
from agent.scope import Scope
from agent.settings import Settings
from agent.toolbox.catalog import BUNDLED

# -P keeps the working folder, which isn't trusted, off the module path.
HELPER_COMMAND = [sys.executable, "-P", "-m", "agent", "batch-helper"]
_JOBS_EACH, _ROWS_EACH = 8, 100  # with fewer, a process isn't worth its start
_MOST_BY_DEFAULT = 4  # each takes about 200 MB
_EXIT_SECONDS = 5
_LOST = Outcome("failed", error="The process that was answering this row died.")


def processes_for(runner: Runner, jobs: int, rows: int, asked: int | None) -> int:
    settings = runner.settings
    one_at_a_time = runner.equipment.models.abilities().calls_at_once == 1
    if asked and asked > 1 and one_at_a_time:
        raise UsageError("--processes is for models on a server. An hf: model already uses the whole machine.")
    if asked:
        return max(1, min(asked, jobs, rows))
    # A person's tool may hold a lock, a counter or a server, and each process would have its own.
    if one_at_a_time or settings.docs or any(entry.origin != BUNDLED for entry in runner.catalog.chosen):
        return 1
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return max(1, min(cores, jobs // _JOBS_EACH, rows // _ROWS_EACH, _MOST_BY_DEFAULT))


class Crew:
    """This process and its helpers. It starts with all the seats, and gives each helper its share once it is ready."""

    def __init__(self, answerer: Answerer, settings: Settings, scope: Scope, jobs: int, processes: int) -> None:
        self._jobs, self._choosing = jobs, threading.Lock()
        shares = [(jobs + n) // processes for n in range(1, processes)]
        self._helpers: list[_Helper] = []
        try:
            for seats in shares:
                self._helpers.append(_Helper(answerer, scope, Prepare(settings, seats)))
        except OSError as error:
            scope.warn_once(f"A helper process can't start ({error.strerror}). The batch goes on without it.")
        self._rows: dict[_Helper | None, int] = dict.fromkeys([*self._helpers, None], 0)
        answerer.on_stop += [helper.stop for helper in self._helpers]

    def join(self, message: Join) -> None:
        for helper in self._helpers:
            helper.channel.send(message)

    def outcome(
        self, row_id: str, question: str, here: Callable[[str, str], tuple[Outcome, bool]]
    ) -> tuple[Outcome, bool]:
        with self._choosing:
            seats: dict[_Helper | None, int] = {each: each.seats for each in self._helpers if each.is_ready}
            seats[None] = self._jobs - sum(seats.values())
            helper = max(seats, key=lambda each: seats[each] - self._rows[each])
            self._rows[helper] += 1
        try:
            return (helper.outcome if helper else here)(row_id, question)
        finally:
            with self._choosing:
                self._rows[helper] -= 1

    def close(self) -> None:
        for helper in self._helpers:
            helper.stop()
        for helper in self._helpers:
            helper.wait()


class _Helper:
    def __init__(self, answerer: Answerer, scope: Scope, prepare: Prepare) -> None:
        self._answerer, self._scope, self.seats = answerer, scope, prepare.seats
        # In a session of its own, so that Ctrl-C reaches only the batch, which then stops it.
        self._process = subprocess.Popen(
            HELPER_COMMAND, stdin=subprocess.PIPE, stdout=subprocess.PIPE, start_new_session=True
        )
        assert self._process.stdout and self._process.stdin
        self.channel = Channel(self._process.stdout, self._process.stdin)
        self.is_ready = self._is_stopped = False
        self._listing = threading.Lock()
        self._asked: dict[str, Future[Answered | None]] = {}
        threading.Thread(target=self._listen, daemon=True).start()
        self.channel.send(prepare)

    def outcome(self, row_id: str, question: str) -> tuple[Outcome, bool]:
        reply = Future[Answered | None]()
        with self._listing:
            if self.is_ready:
                self._asked[row_id] = reply
            else:
                reply.set_result(None)
        self.channel.send(Ask(row_id, question))
        if answered := reply.result():
            return answered.outcome, answered.is_old
        if self._is_stopped:
            raise Cancelled
        return _LOST, False

    def stop(self) -> None:
        with self._listing:
            if not (self.is_ready or self._is_stopped):  # it has no run to wind up
                self._process.kill()
            self._is_stopped = True
        self._give_up()
        self.channel.close()

    def wait(self) -> None:
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(_EXIT_SECONDS)
        self._process.kill()
        self._process.wait()

    def _listen(self) -> None:
        try:
            for message in self.channel:
                self._receive(message)
            if not self._is_stopped:
                self._scope.warn_once("A helper process ended early. The batch goes on without it.")
        finally:
            self._give_up()

    def _receive(self, message: Ready | Answered | Stopped | Notice) -> None:
        match message:
            case Ready():
                for _ in range(self.seats):
                    self._answerer.pace.seats.acquire()
                with self._listing:
                    self.is_ready = not self._is_stopped
            case Answered(row_id):
                with self._listing:
                    if reply := self._asked.pop(row_id, None):
                        reply.set_result(message)
            case Stopped(fault):
                self._answerer.stop(fault)
            case Notice(text):
                self._scope.warn_once(text)

    def _give_up(self) -> None:
        with self._listing:
            if self.is_ready and not self._is_stopped:
                self._answerer.pace.seats.release(self.seats)
            self.is_ready = False
            while self._asked:
                self._asked.popitem()[1].set_result(None)
