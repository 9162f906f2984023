"""One request's run: it waits its turn, hands its events to asyncio, and ends if the caller leaves."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from starlette.types import Receive

from agent.core.errors import AgentError, QuestionTooLong
from agent.events import Event, Finished, Notice, Result
from agent.loop.run import Run
from agent.loop.runner import Runner
from agent.text.strings import one_line

_RUNS_AT_ONCE = 64


@dataclass(frozen=True)
class Ended:
    result: Result
    failure: BaseException | None = None

    def as_error(self) -> AgentError:
        kind = QuestionTooLong if isinstance(self.failure, QuestionTooLong) else AgentError
        return kind(self.result.error)  # the result's wording has had keys removed


Events = asyncio.Queue[Event | Ended]


class RunPool:
    def __init__(self, runner: Runner, log: Callable[[str], None]) -> None:
        self._runner, self._log = runner, log
        # Whole runs wait their turn. Taking turns by the step, each would evict the other's KV cache.
        self._places = asyncio.Semaphore(runner.models.abilities().calls_at_once or _RUNS_AT_ONCE)
        self._tasks: set[asyncio.Task[None]] = set()  # asyncio itself keeps only weak references

    def start(self, start: Callable[[], Run], receive: Receive) -> Events:
        """The last event is always `Ended`."""
        events = Events()
        work = asyncio.create_task(self._work(start, events))
        for task in (work, asyncio.create_task(_cancel_on_disconnect(work, receive, events))):
            self._tasks.add(task)
            task.add_done_callback(self._tasks.discard)
        return events

    async def _work(self, start: Callable[[], Run], events: Events) -> None:
        loop, started = asyncio.get_running_loop(), Future[Run]()
        async with self._places:
            ended = asyncio.Event()

            def send(event: Event | Ended) -> None:
                with suppress(RuntimeError):  # the server has shut down
                    loop.call_soon_threadsafe(events.put_nowait, event)
                    if isinstance(event, Ended):
                        loop.call_soon_threadsafe(ended.set)

            threading.Thread(target=self._follow, args=[start, started, send], daemon=True).start()
            try:
                await ended.wait()
            except asyncio.CancelledError:
                await asyncio.to_thread(_stop, started)
                raise

    def _follow(self, start: Callable[[], Run], started: "Future[Run]", send: Callable[[Any], None]) -> None:
        """On a thread, since starting and ending a run write to the store."""
        try:
            run = start()
        except Exception as error:
            started.set_exception(error)
            send(Ended(Result("", "", "failed", error=str(error))))
            return
        started.set_result(run)
        with suppress(AgentError):  # the run's result holds it
            for event in run:  # nothing here approves a tool, so those that ask are refused
                if isinstance(event, Notice):
                    self._log(f"{run.record.id} {event.text}")
                elif not isinstance(event, Finished):
                    send(event)
        result = run.stop()
        self._log(f"{result.run} {result.status} in {result.usage.seconds:.1f} s: {one_line(run.record.question, 60)}")
        send(Ended(result, run.failure))


def _stop(started: "Future[Run]") -> None:
    if not started.exception():
        started.result().stop()


async def _cancel_on_disconnect(work: "asyncio.Task[None]", receive: Receive, events: Events) -> None:
    # The server also reports a disconnect once the response is complete, which ends this task.
    while (await receive())["type"] != "http.disconnect":
        pass
    work.cancel()
    events.put_nowait(Ended(Result("", "", "interrupted", error="The caller left.")))
