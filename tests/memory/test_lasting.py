"""Facts that outlast a conversation."""

import pytest

from agent import Agent
from tests.support import call, write


def test_a_fact_is_kept_by_a_tool_and_forgotten_by_another(model, cli, ask):
    model.says(call("remember", fact="京都に住んでいる。"), "Ok")
    ask("--add-tool", "remember", "覚えて")
    cli("memory", "add", "Likes tea.")
    model.says(call("forget", fact="coffee or tea"), call("forget", fact="likes tea"), "Ok")
    unclear, done = ask("--add-tool", "forget", "Forget the drink")["steps"]
    assert "京都に住んでいる。" in model.sent(0)
    assert unclear["error"]
    assert "tea" not in done["observation"]
    assert not done["error"]
    assert cli("memory", "list", "--json").json["text"] == "京都に住んでいる。"


def test_a_removed_fact_is_nowhere_in_the_store(model, cli, home):
    cli("memory", "add", "The code is swordfish.")
    cli("ask", "Hi")
    assert "remembered: The code is swordfish." in cli("runs", "show", "--full").out
    assert cli("memory", "rm", "2").code == cli("memory", "rm", "1", "--user", "guest").code == 2
    assert cli("memory", "rm", "1").code == 0
    assert "since removed" in cli("runs", "show", "--full").out
    assert not any(b"swordfish" in file.read_bytes() for file in home.glob("agent.db*"))


@pytest.mark.parametrize(
    "command", [("ask", "--memory", "none", "Hi"), ("batch", "q.csv", "-o", "out.csv"), ("eval", "q.csv")]
)
def test_the_owners_facts_need_naming_there(model, cli, command):
    write("q.csv", "question,expected\nHi,Hello")
    cli("memory", "add", "Lives in Kyoto.")
    cli(*command)
    assert "Kyoto" not in model.sent()
    cli(*command, "--user", "@owner")
    assert "Kyoto" in model.sent()


def test_users_are_kept_apart_and_a_session_keeps_its_user(model, cli):
    cli("memory", "add", "Lives in Kyoto.")
    cli("memory", "add", "--user", "ben", "Lives in Leeds.")
    agent = Agent()
    for user in (None, "ben", "@owner"):
        agent.ask("Where?", user=user, session=f"of {user}")
    cli("ask", "-s", "of ben", "Where?")
    known = [[city for city in ("Kyoto", "Leeds") if city in model.sent(n)] for n in range(4)]
    assert known == [[], ["Leeds"], [], ["Leeds"]]


def test_past_the_budget_a_match_comes_with_its_correction(model, cli):
    for fact in [
        "The dentist is Dr Sato in Nara.",
        "No longer sees Dr Sato, but Dr Ito.",
        *(f"Owns lamp {n}." for n in range(40)),
    ]:
        cli("memory", "add", fact)
    done = cli("ask", "--memory-tokens", 220, "Who is my dentist?")
    assert 0 < model.sent().index("in Nara") < model.sent().index("Dr Ito")
    assert "lamp 3." not in model.sent()
    assert "facts are over" in done.err


def test_nobody_is_taken_for_another(model, cli):
    cli("memory", "add", "Lives in Kyoto.")
    agent = Agent()
    agent.ask("One", user="ben", session="s"), agent.ask("Two", session="s")
    agent.invoke("Three", {"configurable": {"user_id": "ben"}})
    assert "Kyoto" not in str(model.requests)
    cli("chat", stdin="/sessions s\n/new\n/remember Mine.\n")
    assert "Mine." in cli("memory", "list").out
