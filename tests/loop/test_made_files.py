"""The files that a run makes: where they go, and who is told."""

import base64
import errno
import io
import json
import sys
from pathlib import Path

import pytest
from matplotlib.figure import Figure
from PIL import Image

from agent import Agent, context, tool
from tests.support import call, failure, write

PNG = io.BytesIO()
Image.new("RGB", (2, 2)).save(PNG, "png")
PNG = PNG.getvalue()
ENCODED = base64.b64encode(PNG).decode()
WRITING = "-t", "write_file"


def plan(name="plan.md", text="New"):
    return call("write_file", name=name, text=text)


def returning(value):
    @tool
    def draw():
        """Draw."""
        return value() if callable(value) else value

    return draw


def result_of(model, value, **options):
    model.says(call("draw"), "Done.")
    return Agent(tools=[returning(value)], **options).ask("Draw it")


def test_a_file_goes_to_the_runs_own_folder_and_is_recorded(model, ask, cli, home):
    model.says(plan(), "Done.")
    result = ask(*WRITING, "Write it")
    assert result["files"] == [str(home / "files" / result["run"] / "plan.md")]
    assert Path(result["files"][0]).read_text() == "New"
    assert f"File: {result['files'][0]}" in cli("runs", "show").out
    assert cli("runs", "replay", "--json").json["files"] == result["files"]


def test_the_path_is_printed_even_when_quiet(model, cli):
    model.says(plan(), "Done.")
    assert cli("ask", *WRITING, "-q", "--out", "made", "Write it").err == f"File: {Path.cwd() / 'made' / 'plan.md'}\n"


def test_an_export_has_names_and_no_folder_and_its_replay_writes_nothing(model, ask, cli):
    model.says(plan(), "Done.")
    Path(ask(*WRITING, "--out", "private", "Write it")["files"][0]).unlink()
    assert "private" not in write("run.json", cli("runs", "export").out).read_text(encoding="utf-8")
    assert cli("runs", "replay", "--json", "run.json").json["files"] == ["plan.md"]
    assert list(Path("private").iterdir()) == []


@pytest.mark.parametrize(("options", "stays"), [([], False), (["--out", "made"], True)])
def test_removing_a_session_removes_only_the_runs_own_folder(model, ask, cli, options, stays):
    model.says(plan(), "Done.")
    [file] = ask(*WRITING, *options, "-s", "s", "Write it")["files"]
    cli("sessions", "rm", "s")
    assert Path(file).exists() == stays


@pytest.mark.parametrize("has_links", [True, False])
def test_nothing_is_replaced(model, ask, monkeypatch, has_links):
    def refuse(*paths):
        raise PermissionError

    if not has_links:
        monkeypatch.setattr("os.link", refuse)
    write("made/plan.md", "Mine")
    model.says({"calls": [("write_file", {"name": "plan.md", "text": text}) for text in "abc"]}, "Done.")
    files = ask(*WRITING, "--out", "made", "Write it")["files"]
    assert [Path(file).read_text() for file in files] == ["a", "b", "c"]
    assert Path("made/plan.md").read_text() == "Mine"
    assert len(list(Path("made").iterdir())) == 4


@pytest.mark.parametrize(
    "name", ["../a.md", "a/b.md", "..\\a.md", "..", "", ".env", "NUL.txt", "a\n.md", "あ" * 90, "a.docx"]
)
def test_an_unfit_name_is_refused(model, ask, name):
    model.says(plan(name), "Done.")
    assert "No file was made" in ask(*WRITING, "--out", "made", "Write it")["steps"][0]["observation"]
    assert list(Path().iterdir()) == []


def test_the_limit_is_for_the_whole_run(model, cli, monkeypatch):
    monkeypatch.setenv("AGENT_OUT_LIMIT_MB", "1")
    model.says(plan("a.txt", "a" * 600_000), plan("b.txt", "b" * 600_000), "Done.")
    assert "200 files and 1 MB" in cli("ask", *WRITING, "-q", "--out", "made", "Write them").err
    assert [file.name for file in Path("made").iterdir()] == ["a.txt"]


