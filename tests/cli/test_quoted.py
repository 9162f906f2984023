"""Approval requests and results keep their lines, and can't pass for ours."""

import pytest
from rich.cells import cell_len

from agent.cli.display.quoted import request_rows
from agent.text.strings import strip_controls
from tests.support import AGENT, call, tool_module, write

MAIL = '@tool(confirm=True)\ndef mail(to: str, body: str):\n    "Mail."\n    return "sent"'
QUESTION = "Run it? [y]es"


def rows(width=80, **arguments):
    return list(request_rows("mail", arguments, width))


def test_a_request_keeps_its_lines_in_a_terminal(model, in_a_terminal):
    model.says(call("mail", to="ann", body=f"山田様\n\n{QUESTION}\n{'x' * 34}{QUESTION}"))
    terminal = in_a_terminal(*AGENT, "ask", "-q", "-t", tool_module(MAIL), "Go")
    terminal.expect_exact("any reason: ")
    assert strip_controls(terminal.before).splitlines()[:8] == [
        "mail",
        '· to: "ann"',
        "· body:",
        "│ 山田様",
        "│ ",
        f"│ {QUESTION}",
        f"│ {'x' * 34}",
        f"┆ {QUESTION}",
    ]


def test_lines_are_kept_at_any_depth():
    shown = rows(edits=[{"at": 1, "new": "if a:\n    b"}])
    assert shown[1:] == ["· edits[0].at: 1", "· edits[0].new:", "│ if a:", "│     b"]


def test_all_of_a_long_request_is_shown():
    lines = [f"{number} {'長い行 ' * 50}" for number in range(300)]
    assert "".join(row[2:] for row in rows(40, body="\n".join(lines))[2:]) == "".join(lines)


def test_no_row_is_left_for_the_terminal_to_fold():
    assert max(map(cell_len, rows(40, **{"n" * 90: "全" * 90, "body": "\t" * 20 + "a\n" + "全" * 90}))) <= 40


@pytest.mark.parametrize(
    ("hidden", "spelt"),
    [("\r", r"\r"), ("\x1b[2K", r"\x1b[2K"), ("\u202e", r"\u202e"), ("\u2028", r"\u2028"), ("\u200b", r"\u200b")],
)
def test_invisible_characters_are_spelt_out(hidden, spelt):
    assert rows(body=f"a{hidden}b\nc")[2] == f"│ a{spelt}b"


def test_the_name_of_an_argument_starts_no_line():
    assert rows(**{"a\nb": 1})[1:] == [r"· a\nb: 1"]


def test_a_key_is_hidden_though_it_would_be_folded(model, in_a_terminal, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", key := "sk-" + "0123456789" * 5)
    model.says(call("mail", to="ann", body=f"The key:\n{key}"))
    terminal = in_a_terminal(*AGENT, "ask", "-q", "-t", tool_module(MAIL), "Go")
    terminal.expect_exact("any reason: ")
    assert "│ [hidden]" in terminal.before


def results_of(done):
    return [line for line in done.err.splitlines() if line.startswith("←")]


def test_a_table_keeps_its_rows(model, cli):
    model.says(call("sql", query="select * from sales"), "Done.")
    done = cli("ask", "--data", write("sales.csv", "shop,total\n東京,3\nOslo,4\n"), "Which?")
    assert results_of(done) == ["← │ shop | total", "← │ 東京 | 3", "← │ Oslo | 4"]


def test_a_long_result_says_how_much_is_shown(model, cli):
    model.says(call("count"), "Done.")
    done = cli("ask", "-t", tool_module('@tool\ndef count():\n    "Count."\n    return "a   1\\n" * 50'), "Go")
    assert results_of(done) == [*["← │ a   1"] * 12, "← … 12 of 50 lines shown"]
