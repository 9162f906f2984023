"""Assistants, a conversation's set-up, delegation and skills."""

import json
import threading

import pytest

from agent import Agent, AgentError, context, tool
from agent.events import ApprovalRequested, Delegated, ToolCalled
from agent.testing import ScriptedModel
from agent.testing import call as calls
from tests.support import as_saved_on_windows, call, tool_module, write

KEEPER = 'description = "Knows the crates."\nsystem = "You keep the depot."\ntool = ["clock"]\n'
WIPE = '@tool(confirm=True)\ndef wipe() -> str:\n    """Wipe."""\n    return "wiped"'


def offered(request):
    return [tool["function"]["name"] for tool in request.get("tools", [])]


@pytest.fixture
def keeper(home):
    return write(home / "assistants" / "keeper.toml", KEEPER)


def test_making_listing_and_showing(cli, model):
    file = cli("assistants", "new", "倉庫").out.strip()
    assert cli("assistants", "new", "倉庫").code == cli("assistants", "new", "../x").code == 2
    assert cli("assistants", "list", "--json").json["name"] == "倉庫"
    assert cli("ask", "--as", "倉庫", "Hi").code == 0
    write(file, "sytem = 'x'")
    assert "倉庫.toml: There is no setting 'sytem'. Is it system?" in cli("assistants", "show", "倉庫").err
    assert "There are: 倉庫" in cli("ask", "--as", "nobody", "Hi").err


def test_a_file_has_its_paths_beside_it_and_flags_win(model, cli):
    tool_module(WIPE, "team/wipe.py")
    write("team/desk.toml", as_saved_on_windows('System = "Be the desk."\ntool = "wipe.py"\nmodel = "openai:theirs"'))
    Agent.load("team/desk.toml").ask("Hi")
    cli("ask", "--as", "team/desk.toml", "-m", "openai:mine", "--add-tool", "clock", "Hi")
    assert [(r["model"], offered(r)) for r in model.requests] == [("theirs", ["wipe"]), ("mine", ["wipe", "clock"])]


def test_a_session_brings_back_its_assistant_as_it_now_is_but_not_its_approvals(model, cli, keeper):
    write(keeper, f'{KEEPER}add_tool = "{tool_module(WIPE)}"\nyes = true')
    cli("ask", "-s", "depot", "--as", "keeper", "Hi")
    write(keeper, keeper.read_text().replace("the depot", "the yard"))
    for option in ([], ["-c"]):
        model.says(call("wipe"), "Ok")
        done = cli("ask", "-s", "depot", *option, "Wipe")
        assert "You keep the yard." in model.sent()
        assert "didn't approve" in model.requests[-1]["messages"][-1]["content"]
        assert ("keeps the assistant keeper" in done.err) == (not option)


def test_a_session_keeps_its_set_up_below_every_other_source(model, cli, home, monkeypatch):
    monkeypatch.delenv("AGENT_MODEL"), monkeypatch.delenv("OPENAI_BASE_URL")
    mine = tool_module(WIPE)
    cli("ask", "-s", "s", "-m", "openai:kept", "--base-url", model.url, "--system", "Be terse.", "-t", mine, "One")
    assert "openai:kept, its system prompt, its tools (mine.py)" in cli("ask", "-s", "s", "Two").err
    assert model.requests[1]["model"] == "kept"
    assert offered(model.requests[1]) == ["wipe"]
    assert "Be terse." in model.sent()
    write(home / "config.toml", 'system = "Be kind."')
    cli("ask", "-c", "Three")
    assert "Be terse." in model.sent()
    mine.unlink()
    assert "mine.py, which is gone" in cli("ask", "-s", "s", "Four").err
    assert "Be kind." in model.sent()


def test_a_delegates_steps_are_nested_and_its_usage_is_added(model, cli, keeper):
    model.says(call("keeper", question="When?"), call("clock"), "Today.", "It is today.")
    done = cli("ask", "--json", "-t", "assistant:keeper", "Ask the keeper")
    assert model.requests[0]["tools"][0]["function"]["description"] == "Knows the crates."
    assert done.json["steps"][0]["observation"] == "Today."
    assert done.json["usage"]["model_calls"] == 4
    assert "→ keeper When?\n  keeper │ → clock" in done.err
    assert cli("runs", "show", done.json["run"], "--json").json["usage"] == done.json["usage"]
    assert cli("runs", "replay", done.json["run"]).code == 0
    assert len(cli("sessions", "list", "--json").out.splitlines()) == 1


@pytest.mark.parametrize("limit", [("--max-cost", "0.00003"), ("--max-steps", "1")])
def test_limits_reach_a_delegate(model, ask, keeper, limit):
    model.says(call("keeper", question="When?"), call("clock"))
    assert ask("-t", "assistant:keeper", *limit, "Ask")["status"] == "limit"
    assert len(model.requests) <= 6


