"""The count of steps that are left, and going on past the limit."""

import json
import re
from itertools import pairwise

import pytest

from agent import Agent, AgentError
from tests.support import call, write


def sums(first, last):
    return [call("calculator", expression=f"{n} + 1") for n in range(first, last + 1)]


def counts(model):
    return re.findall(r"Steps left[^:]*: (\d+)", model.sent())


@pytest.mark.parametrize(
    ("limit", "taken", "told"), [(15, 2, []), (15, 4, ["12", "11"]), (4, 2, ["3", "2"]), (2, 2, ["1"])]
)
def test_the_model_is_told_what_is_left(limit, taken, told, model, ask):
    model.says(*sums(1, taken), "Done.")
    result = ask("--max-steps", limit, "Add")
    assert counts(model) == told
    assert "Steps left" not in json.dumps(result)


def test_a_prompt_only_grows(model, ask):
    model.says(*sums(1, 4), "Done.")
    ask("--max-steps", 5, "Add")
    for earlier, later in pairwise(request["messages"] for request in model.requests):
        assert later[: len(earlier)] == earlier


def test_a_later_turn_is_told_nothing_of_an_earlier_count(model, ask):
    model.says(*sums(1, 2), "Done.")
    ask("-s", "s", "--max-steps", 3, "Add")
    ask("-s", "s", "And?")
    assert counts(model) == []


def test_a_run_that_was_stored_with_no_count_replays(model, cli, monkeypatch):
    with monkeypatch.context() as earlier_release:
        earlier_release.setattr("agent.toolbox.execute.STEPS_LEFT", "other")
        model.says(*sums(1, 2), "Done.")
        run = cli("ask", "--json", "--max-steps", 3, "Add").json["run"]
    assert counts(model) == []
    assert cli("runs", "replay", run).code == 0


@pytest.fixture
def stopped(model, ask):
    model.says(*sums(1, 3), "So far, little.")
    return ask("--max-steps", 2, "Add")


def test_it_goes_on_with_more(stopped, model, cli):
    assert f"agent resume {stopped['run']} --max-steps 4" in stopped["error"]
    model.says(*sums(3, 3), "Done.")
    result = cli("resume", "--max-steps", 5, "--json").json
    assert (result["run"], result["answer"], len(result["steps"])) == (stopped["run"], "Done.", 3)
    assert counts(model) == ["1", "3", "2"]
    assert "So far" not in model.sent()
    assert result["usage"]["model_calls"] == 6
    assert cli("runs", "replay", result["run"]).code == 0


def test_the_new_limit_is_a_total_that_can_be_raised_again(stopped, model, cli):
    model.says(*sums(3, 4), "So far, more.")
    assert len(cli("resume", "--max-steps", 3, "--json").json["steps"]) == 3
    write("run.json", cli("runs", "export", stopped["run"]).out)
    assert cli("runs", "replay", "run.json").code == 0
    model.says("Done.")
    assert cli("resume", "--max-steps", 4).out == "Done.\n"
    assert cli("runs", "replay", stopped["run"]).code == 0


@pytest.mark.parametrize("flags", [[], ["--max-steps", 2]])
def test_with_no_more_it_stays_as_it_is(flags, stopped, cli):
    assert "higher total" in cli("resume", stopped["run"], *flags).err
    assert cli("runs", "show", "--json").json["answer"] == "So far, little."


def test_a_program_gives_more(model):
    model.says(*sums(1, 2), "So far, little.", *sums(2, 2), "Done.")
    with Agent(max_steps=1) as agent:
        stopped = agent.ask("Add")
        with pytest.raises(AgentError, match="max_steps=2"):
            agent.resume(stopped)
        assert agent.resume(stopped, max_steps=3).answer == "Done."
