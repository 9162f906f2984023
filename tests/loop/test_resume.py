import random
import signal
import time

import pytest

from tests.support import call, failure, finish, start, tool_module, wait_until, write

NOTE = '''@tool(idempotent=True)
def note(number: int) -> str:
    "Note."
    with open(os.path.dirname(__file__) + "/calls", "a") as file:
        file.write(f"{number} ")
    time.sleep(0.03)
    return f"noted {number}"'''


def next_note(request):
    done = sum(message["role"] == "tool" for message in request["messages"])
    return call("note", number=done) if done < 12 else "All noted."


@pytest.mark.parametrize(("seed", "how"), [(1, signal.SIGKILL), (2, signal.SIGKILL), (3, signal.SIGINT)])
def test_a_run_killed_at_a_random_point_repeats_no_finished_call(seed, how, model, cli):
    chance, calls = random.Random(seed), write("calls", "")
    steps = chance.randint(1, 6)
    model.says(next_note)
    heeds_ctrl_c = {"preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)}
    process = start("ask", "Note", "-t", tool_module(NOTE), **heeds_ctrl_c)
    wait_until(lambda: len(model.requests) >= steps)
    time.sleep(chance.uniform(0, 0.05))
    process.send_signal(how)
    assert finish(process).code == (130 if how == signal.SIGINT else -how)
    finished = len(cli("runs", "show", "--json").json["steps"])
    calls.write_text("")
    result = cli("resume", "--json").json
    assert result["answer"] == "All noted."
    assert [step["input"]["number"] for step in result["steps"]] == list(range(12))
    assert calls.read_text().split() == [str(number) for number in range(finished, 12)]


def test_a_failed_run_keeps_its_steps_and_spoils_no_later_turn(model, cli):
    model.says(call("calculator", expression="6*7"), failure(401, "Bad key"))
    failed = cli("ask", "Sum", "-s", "a", "--json").json
    assert failed["status"] == "failed"
    assert cli("runs", "show", failed["run"], "--json").json["steps"]
    model.says("Fine.")
    cli("ask", "Next", "-s", "a")
    roles = [message["role"] for message in model.requests[0]["messages"]]
    assert roles == ["system", "user", "assistant", "tool", "assistant", "user"]
    assert cli("resume").code == 2
    assert "replaced by a later turn" in cli("resume", failed["run"]).err
