"""The column `attach`."""

import json
import re
from pathlib import Path

import pytest

from tests.support import call, rows_of, write


def periods(request):
    return " and ".join(re.findall(r"\d+ days", request["messages"][-1]["content"])) or "None."


@pytest.fixture
def answers(model, cli):
    model.says(periods)
    for name, days in {"a.txt": 75, "契約/b.txt": 30, "Smith, Jones; Co.txt": 10}.items():
        write(f"in/{name}", f"The notice is {days} days.")

    def run(cells, *flags):
        lines = "".join('How long?,"{}"\n'.format(cell.replace('"', '""')) for cell in cells)
        run.done = cli("batch", write("in/q.csv", f"question,Attach\n{lines}"), "-o", "out.csv", *flags)
        return [row["answer"] or row["error"] for row in rows_of("out.csv")] if Path("out.csv").exists() else None

    return run


def test_ways_to_name_files(answers):
    several = [f"a.txt{separator}契約/b.txt" for separator in ("; ", "\n", ", ", "、")]
    single = ["", '"契約\\b.txt"', "Smith, Jones; Co.txt", str(Path("in/a.txt").absolute())]
    assert answers([*single, *several]) == ["None.", "30 days", "10 days", "75 days", *["75 days and 30 days"] * 4]


@pytest.mark.parametrize("name", ["lost.txt", "契約", "bad.pdf", "x" * 300, "https://example.com/a.pdf"])
def test_a_bad_file_fails_only_its_row(name, answers, model):
    write("in/bad.pdf", b"%PDF-1.7\0")
    bad, good = answers([name, "a.txt"])
    assert bad.startswith("Can't attach")
    assert (good, answers.done.code, len(model.requests)) == ("75 days", 1, 1)


def test_only_a_changed_file_is_asked_about_again(answers, model):
    answers(["a.txt", "契約/b.txt"])
    write("in/a.txt", "The notice is 90 days.")
    assert answers(["契約/b.txt", "a.txt"]) == ["30 days", "90 days"]
    assert len(model.requests) == 3


def test_a_file_that_changes_while_its_row_waits_is_not_saved_as_the_old_one(answers, model):
    model.says(lambda request: write("in/契約/b.txt", "Now 31 days.") and periods(request))
    assert "changed while" in answers(["a.txt", "契約/b.txt"], "--jobs", 1)[1]


def test_worker_processes_read_the_files(answers):
    assert answers(["a.txt", "契約/b.txt"], "--processes", 2) == ["75 days", "30 days"]


def test_a_shared_queue_is_refused(answers):
    assert answers(["a.txt"], "--queue", "postgresql://agent@127.0.0.1:1/none") is None
    assert "Use --processes" in answers.done.err


def test_a_schema_gives_one_table(answers, model):
    model.says(lambda request: json.dumps({"days": int(periods(request)[:2]), "status": "=open"}))
    schema = {"type": "object", "properties": {"days": {"type": "integer"}, "status": {"type": "string"}}}
    answers(["a.txt", "lost.txt", "契約/b.txt"], "--schema", write("s.json", json.dumps(schema)))
    found = [(row["days"], row["answer_status"], row["status"]) for row in rows_of("out.csv")]
    assert found == [("75", "'=open", "answered"), ("", "", "failed"), ("30", "'=open", "answered")]


def test_an_evaluation_with_a_list_of_files(answers, cli):
    rows = [{"question": "How long?", "expected": "30", "attach": files} for files in (["契約/b.txt"], "a.txt", ["no"])]
    found = cli("eval", write("in/q.jsonl", "\n".join(map(json.dumps, rows))), "--json", "--report", "r.html").json
    assert (found["right"], found["wrong"], found["failed"]) == (1, 1, 1)
    assert Path(found["failures"][0]["attach"][0]).name == "a.txt"
    assert "a.txt: How long?" in Path("r.html").read_text(encoding="utf-8")


def test_a_row_lists_what_it_made(answers, model):
    model.says(call("write_file", name="note.txt", text="Hi"), "Done.")
    answers(["a.txt"], "--add-tool", "write_file")
    assert Path(rows_of("out.csv")[0]["files"]).read_text().strip() == "Hi"
