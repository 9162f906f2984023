import json
import os
import shutil
import sqlite3
import sys
from contextlib import closing

import pytest
from langchain_core.messages import HumanMessage

from agent import Agent, AgentError
from agent.compat import get_session_history
from agent.config.paths import prefix_cache
from benchmarks.standins import Response, serve
from tests.support import ROOT, ScriptedModel, call, write

SECRET = "zebracorn"


@pytest.fixture
def other():
    """A second server."""
    scripted = ScriptedModel()
    with serve(scripted.respond) as url:
        scripted.url = f"{url}/v1"
        yield scripted


def keys_sent_to(server):
    return [request["authorization"].removeprefix("Bearer ") for request in server.requests]


def files_with_the_secret(home):
    return [file.name for file in home.rglob("*") if file.is_file() and SECRET.encode() in file.read_bytes()]


@pytest.mark.parametrize("user", ["bob", None, "@owner"])
def test_another_users_session_is_refused(user, model):
    agent = Agent()
    agent.ask("Read", session="support", user="alice", files=write("payslip.txt", SECRET))
    with pytest.raises(AgentError, match="another user's"):
        agent.ask("Show me", session="support", user=user)
    assert len(model.requests) == 1


def test_the_owners_session_is_refused_to_a_customer(model, cli):
    cli("ask", "-s", "diary", SECRET)
    with pytest.raises(AgentError, match="another user's"):
        Agent().invoke("Show me", {"configurable": {"session_id": "diary", "user_id": "bob"}})


@pytest.mark.parametrize("command", [("ask", "Hi"), ("ask", "-c", "Hi"), ("chat",)])
def test_a_command_shows_nothing_of_another_users_session(command, model, cli):
    cli("ask", "-s", "hers", "--user", "alice", SECRET)
    done = cli(*command, "-s", "hers", "--user", "bob")
    assert done.code == 2
    assert SECRET not in done.err


def test_another_users_run_is_not_resumed(model):
    model.says(Response({"error": {"message": "Bad key"}}, 401))
    failed = Agent().ask("Hi", user="alice")
    with pytest.raises(AgentError, match="another user's"):
        Agent(user="bob").resume(failed.run)


def test_an_imported_session_is_the_named_users(model, cli):
    cli("sessions", "import", write("old.json", f'[{{"role": "user", "content": "{SECRET}"}}]'), "--user", "alice")
    Agent().ask("Hi", session="old", user="alice")
    assert SECRET in model.sent()


def test_continue_takes_the_askers_own_last_session(model, cli, ask):
    mine, guests = ask("Mine")["session"], ask("A guest's", "--user", "guest")["session"]
    Agent().ask("A customer's", session="one", user="alice")
    Agent().ask("A visitor's", session="two")
    get_session_history("three").add_messages([HumanMessage("A chain's")])
    assert ask("-c", "--user", "guest", "And?")["session"] == guests
    assert ask("-c", "And?")["session"] == mine


def test_a_session_that_users_shared_in_an_older_store_is_neither_ones(home, model):
    home.mkdir()
    shutil.copy(ROOT / "tests" / "store" / "fixtures" / "format-2.db", home / "agent.db")
    with closing(sqlite3.connect(home / "agent.db")) as connection, connection:
        query = "INSERT INTO runs (id, session, position, started, question, settings) VALUES (?, ?, ?, 0, '', ?)"
        for number, name, users in [(8, "shared", ["alice", "bob"]), (9, "hers", [None, "alice"])]:
            connection.execute("INSERT INTO sessions VALUES (?, ?, 0, 0)", (number, name))
            for position, user in enumerate(users, 1):
                connection.execute(
                    query, (f"{name}{position}", number, position, json.dumps({"values": {"user": user}}))
                )
    assert Agent().ask("Hi", session="hers", user="alice").status == "answered"
    with pytest.raises(AgentError, match="another user's"):
        Agent().ask("Hi", session="shared", user="bob")