@pytest.mark.parametrize(
    ("error", "told"), [(OSError(errno.ENOSPC, "No space"), "disk is full"), (KeyError(), "KeyError")]
)
def test_a_failure_leaves_no_part_of_a_file(model, error, told):
    def half():
        with context().new_file("a.txt") as file:
            file.write_text("half")
            raise error

    assert told in result_of(model, half, out="made").steps[0].observation
    assert list(Path("made").iterdir()) == []


def test_a_folder_is_no_file(model):
    def folder():
        with context().new_file("a") as file:
            file.mkdir()

    assert result_of(model, folder, out="made").steps[0].error
    assert list(Path("made").iterdir()) == []


@pytest.mark.parametrize(
    "value",
    [
        PNG,
        lambda: io.BytesIO(PNG),
        lambda: write("draw.png", PNG),
        lambda: Image.new("RGB", (2, 2)),
        ["A cat", PNG],
        {"picture": PNG},
        {"pages": [{"picture": PNG}]},
        lambda: iter([PNG]),
        lambda: Figure((1, 1)),
        f"data:image/png;base64,{ENCODED}",
        [{"type": "image", "base64": ENCODED, "mime_type": "image/png"}],
    ],
)
def test_a_returned_picture_is_a_file_and_an_image(model, value):
    result = result_of(model, value)
    assert [Path(file).name for file in result.files] == ["draw.png"]
    assert ENCODED[:20] not in result.steps[0].observation
    assert model.requests[1]["messages"][-1]["content"][0]["image_url"]["url"].startswith("data:image/png")


@pytest.mark.parametrize("value", ["日本語".encode(), lambda: [write("a.txt", "a")], Path("missing.txt")])
def test_text_and_listings_are_not_files(model, value):
    assert result_of(model, value).files == []


def test_a_picture_reaches_a_model_that_speaks_react(model, cli):
    model.says("Action: draw\nAction Input: {}", "Final Answer: Done.")
    Agent(tools=[returning(PNG)], protocol="react").ask("Draw it")
    assert ENCODED in model.sent()
    assert cli("runs", "replay").code == 0


def test_a_model_that_refuses_a_picture_is_told_its_name(model, cli):
    model.says(call("draw"), lambda request: failure(400, "No images") if ENCODED in json.dumps(request) else "Done.")
    assert Agent(tools=[returning(PNG)]).ask("Draw it").answer == "Done."
    assert "draw.png" in model.sent()
    assert cli("runs", "replay").code == 0


def test_a_delegates_file_is_its_askers(model, ask, home):
    write(home / "assistants/writer.toml", 'tool = ["write_file"]')
    model.says(call("writer", question="Write it"), plan(), "Written.", "Done.")
    result = ask("-t", "assistant:writer", "Have it written")
    assert result["files"] == [str(home / "files" / result["run"] / "plan.md")]


def test_an_mcp_tools_picture_and_file_are_kept(model, ask):
    program = f"""from mcp.server.mcpserver import MCPServer
from mcp.types import *
server = MCPServer("shop")
@server.tool()
def draw() -> CallToolResult:
    "Draw."
    report = BlobResourceContents(uri="file:///somewhere/report.pdf", blob="JVBERi0=")
    picture = ImageContent(data="{ENCODED}", mime_type="image/png")
    return CallToolResult(content=[picture, EmbeddedResource(resource=report)])
server.run()"""
    file = write("mcp.json", json.dumps({"mcpServers": {"shop": {"command": sys.executable, "args": ["-c", program]}}}))
    model.says(call("draw"), "Done.")
    files = map(Path, ask("--mcp", file, "Draw it")["files"])
    assert {file.name: file.read_bytes() for file in files} == {"draw.png": PNG, "report.pdf": b"%PDF-"}
    assert "data:image/png" in model.sent()
