import os

import pytest

from agent.models.backend import Backend
from tests.support import call, finish, rows_of, start, write

BATCH, EVAL = ["batch", "q.csv", "-o", "out.csv"], ["eval", "q.csv"]
WORKER = ["worker", "--queue", "postgresql://agent@127.0.0.1:1/unused"]


@pytest.fixture(autouse=True)
def files(home):
    write("q.csv", "question,expected\n" + "".join(f"q{n},a\n" for n in range(30)))
    write(home / "assistants" / "near.toml", 'tool = ["assistant:far"]')
    write(home / "assistants" / "far.toml", 'model = "openai:homemade"')


@pytest.mark.parametrize("command", [BATCH, EVAL, WORKER])
@pytest.mark.parametrize(
    "unpriced", [["-m", "openai:homemade"], ["--fallback", "openai:homemade"], ["-t", "assistant:near"]]
)
def test_a_limit_that_cannot_be_kept_is_refused_before_any_call(model, cli, command, unpriced):
    done = cli(*command, *unpriced, "--max-cost", "1")
    assert done.code == 2
    assert "homemade has no known price" in done.err
    assert model.requests == []


def test_an_evaluations_last_variant_is_checked_before_its_first_is_asked(model, cli):
    assert cli(*EVAL, "-m", "openai:gpt-6-luna", "-m", "openai:homemade", "--max-cost", "1").code == 2
    assert model.requests == []


@pytest.mark.parametrize("command", [BATCH, EVAL])
def test_rows_with_an_unpriced_call_still_count(model, cli, command, monkeypatch):
    def every_other_price(self, usage, price=Backend.price):
        is_a_reply = usage["total_tokens"] > 2
        return None if is_a_reply and len(model.requests) % 2 else price(self, usage)

    monkeypatch.setattr(Backend, "price", every_other_price)
    model.says(
        lambda request: "Ok" if request["messages"][-1]["role"] == "tool" else call("calculator", expression="1")
    )
    assert cli(*command, "-j", "1", "--max-cost", "0.00004").code == 3
    assert len(model.requests) < 20


def test_a_worker_stops_at_its_own_limit_and_leaves_the_rest(model, postgres, cli):
    with start(*BATCH, "--queue", postgres, "--workers-only") as asker:
        try:
            done, paid = cli("worker", "--queue", postgres, "-j", "1", "--max-cost", "0.00004"), len(model.requests)
            with start("worker", "--queue", postgres) as other:
                finish(asker)
                other.kill()
        finally:
            asker.kill()
    assert done.code == 3
    assert paid < 10
    assert [row["status"] for row in rows_of("out.csv")] == ["answered"] * 30


def test_a_worker_without_the_batchs_prices_stops_a_limited_batch(model, postgres, cli, home, tmp_path):
    write(home / "config.toml", "[prices]\nhomemade = [1, 2]")
    shared = "--queue", postgres, "-m", "openai:homemade"
    with start("worker", *shared, env=os.environ | {"AGENT_HOME": str(tmp_path / "other")}) as worker:
        try:
            done = cli(*BATCH, *shared, "--workers-only", "--max-cost", "1")
        finally:
            worker.kill()
    assert "A worker has no price" in done.err
