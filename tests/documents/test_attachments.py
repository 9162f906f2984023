"""Attached tables, remarks, images for a model that takes none, and files that are attached again."""

import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from agent import Agent
from agent.documents import reading
from agent.documents.document import Document, Remark
from agent.models.abilities import Abilities
from agent.models.provider import Models
from tests.support import call, failure, write

TOTAL = call("sql", query="SELECT sum(n) FROM sales")
PNG = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + bytes(40)


def last_result(request):
    return request["messages"][-1]["content"]


def sales(count=3, name="sales.csv"):
    return write(name, "fruit,n\n" + "".join(f"f{n},{n}\n" for n in range(1, count + 1)))


def offered(model):
    return [tool["function"]["name"] for tool in model.requests[-1].get("tools", [])]


def total(model, cli, *options):
    model.says(TOTAL, last_result)
    return cli("ask", *options, "Total?").out.partition("Query:")[0].split()[-1]


def test_a_long_table_is_queried_and_leaves_the_prompt_short(model, cli):
    assert total(model, cli, "--context-window", "200000", "-a", sales(9000)) == "40504500"
    assert len(model.sent(0)) < 8000


def test_a_table_too_long_for_text_is_still_queried(model, cli, monkeypatch):
    monkeypatch.setattr(reading, "QUESTION_CHARACTERS", 20)
    assert total(model, cli, "-a", sales()) == "6"


def test_a_later_turn_has_the_table_as_it_was_attached(model, cli):
    total(model, cli, "-s", "trip", "-a", sales())
    sales(4)
    assert total(model, cli, "-s", "trip") == "6"


def test_a_table_that_is_attached_again_takes_the_name(model, cli):
    total(model, cli, "-s", "trip", "-a", sales())
    assert total(model, cli, "-s", "trip", "-a", sales(4)) == "10"


def test_a_resumed_run_has_its_table(model, cli):
    model.says(failure(401, "No"))
    cli("ask", "-a", sales(), "Total?")
    Path("sales.csv").unlink()
    model.says(TOTAL, last_result)
    assert cli("resume").out.partition("Query:")[0].split()[-1] == "6"


def test_another_conversation_of_the_same_agent_has_no_table(model):
    model.says("Seen.", "Hello.")
    with Agent() as agent:
        agent.ask("Look", files=[sales()], session="one")
        agent.ask("Hello", session="two")
    assert "sql" not in offered(model)


def test_it_joins_the_tables_of_data(model, cli):
    model.says(call("sql", query="SELECT sum(n) FROM sales JOIN stock USING (n)"), last_result)
    assert (
        cli("ask", "-a", sales(), "--data", sales(2, "stock.csv"), "Total?").out.partition("Query:")[0].split()[-1]
        == "3"
    )


def test_a_database_comes_with_the_rows_of_its_log(model, cli):
    with closing(sqlite3.connect("shop.db")) as database:
        database.executescript("PRAGMA journal_mode = WAL; CREATE TABLE sales (n); INSERT INTO sales VALUES (7)")
        assert total(model, cli, "-a", "shop.db") == "7"


@pytest.mark.parametrize(
    ("name", "text", "options"),
    [
        ("notes.txt", "Plums, pears\nand figs, too\n", []),
        ("config.json", '{"fruit": "Plums"}', []),
        ("broken.csv", 'a,b\n"Plums,2\n', []),
        ("t.csv", "a\nPlums\n", ["--no-tools"]),
    ],
)
def test_what_cannot_be_queried_is_plain_text(model, cli, name, text, options):
    model.says("Seen.")
    cli("ask", "-a", write(name, text), *options, "Look")
    assert "Plums" in model.sent()
    assert "sql" not in model.sent() + str(offered(model))


def test_without_the_extra_a_table_is_plain_text(model, cli, monkeypatch):
    monkeypatch.setattr(reading, "has_extra", lambda extra: False)
    model.says("Seen.")
    cli("ask", "-a", sales(), "Look")
    assert "f3,3" in model.sent()
    assert "sql" not in offered(model)


def test_the_person_is_told_what_was_assumed_about_a_table(model, cli):
    model.says("Seen.")
    assert "is in percent" in cli("ask", "-a", write("t.csv", "fruit,share\nplums,9%\n"), "Look").err


def test_a_long_text_is_refused_with_advice(model, cli):
    assert "give it to --docs" in cli("ask", "-a", write("long.md", "a" * 4_000_001), "Look").err


def test_both_are_told_a_documents_remarks(model, cli, monkeypatch):
    document = Document("Plums", remarks=[Remark("attachments.no_table", "a reason")])
    monkeypatch.setattr(reading, "read_document", lambda *given: document)
    model.says("Seen.")
    assert "a reason" in cli("ask", "-a", write("a.md", "Plums"), "Look").err
    assert "a reason" in model.sent()


@pytest.fixture
def blind(model, monkeypatch):
    monkeypatch.setattr(Models, "abilities", lambda self: Abilities(images=False))
    Path("page.png").write_bytes(PNG)
    return "-a", "page.png"


def test_a_model_that_takes_no_images_is_given_their_text(model, cli, monkeypatch, blind):
    monkeypatch.setattr(reading, "has_extra", lambda extra: True)
    monkeypatch.setattr(reading, "read_document", lambda data: Document(f"{len(data)} plums"))
    model.says("Seen.")
    cli("ask", *blind, "Look")
    assert f"{len(PNG)} plums" in model.sent()


def test_without_the_extra_the_refusal_names_it(cli, monkeypatch, blind):
    monkeypatch.setattr(reading, "has_extra", lambda extra: False)
    assert "mrkl-agent[ocr]" in cli("ask", *blind, "Look").err


@pytest.mark.parametrize(
    ("path", "time"), [("plan.txt", "18:00"), ("(1) plan.txt", "14:20"), ("(2) plan.txt", "16:45")]
)
def test_a_name_passes_to_the_latest_version(model, cli, path, time):
    for each in ("14:20", "16:45", "18:00", "18:00"):
        model.says("Seen.")
        cli("ask", "-s", "trip", "-a", write("plan.txt", f"It leaves at {each}"), "Look")
    model.says(call("read_file", path=path), last_result)
    assert time in cli("ask", "-s", "trip", "Read it").out


def test_sql_can_be_named_for_an_attached_table(model, cli):
    assert total(model, cli, "-t", "sql", "-a", sales()) == "6"
