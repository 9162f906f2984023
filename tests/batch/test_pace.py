import threading
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from types import SimpleNamespace

import pytest

from agent.batch.answering import Answerer
from agent.batch.pace import Pace
from agent.errors import Cancelled
from agent.loop.runner import Runner
from agent.scope import Scope
from agent.settings import load_settings
from tests.support import wait_until


def test_a_row_that_keeps_the_baton_holds_up_no_other_for_good():
    pace = Pace(2, threading.Event())

    def other_row():
        with pace.turn() as turn, turn.waiting():
            return "done"

    with pace.turn(), ThreadPoolExecutor(1) as pool:
        assert pool.submit(other_row).result(60) == "done"


def test_a_row_that_ends_while_it_waits_for_a_seat_leaves_the_seat_free():
    pace = Pace(0, threading.Event())

    def wait(turn):
        with turn.waiting():
            pass

    with ThreadPoolExecutor(1) as pool:
        with pace.turn() as turn:
            waiting = pool.submit(wait, turn)
            wait_until(turn.seconds_held_back)
        pace.seats.release()
        with pytest.raises(Cancelled):
            waiting.result(60)
    assert [pace.seats.acquire(blocking=False) for _ in range(2)] == [True, False]


def test_no_row_takes_a_seat_once_the_batch_is_stopped():
    pace = Pace(1, stopped := threading.Event())
    stopped.set()
    with pace.turn() as turn, pytest.raises(Cancelled), turn.waiting():
        pass


def test_waiting_for_a_seat_uses_none_of_the_timeout(model, monkeypatch):
    clock, readings = SimpleNamespace(now=1.0), count()
    for module in ("agent.loop.run", "agent.batch.pace"):
        monkeypatch.setattr(f"{module}.time", SimpleNamespace(monotonic=lambda: (next(readings), clock.now)[1]))
    with Runner(load_settings({"timeout": 10})) as runner, ThreadPoolExecutor(1) as pool:
        answerer, stood = Answerer(runner, "batch", Scope(), seats=0), threading.Event()
        acquire = answerer.pace.seats.acquire
        answerer.pace.seats.acquire = lambda: (stood.set(), acquire())
        result = pool.submit(answerer.answer, "Hello?")
        assert stood.wait(60)
        clock.now, before = 100.0, next(readings)
        wait_until(lambda: next(readings) > before + 30)
        answerer.pace.seats.release()
        assert (result.result(60).status, result.result().usage.seconds) == ("answered", 0)
