import asyncio
import os
import signal
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from agent import Agent, AgentError, tool
from agent.events import ApprovalRequested, ToolFinished
from tests.support import call, finish, start, tool_module, wait_until, write

PAY = '''@tool(%s)
def pay(invoice: int) -> str:
    "Pay."
    with open("paid", "a") as file:
        print(invoice, file=file)
    while os.path.exists("slow"):
        time.sleep(0.01)
    return "Paid."'''
APPROVER = """
import sys
from agent import Agent, AgentError
desk = Agent(tools=["mine.py"], approval="pause")
print("ready", flush=True)
sys.stdin.read()
try:
    print(desk.resume(sys.argv[1], True).status)
except AgentError:
    print("refused")
"""


def paid():
    return Path("paid").read_text().split() if Path("paid").exists() else []


def killed_while_paying(*options):
    slow = write("slow", "")
    process = start("ask", "Pay", *options)
    wait_until(paid)
    process.kill()
    finish(process)
    slow.unlink()


def test_a_call_in_flight_is_not_made_again_and_the_model_is_told(model, cli):
    model.says(call("pay", invoice=7), "Done.")
    killed_while_paying("-t", tool_module(PAY % ""))
    assert cli("resume").out == "Done.\n"
    assert paid() == ["7"]
    assert "may have taken effect" in model.sent()


def test_an_idempotent_call_in_flight_is_made_again(model, cli):
    model.says(call("pay", invoice=7), "Done.")
    killed_while_paying("-t", tool_module(PAY % "idempotent=True"))
    assert cli("resume", "--json").json["steps"][0]["observation"] == "Paid."


def test_a_delegates_call_in_flight_is_not_made_again(model, cli):
    write("clerk.toml", f"tool = '{tool_module(PAY % '')}'")
    model.says(call("clerk", question="Pay 7"), call("pay", invoice=7), "Perhaps.", "Done.")
    killed_while_paying("-t", "assistant:clerk.toml")
    assert cli("resume").out == "Done.\n"
    assert paid() == ["7"]


def test_a_later_turn_is_told_of_a_call_that_was_in_flight(model, cli):
    model.says(call("pay", invoice=7), "I don't know.")
    killed_while_paying("-t", tool_module(PAY % ""))
    cli("ask", "-c", "Did you pay?")
    assert "may have taken effect" in model.sent()


def test_a_call_that_only_waited_for_approval_is_made_on_resume(model):
    agent = Agent(tools=[tool_module(PAY % "confirm=True")])
    model.says(call("pay", invoice=7), "Done.")
    events = agent.stream("Pay", session="s")
    next(event for event in events if isinstance(event, ApprovalRequested))
    events.close()
    (run,) = agent._runner.store.runs.latest(1)
    Agent(tools=["mine.py"], yes=True).resume(run.id)
    assert paid() == ["7"]


def test_a_delegate_that_had_finished_is_not_asked_again(model, monkeypatch):
    clerk = Agent(tools=[tool_module(PAY % "")], name="clerk", description="Pays.")
    agent = Agent(tools=[clerk])
    model.says(call("clerk", question="Pay 7"), call("pay", invoice=7), "It is paid.", "Done.")
    append = agent._runner.store.runs.append

    def full_disk(run, message):
        if message.type == "tool":
            raise AgentError("The disk is full.")
        append(run, message)

    with monkeypatch.context() as patch:
        patch.setattr(agent._runner.store.runs, "append", full_disk)
        failed = agent.ask("Pay")
    assert agent.resume(failed).steps[0].observation == "It is paid."
    assert paid() == ["7"]


def test_a_call_that_timed_out_is_not_started_again_until_it_has_ended(model):
    started, bank = [], threading.Event()

    @tool(timeout=0.1)
    def pay(invoice: int) -> str:
        """Pay."""
        started.append(threading.current_thread())
        bank.wait(60)
        return "Paid."

    agent = Agent(tools=[pay], session="s")
    model.says(call("pay", invoice=7), call("pay", invoice=7), "Hm.", call("pay", invoice=7), "Hm.")
    first, again = agent.ask("Pay").steps
    assert "may take effect" in first.observation
    assert "wasn't started again" in again.observation
    assert "wasn't started again" in agent.ask("Try again").steps[0].observation
    assert len(started) == 1
    bank.set()
    started[0].join()
    model.says(call("pay", invoice=7), "Done.")
    assert agent.ask("It failed, so pay it").steps[0].observation == "Paid."


def test_an_async_call_that_timed_out_is_not_made_again_in_its_run(model):
    @tool(timeout=0.1)
    async def pay() -> None:
        """Pay."""
        await asyncio.sleep(60)

    model.says(call("pay"), call("pay"), "Hm.")
    steps = [event.step for event in Agent(tools=[pay]).stream("Pay") if isinstance(event, ToolFinished)]
    assert "wasn't started again" in steps[1].observation


@pytest.fixture
def desk(model):
    model.says(lambda request: call("pay", invoice=7) if request["messages"][-1]["role"] == "user" else "Done.")
    return Agent(tools=[tool_module(PAY % "confirm=True")], approval="pause")