def test_a_cycle_is_refused_but_a_delegate_in_the_configuration_is_none(model, cli, home, keeper):
    write(home / "config.toml", 'add_tool = ["assistant:keeper"]')
    assert cli("ask", "Hi").code == 0
    write(keeper, 'tool = ["assistant:clerk"]')
    write(home / "assistants" / "clerk.toml", 'tool = ["assistant:keeper"]')
    assert "keeper → clerk → keeper" in cli("ask", "Hi").err


def team(inner, replies, **options):
    model = ScriptedModel([calls("clerk", question="Do it"), calls(inner.name), *replies])
    clerk = Agent(model, [inner], name="clerk", description="Does it.")
    return Agent(model, [clerk], **options)


@tool(confirm=True)
def wipe() -> str:
    """Wipe."""
    return f"wiped for {context().deps}"


def test_approval_and_deps_reach_a_delegate():
    events = []
    for event in team(wipe, [lambda sent: sent[-1].text, "Done."]).stream("Go", deps="aiko"):
        events.append(event)
        if isinstance(event, ApprovalRequested):
            event.approve()
    assert event.result.steps[0].observation == "wiped for aiko"
    assert Delegated("clerk", ToolCalled("", "wipe", {})) in events


def test_a_pause_reaches_through_a_delegate():
    agent = team(wipe, [lambda sent: sent[-1].text, "Done."], approval="pause")
    paused = agent.ask("Go")
    assert paused.status == "paused"
    assert [call.tool for call in paused.pending] == ["wipe"]
    result = agent.resume(paused.run, approve=True, deps="ben")
    assert result.steps[0].observation == "wiped for ben"
    assert result.usage.model_calls == 4


def test_an_interruption_reaches_a_delegate():
    began, seen = threading.Event(), []

    @tool
    def wait() -> str:
        """Wait."""
        seen.append(context().run)
        began.set()
        threading.Event().wait(5)

    agent = team(wait, [])
    for event in (stream := agent.stream("Go")):
        if isinstance(event, Delegated) and isinstance(event.event, ToolCalled):
            began.wait(30)
            stream.close()
    assert agent._runner.store.runs.get(seen[0]).status == "interrupted"


def test_an_agent_with_no_name_is_no_tool():
    with pytest.raises(AgentError, match="name="):
        Agent(ScriptedModel(), [Agent(ScriptedModel())])


def test_skills(model, cli, home):
    write(
        home / "skills/pack/SKILL.md",
        as_saved_on_windows("---\nname: 梱包\ndescription: >\n  How to\n  pack.\n---\nStraw first."),
    )
    write(home / "skills/pack/refs/sizes.md", "Boxes are 40 cm.")
    write("more/bad/SKILL.md", "No front matter")
    asked = [{"name": "梱包"}, {"name": "梱包", "file": "refs/sizes.md"}, {"name": "梱包", "file": "../../agent.db"}]
    model.says(*(call("skill", **arguments) for arguments in asked), "Ok")
    done = cli("ask", "--json", "--skills", "more", "Pack")
    first = json.dumps(model.requests[0], ensure_ascii=False)
    assert "梱包: How to pack." in first
    assert "Straw" not in first
    assert "bad/SKILL.md" in done.err
    instructions, sizes, outside = done.json["steps"]
    assert "Straw first." in instructions["observation"]
    assert "refs/sizes.md" in instructions["observation"]
    assert sizes["observation"] == "Boxes are 40 cm."
    assert outside["error"] is True


def test_another_assistant_takes_the_place_of_the_last_and_added_tools_add_up(model, cli, home, keeper):
    write(home / "assistants" / "plain.toml", "")
    cli("ask", "--as", "keeper", "Hi")
    cli("ask", "-c", "--as", "plain", "Hi")
    assert "the depot" not in model.sent()
    assert Agent.load("keeper", model=ScriptedModel()).tools[0].name == "clock"
    cli("ask", "-s", "u", "--add-tool", "remember", "Hi")
    cli("ask", "-s", "u", "--add-tool", "forget", "Hi")
    assert offered(model.requests[-1]) == ["calculator", "remember", "forget"]


@pytest.mark.parametrize(
    ("text", "said"),
    [("---\nname:\u3000tea\ndescription:\xa0Tea\n--- \nBoil.", "Boil."), ("", "SKILL.md: it is empty")],
)
def test_a_skill_is_read_as_typed_or_the_cause_is_named(cli, text, said):
    write("skills/tea/SKILL.md", text)
    done = cli("tools", "run", "skill", "tea", "--skills", "skills")
    assert said in (done.out or done.err.splitlines()[-1])
