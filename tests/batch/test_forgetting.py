import subprocess
import sys
import threading
from contextlib import closing

import pytest

from agent.batch.forgetting import forget
from agent.store import Store
from tests.support import echo, finish, start, wait_until, write


def sessions_about(word, home):
    with closing(Store(home)) as store:
        return [session.name for session in store.sessions.newest(99, True) if word in session.first_question]


def kept(home):
    return b"".join(file.read_bytes() for file in (home / "batches").rglob("*") if file.is_file())


@pytest.mark.parametrize("is_removed_first", [False, True])
def test_a_removed_row_is_erased_and_asked_again_alone(model, batch, home, is_removed_first):
    model.says(echo)
    batch(["quince " * 2000, "plum"])
    names = sessions_about("quince", home)
    if is_removed_first:
        with closing(Store(home)) as store:
            store.sessions.remove(names)
    assert forget(home, names) == []
    assert b"quince" not in kept(home)
    assert batch(["quince " * 2000, "plum"], "--json").json["reused"] == 1


def test_a_running_batch_is_named_and_its_killed_row_is_erased_later(model, home):
    release = threading.Event()
    model.says(lambda request: release.wait(120) and "Late.")
    process = start("batch", write("q.txt", "quince"), "-o", "out.csv")
    wait_until(lambda: model.requests)
    said = forget(home, names := sessions_about("quince", home))
    process.kill()
    finish(process)
    release.set()
    assert "A batch is running" in said[0]
    assert b"quince" in kept(home)
    assert forget(home, names) == []
    assert b"quince" not in kept(home)


def test_a_postgres_queue_is_named(model, batch, home, postgres_server):
    batch(["quince"], "--queue", postgres_server.url)
    (line,) = forget(home, sessions_about("quince", home))
    assert f"127.0.0.1:{postgres_server.port}/postgres" in line


def test_a_damaged_file_is_named_only_for_a_batchs_session(home):
    file = write(home / "batches" / "old.db", "Not a database. " * 100)
    assert forget(home, ["notes"]) == []
    assert str(file) in forget(home, ["batch:0-0"])[0]


def test_it_needs_no_extra():
    code = "import sys, agent.batch.forgetting; print({'dbos', 'psycopg', 'sqlalchemy'} & sys.modules.keys())"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
