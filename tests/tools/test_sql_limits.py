"""What a query may use, and how fresh its tables are."""

import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import psutil
import pytest

from tests.support import call, start, wait_until, write

LARGE = "SELECT count(DISTINCT range || repeat('x', 200)) AS n FROM range(1000000)"


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    folder = tmp_path / "scratch"
    folder.mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(folder))
    monkeypatch.setenv("TMPDIR", str(folder))
    return folder


@pytest.fixture
def sql(cli, scratch):
    return lambda query, file="t.csv": cli("tools", "run", "sql", query, "--data", file)


@pytest.fixture
def limits(sql, monkeypatch):
    """Lower ones, in the copy of the module that the agent loads."""
    write("t.csv", "a\n1\n")
    sql("FROM t")
    modules = [module for name, module in sys.modules.copy().items() if name.endswith(".sql.query")]

    def lower(**values):
        for module in modules:
            for name, value in values.items():
                monkeypatch.setattr(module, name, value)

    lower(MEMORY_MB=256)
    return lower


@pytest.mark.parametrize(
    "query",
    [
        "SELECT length(repeat('x', 400000000))",
        "SELECT len(range(60000000))",
        "SELECT length(string_agg(repeat('x', 1000), '')) FROM range(600000)",
        "SELECT repeat('0123456789', 300000) || range FROM range(200)",
        "FROM range(length(repeat('x', 400000000)))",
    ],
)
def test_a_query_is_stopped_at_the_limit_of_memory(query, sql, limits):
    assert "it may use 256 MB of memory" in sql(query).err


def test_a_large_query_uses_the_disk_and_leaves_nothing(sql, limits, scratch):
    assert sql(LARGE).out == "n\n1000000\n"
    assert not list(scratch.iterdir())
    assert list(Path().iterdir()) == [Path("t.csv")]


def test_the_disk_has_a_limit_too(sql, limits):
    limits(DISK_MB=5)
    assert "5 MB of temporary disk" in sql(LARGE).err


def test_a_killed_agent_leaves_no_query_and_no_copy(scratch):
    endless = "SELECT sum(hash(range)) FROM range(1e13::BIGINT)"
    with start("tools", "run", "sql", endless, "--data", write("t.csv", "a\n1\n")) as agent:
        wait_until(lambda: list(scratch.glob("*/job.json")) and psutil.Process(agent.pid).children())
        [query] = psutil.Process(agent.pid).children()
        agent.kill()
    wait_until(lambda: not query.is_running() or query.status() == psutil.STATUS_ZOMBIE)
    assert not list(scratch.iterdir())


@pytest.mark.parametrize("name", ["shop.db", "link.db"])
def test_a_change_in_write_ahead_mode_is_seen(name, model, ask):
    def restock(request):
        shop.execute("UPDATE crates SET stock = 42")
        return call("sql", query="FROM crates")

    with closing(sqlite3.connect("shop.db", isolation_level=None, check_same_thread=False)) as shop:
        shop.executescript("PRAGMA journal_mode = WAL; CREATE TABLE crates (stock); INSERT INTO crates VALUES (17)")
        Path("link.db").symlink_to("shop.db")
        model.says(call("sql", query="SELECT stock FROM crates"), restock, "Done.")
        steps = ask("--data", name, "How many?")["steps"]
    assert [step["observation"] for step in steps] == ["stock\n17", "stock\n42"]