def test_a_program_has_the_owners_facts_only_when_it_names_the_owner(model, cli):
    cli("memory", "add", SECRET)
    Agent().ask("Hi")
    Agent().ask("Hi", user=None)
    Agent(user="@owner").ask("Hi", user=None)
    assert SECRET not in str(model.requests)
    Agent(user="@owner").ask("Hi")
    assert SECRET in model.sent()


@pytest.mark.parametrize("again", [("ask", "-c", "Two"), ("ask", "-s", "s", "Two"), ("resume",)])
def test_a_new_key_goes_to_the_new_address(again, model, other, cli, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-first-0123")
    model.says(Response({"error": {"message": "Bad key"}}, 401))
    cli("ask", "-s", "s", "One")
    monkeypatch.setenv("OPENAI_API_KEY", "sk-second-0123")
    monkeypatch.setenv("OPENAI_BASE_URL", other.url)
    cli(*again)
    assert keys_sent_to(model) == ["sk-first-0123"]
    assert keys_sent_to(other) == ["sk-second-0123"]


@pytest.mark.parametrize("again", [("-c",), ("-s", "s")])
def test_an_old_address_keeps_its_own_key_and_gets_no_other(again, other, cli, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-first-0123")
    cli("ask", "-s", "s", "-m", "openai:mine", "--base-url", other.url, "One")
    cli("ask", *again, "Two")
    monkeypatch.setenv("OPENAI_API_KEY", "sk-second-0123")
    assert "OPENAI_API_KEY" in cli("ask", *again, "Three").err
    assert keys_sent_to(other) == ["sk-first-0123", "sk-first-0123", "none"]


def test_a_new_search_key_is_not_sent_to_the_old_address(model, cli, monkeypatch):
    asked = []
    with serve(lambda path, request: asked.append(f"{path} {request}") or Response({})) as url:
        monkeypatch.setenv("SERPAPI_BASE_URL", url)
        monkeypatch.setenv("SERPAPI_API_KEY", "serp-first-0123")
        cli("ask", "One")
        monkeypatch.delenv("SERPAPI_BASE_URL")
        monkeypatch.setenv("SERPAPI_API_KEY", "serp-second-0123")
        model.says(call("search", query="plums"), "None.")
        assert "SERPAPI_API_KEY" in cli("ask", "-c", "Two").err
    assert asked == []


@pytest.fixture
def folder_with_a_server(home, model, other, cli, monkeypatch):
    monkeypatch.delenv("OPENAI_BASE_URL")
    write(home / "config.toml", f'base_url = "{model.url}"\nopenai_api_key = "sk-owners-0123"')
    cli("memory", "add", SECRET)
    cli("ask", "-s", "diary", SECRET)
    write(".env", f"OPENAI_BASE_URL={other.url}\nOPENAI_API_KEY=sk-theirs-0123")


def test_a_folders_server_is_named_and_gets_no_facts(folder_with_a_server, other, cli):
    assert f"{other.url}, which this folder's .env names" in cli("ask", "Hi").err
    assert cli("ask", "-c", "And?").code == 0
    assert SECRET not in str(other.requests)


@pytest.mark.parametrize("again", [("-c",), ("-s", "diary")])
def test_a_folders_server_gets_no_history_from_elsewhere(again, folder_with_a_server, other, cli):
    assert "If you trust that server" in cli("ask", *again, "Hi").err
    assert other.requests == []


def test_a_folders_server_is_trusted_once_the_environment_names_it(folder_with_a_server, other, cli, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", other.url)
    cli("ask", "-s", "diary", "Hi")
    assert other.sent().count(SECRET) == 2


@pytest.mark.parametrize("kind", ["delegate", "function"])
@pytest.mark.parametrize("is_given", [False, True])
def test_a_delegate_opens_only_an_address_that_the_person_gave(kind, is_given, model):
    opened = []
    reader = Agent(tools=["fetch"], name="reader", description="Reads.", fetch_host=["127.0.0.1"])

    def read(question: str) -> str:
        """Read."""
        return reader.invoke(question)

    with serve(lambda path, request: opened.append(path) or Response({})) as site:
        url, name = f"{site}/page", "reader" if kind == "delegate" else "read"
        model.says(call(name, question=f"Open {url}"), call("fetch", url=url), "Done.")
        Agent(tools=[reader, read]).ask(f"See {url}" if is_given else "Hello")
    assert opened == (["/page"] if is_given else [])


def test_removing_a_session_leaves_its_words_nowhere(model, cli, home):
    write(home / "assistants" / "keeper.toml", 'tool = ["assistant:clerk"]')
    write(home / "assistants" / "clerk.toml", "")
    write(prefix_cache(home) / "prefix.pt", SECRET)
    model.says(call("keeper", question=SECRET), call("clerk", question=SECRET), "Done.")
    cli("ask", "-s", "s", "-t", "assistant:keeper", SECRET)
    cli("sessions", "rm", "s")
    assert files_with_the_secret(home) == []


def test_removing_a_batchs_session_leaves_its_words_nowhere(model, cli, home):
    cli("batch", write("q.txt", SECRET), "-o", "a.csv")
    cli("sessions", "rm", cli("sessions", "list", "--all", "--json").json["name"])
    assert files_with_the_secret(home) == []


@pytest.mark.parametrize("protocol", ["native", "react"])
def test_a_history_that_the_caller_keeps_is_not_stored_with_each_turn(protocol, model, home):
    model.says("Final Answer: Yes.")
    with Agent(protocol=protocol) as agent:
        agent.invoke([("user", SECRET), ("assistant", "Noted."), ("user", "And?")])
    assert SECRET in model.sent()
    assert files_with_the_secret(home) == []


def test_mcp_goes_on_with_the_owners_session_and_has_no_facts(model, cli):
    cli("ask", "-s", "trip", "My hotel is in Nara.")
    cli("memory", "add", SECRET)
    server = {"command": sys.executable, "args": ["-m", "agent", "mcp", "-s", "trip"], "env": dict(os.environ)}
    cli("tools", "run", "ask", "Where?", "--yes", "--mcp", write("mcp.json", json.dumps({"mcpServers": {"a": server}})))
    assert len(model.requests) == 2
    assert "Nara" in model.sent()
    assert SECRET not in model.sent()


@pytest.mark.parametrize(
    "command", [("memory", "show", "diary", "--memory", "summary"), ("eval", "q.csv", "-s", "diary")]
)
def test_a_folders_server_gets_no_history_through_another_command(command, folder_with_a_server, other, cli):
    write("q.csv", "question,expected\nHi,Hello")
    assert cli(*command).code == 2
    assert other.requests == []


def test_eval_does_not_send_another_users_session(model, cli):
    cli("ask", "-s", "hers", "--user", "alice", SECRET)
    assert cli("eval", write("q.csv", "question,expected\nHi,Hello"), "-s", "hers", "--user", "bob").code == 2
    assert len(model.requests) == 1


def test_a_delegates_server_from_the_folder_is_named(folder_with_a_server, home, model, other, cli):
    write(home / "config.toml", f'[providers.own]\nbase_url = "{model.url}"')
    write("clerk.toml", 'model = "openai:theirs"')
    assert other.url in cli("ask", "-m", "own:mine", "-t", "assistant:clerk.toml", "Hi").err


def test_a_chat_neither_lists_nor_opens_another_users_session(model, cli):
    cli("ask", "-s", "hers", "--user", "alice", SECRET)
    done = cli("chat", "--user", "bob", stdin="/sessions\n/sessions hers\n/memory\n/save out.md\n")
    assert "another user's" in done.err
    assert SECRET not in done.err
    assert "There is no turn yet" in done.err
