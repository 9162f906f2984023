from pathlib import Path

import pytest

from agent.batch.answering import Answerer
from agent.config.loading import load_settings
from agent.core.monitor import Monitor
from agent.loop.runner import Runner
from tests.support import call, failure, finish, rows_of, start, tool_module, wait_until, write

PAY = '''@tool
def pay() -> str:
    "Pay."
    with open("paid", "a") as file:
        file.write("x")
    while os.path.exists("slow"):
        time.sleep(0.01)
    return "Paid."'''


def pay_first(then):
    return lambda request: then if request["messages"][-1]["role"] == "tool" else call("pay")


@pytest.fixture
def batch():
    write("paid", "")
    return "batch", write("q.txt", "Pay"), "-o", "a.csv", "-t", tool_module(PAY)


def test_a_row_that_failed_after_paying_goes_on_from_there(batch, model, cli):
    model.says(pay_first(failure(400, "No")))
    assert cli(*batch).code == 1
    model.says(pay_first("Done."))
    cli(*batch)
    assert rows_of("a.csv")[0]["answer"] == "Done."
    assert Path("paid").read_text() == "x"


def test_a_row_that_was_killed_while_paying_does_not_pay_again(batch, model, cli):
    slow = write("slow", "")
    model.says(pay_first("Done."))
    process = start(*batch)
    wait_until(Path("paid").read_text)
    process.kill()
    finish(process)
    slow.unlink()
    assert cli(*batch).code == 0
    assert "may have taken effect" in model.sent()
    assert Path("paid").read_text() == "x"


def test_a_row_that_ran_out_of_money_after_paying_is_asked_again_only_with_fresh(batch, model, cli):
    model.says(pay_first("Done."))
    cli(*batch, "--max-cost", "0.000001")
    cli(*batch)
    assert "only --fresh" in rows_of("a.csv")[0]["error"]
    cli(*batch, "--fresh")
    assert Path("paid").read_text() == "xx"


def test_a_row_that_another_machine_may_have_paid_is_not_asked(model):
    with Runner(load_settings({"tool": [str(tool_module(PAY))]})) as runner:
        outcome = Answerer(runner, "batch", Monitor()).outcome("Pay", {}, "row", was_tried=True, may_move=True)
    assert "may have taken effect" in outcome.error
    assert model.requests == []
