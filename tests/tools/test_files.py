"""Attachments, and the tools of --docs."""

import base64
import io
import json
from pathlib import Path

import openpyxl
import pptx
import pytest
from pypdf import PdfWriter

from agent import Agent
from agent.cli.mentions import mentioned_files
from agent.documents.convert import read_document
from benchmarks.samples import pdf, word_document
from benchmarks.standins import Response, serve
from tests.support import call, failure, tool_module, write

PNG = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
)


def saved(document):
    file = io.BytesIO()
    document.write(file) if isinstance(document, PdfWriter) else document.save(file)
    return file.getvalue()


def workbook():
    book = openpyxl.Workbook()
    book.active.append(["007", None, "予告は90日"])
    return saved(book)


def slides():
    deck = pptx.Presentation()
    deck.slides.add_slide(deck.slide_layouts[0]).shapes.title.text = "予告は90日"
    return saved(deck)


def scan():
    writer = PdfWriter()
    writer.add_blank_page(100, 100)
    return saved(writer)


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("a.PDF", lambda: pdf(["One.", "Notice: 90 days."]), "Notice: 90 days."),
        ("a.docx", lambda: word_document(["予告は90日"]), "予告は90日"),
        ("a.xlsx", workbook, "007 | 予告は90日"),
        ("a.pptx", slides, "予告は90日"),
        ("a.html", lambda: "<script>x()</script><p>予告は<b>90</b>日</p>", "予告は90日"),
        ("Makefile", lambda: "\ufeffGIF {{ 90 }}\r\nall:", "GIF {{ 90 }}\nall:"),
    ],
)
def test_each_kind_is_attached_kept_and_read_from_a_folder(model, cli, name, content, expected):
    file = write(f"papers/{name}", content())
    assert expected in cli("tools", "run", "read_file", name, "--docs", "papers").out
    assert cli("ask", "-s", "lease", "-a", file, "Summarise").code == cli("runs", "replay").code == 0
    offered = {tool["function"]["name"] for tool in model.requests[0]["tools"]}
    assert offered == ({"calculator", "sql", "chart"} if name.endswith(".xlsx") else {"calculator"})
    file.unlink()
    cli("ask", "-s", "lease", "And?")
    assert all(expected in request["messages"][1]["content"] for request in model.requests)
    assert json.loads(cli("sessions", "list", "--json").out.splitlines()[0])["first_question"] == "Summarise"


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("scan.pdf", scan(), "perhaps a scan"),
        ("a.docx", b"PK\3\4\0\0 cut short", "damaged"),
        ("a.doc", b"\xd0\xcf\x11\xe0\x00", "save it as .docx"),
        ("a.txt", "会議".encode("cp932"), "--encoding"),
        ("a.txt", b" \n", "empty"),
    ],
)
def test_what_cannot_be_attached_says_why(model, cli, name, content, cause):
    done = cli("ask", "-a", write(name, content), "Read")
    assert done.code == 2
    assert model.requests == []
    assert cause in done.err


def test_a_pipe_a_url_a_mention_and_an_encoding(model, cli):
    cli("ask", "Read", stdin=pdf(["Piped."]))
    with serve(lambda path, request: Response("<p>Linked.</p>", headers={"Content-Type": "text/html"})) as url:
        Agent().ask("Read", files=[url])
    write("議事 録.txt", "①会議".encode("cp932"))
    cli("chat", "--encoding", "shift_jis", stdin='@"議事 録.txt"を要約して\n')
    assert [text in model.sent(n) for n, text in enumerate(["Piped.", "Linked.", "①会議"])] == [True] * 3


def test_what_counts_as_a_mention():
    write("報告.md", "x"), write("a", "x")
    assert mentioned_files("これは@報告.mdを見て。Ask @alice, me@a or `@a`, see @a, @gone.pdf") == (
        ["報告.md", "a"],
        ["gone.pdf"],
    )


def test_a_long_attachment_is_read_to_its_end_in_parts(model, cli):
    lines = [f"Line {n} of the log." for n in range(1, 1001)] + ["長" * 3000 + "終"]

    def go_on(request):
        note = request["messages"][-1]["content"]
        if "read_file(" not in note:
            return "Read."
        return call("read_file", **eval(f"dict({note.rpartition('read_file(')[2].partition(')')[0]})"))

    model.says(go_on)
    done = cli("ask", "--context-window", 8000, "-a", write("log.txt", "\n".join(lines)), "Read it all")
    assert done.out == "Read.\n"
    assert "log.txt is long" in done.err
    sent = model.sent()
    assert all(sent.count(line) == 1 for line in lines[:-1])
    assert sent.count("長") == 3000
    assert "終" in sent
    assert cli("runs", "replay").code == 0