def test_a_paused_run_is_not_approved_after_a_later_turn(desk, model):
    first = desk.ask("Pay 7", session="s")
    second = desk.ask("Have you paid?", session="s")
    assert "wasn't made" in model.sent()
    with pytest.raises(AgentError, match="replaced by a later turn"):
        desk.resume(first, True)
    assert desk.resume(second, True).status == "answered"
    assert paid() == ["7"]


def test_of_several_processes_only_one_approves(desk):
    command, pipe = [sys.executable, "-c", APPROVER, desk.ask("Pay 7").run], subprocess.PIPE
    processes = [subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True) for _ in range(3)]
    for process in processes:
        process.stdout.readline()
    for process in processes:
        process.stdin.close()
    assert sorted(process.stdout.read().strip() for process in processes) == ["answered", "refused", "refused"]
    assert paid() == ["7"]


def test_only_one_approves_even_where_file_locks_do_not_work(desk, monkeypatch):
    monkeypatch.setattr("agent.store.Store.claim", lambda store, name: True)
    runner = desk._runner
    record = runner.store.runs.get(desk.ask("Pay 7").run)
    runner.resume(record)
    with pytest.raises(AgentError, match="another process"):
        runner.resume(record)


@pytest.mark.parametrize("by_its_id", [False, True])
def test_the_resume_command_leaves_a_programs_paused_run_alone(by_its_id, model, cli):
    @tool(confirm=True)
    def refund() -> str:
        """Refund."""
        return "Refunded."

    desk = Agent(tools=[refund], approval="pause")
    model.says(call("refund"), "Done.")
    paused = desk.ask("Refund")
    assert (cli("resume", paused.run) if by_its_id else cli("resume")).code == 2
    assert desk.resume(paused, True).steps[0].observation == "Refunded."


def is_running(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True).stdout.strip()
    return bool(state) and not state.startswith("Z")


@pytest.mark.skipif(os.name != "posix", reason="signals")
@pytest.mark.parametrize("how", ["SIGTERM", "SIGHUP", "SIGKILL"])
def test_a_shell_command_ends_with_the_agent(how, model):
    model.says(call("shell", command="sleep 300 & echo $! > pid; wait"))
    pid = write("pid", "")
    process = start("ask", "Wait", "-t", "shell", "--yes")
    wait_until(pid.read_text)
    process.send_signal(getattr(signal, how))
    finish(process)
    wait_until(lambda: not is_running(int(pid.read_text())), 20)


@pytest.mark.parametrize("way", ["another spelling", "another session", "a delegate asked in other words"])
def test_a_call_that_still_runs_is_not_started_again_by(way, model):
    started, bank = [], threading.Event()

    @tool(timeout=0.1)
    def pay(invoice: int) -> None:
        """Pay."""
        started.append(invoice)
        bank.wait(60)

    agent = Agent(tools=[pay, Agent(tools=[pay], name="clerk", description="Pays.")])
    if way == "another spelling":
        model.says(call("pay", invoice=7), call("pay", invoice="7"), call("pay", invoice=7.0), "Hm.")
    elif way == "another session":
        model.says(call("pay", invoice=7), "Hm.", call("pay", invoice=7), "Hm.")
        agent.ask("Pay")
    else:
        paying = call("pay", invoice=7), "Hm."
        model.says(call("clerk", question="Pay"), *paying, call("clerk", question="Pay it"), *paying)
    agent.ask("Pay")
    bank.set()
    assert started == [7]


def test_an_idempotent_call_may_be_tried_again_after_its_timeout(model):
    waits = [60, 0]

    @tool(timeout=0.2, idempotent=True)
    async def look() -> str:
        """Look."""
        await asyncio.sleep(waits.pop(0))
        return "Found."

    def once_it_has_ended(request):
        wait_until(
            lambda: not any(outcome for outcome in agent._runner._abandoned._outcomes.values() if not outcome.done())
        )
        return call("look")

    agent = Agent(tools=[look])
    model.says(call("look"), once_it_has_ended, "Done.")
    assert agent.ask("Look").steps[1].observation == "Found."


def test_a_turn_beside_a_call_in_flight_is_told_of_it(model, cli):
    slow = write("slow", "")
    model.says(call("pay", invoice=7), "Done.")
    process = start("ask", "Pay", "-s", "s", "-t", tool_module(PAY % ""))
    wait_until(paid)
    cli("ask", "-s", "s", "Pay")
    told = model.sent()
    slow.unlink()
    finish(process)
    assert "may have taken effect: pay(" in told


def test_a_delegates_paused_run_is_approved_only_through_its_asker(model):
    clerk = Agent(tools=[tool_module(PAY % "confirm=True")], name="clerk", description="Pays.")
    model.says(call("clerk", question="Pay"), call("pay", invoice=7), "Done.")
    paused = Agent(tools=[clerk], approval="pause").ask("Pay")
    with pytest.raises(AgentError, match="the run that asked it"):
        clerk.resume(paused.pending[0].id.partition(":")[0], True)


def test_a_retried_turn_is_told_of_a_call_that_was_in_flight(model, cli):
    model.says(call("pay", invoice=7), "I don't know.")
    killed_while_paying("-t", tool_module(PAY % ""))
    cli("chat", "-c", stdin="/retry\n")
    assert "may have taken effect" in model.sent()
