"""One request's run: it waits its turn, hands on its events, and ends if the caller leaves."""

import asyncio
from collections.abc import Callable
from contextlib import aclosing
from dataclasses import dataclass

from starlette.types import Receive

from agent.core.errors import AgentError, QuestionTooLong
from agent.events import Event, Finished, Notice, Result
from agent.loop.run import Run, events_of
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
        self.runner, self._log = runner, log
        # Whole runs wait their turn. More of them would evict each other's KV caches.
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
        started: list[Run] = []

        def start_and_keep(loop: object) -> Run:
            started.append(start())
            return started[0]

        try:
            async with self._places, aclosing(events_of(start_and_keep)) as stream:
                async for event in stream:  # nothing here approves a tool, so those that ask are refused
                    if isinstance(event, Notice):
                        self._log(f"{started[0].record.id} {event.text}")
                    elif not isinstance(event, Finished):
                        events.put_nowait(event)
        except Exception as error:  # once a run has started, its result holds it
            if not started:
                events.put_nowait(Ended(Result("", "", "failed", error=str(error))))
        finally:
            for run in started:
                result = run.stop()
                question = one_line(run.record.question, 60)
                self._log(f"{result.run} {result.status} in {result.usage.seconds:.1f} s: {question}")
                events.put_nowait(Ended(result, run.failure))


async def _cancel_on_disconnect(work: "asyncio.Task[None]", receive: Receive, events: Events) -> None:
    # The server also reports a disconnect once the response is complete, which ends this task.
    while (await receive())["type"] != "http.disconnect":
        pass
    work.cancel()
    events.put_nowait(Ended(Result("", "", "interrupted", error="The caller left.")))