def test_an_image_is_sent_and_stays(model, cli):
    cli("ask", "-s", "s", "What is this?", stdin=PNG)
    cli("ask", "-s", "s", "Its colour?")
    assert all("data:image/png;base64,iVBOR" in model.sent(n) for n in (0, 1))


def test_a_model_known_to_take_no_images_is_sent_none(model, cli):
    done = cli("ask", "-m", "hf:any/model", "-a", write("a.png", PNG), "What is this?")
    assert done.code == 2
    assert "doesn't take images" in done.err


def test_a_refused_image_is_reported_and_does_not_end_the_conversation(model, cli):
    model.says(lambda request: failure(400, "No vision here") if "image_url" in str(request) else "Hi.")
    first = cli("ask", "-m", "openai:unknown", "-s", "s", "-a", write("a.png", PNG), "What is this?")
    assert first.code == 1
    assert "No vision here" in first.err
    assert "image" in first.err
    assert cli("ask", "-c", "Hello").out == "Hi.\n"
    assert "a.png" in model.sent()


@pytest.mark.parametrize(
    "path", ["../private.txt", "link.txt", "hidden.txt", ".env", "out/private.txt", "{cwd}/private.txt"]
)
def test_nothing_outside_the_folder_or_hidden_is_read(cli, path):
    write("notes/a.txt", "apples")
    Path("notes/link.txt").symlink_to(write("private.txt", "swordfish"))
    Path("notes/hidden.txt").symlink_to(write("notes/.env", "swordfish"))
    Path("notes/out").symlink_to(Path.cwd())
    done = cli("tools", "run", "read_file", path.format(cwd=Path.cwd()), "--docs", "notes")
    assert done.code == 1
    assert "swordfish" not in done.out + done.err


def test_every_todo_is_listed_and_a_search_says_that_more_is_left(cli):
    for n in range(31):
        write(f"src/part{n}.py", f"x = 1\n# TODO: task {n}\n")
    assert cli("tools", "run", "list_files", '{"containing": "todo"}', "--docs", "src").out.count(".py:2: # TODO") == 31
    assert (
        'Passages 1 to 5 of those that match. docs(query="TODO", start=6)'
        in cli("tools", "run", "docs", "TODO", "--docs", "src").out
    )
    ranged = cli("tools", "run", "read_file", '{"path": "src/part3.py", "end": 1}', "--docs", "src").out
    assert ranged.startswith("[1] part3.py\nx = 1\n(Lines 1 to 1 of 2. 1 are left")


def test_a_persons_tool_keeps_its_name(model, ask):
    mine = tool_module('@tool\ndef read_file(path: str) -> str:\n    """Mine."""\n    return "mine"')
    model.says(call("read_file", path="a.txt"), "Done.")
    result = ask("--docs", write("notes/a.txt", "ours").parent, "--add-tool", mine, "Read")
    assert result["steps"][0]["observation"] == "mine"


def test_a_word_with_furigana_is_kept(monkeypatch):
    monkeypatch.setattr("benchmarks.samples.escape", str)
    ruby = (
        "<w:ruby><w:rt><w:r><w:t>やまだ</w:t></w:r></w:rt><w:rubyBase><w:r><w:t>山田</w:t></w:r></w:rubyBase></w:ruby>"
    )
    assert read_document(word_document([f"契約者は</w:t>{ruby}<w:t>です。"]), "a.docx").text == "契約者は山田です。"


def test_the_source_of_a_page_is_searched_and_a_folder_is_found_or_remarked_on(cli):
    write("site/web/index.html", "<p>Hi</p>\n<!-- TODO: logo -->"), write("site/a.py", "# TODO: tests")

    def listed(folder):
        return cli(
            "tools", "run", "list_files", json.dumps({"folder": folder, "containing": "TODO"}), "--docs", "site"
        ).out

    assert listed("web") == listed("site/web/") == "web/index.html:2: <!-- TODO: logo -->\n"
    assert "a.py:1" in listed("nope")
    assert "no folder nope" in listed("nope")
