"""What needs no browser."""

import json
import os
import subprocess
import sys
import tomllib
import zipfile
from contextlib import ExitStack

import httpx2
import pytest
from bs4 import BeautifulSoup
from hatchling.builders.wheel import WheelBuilder
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage

from agent.documents.readers.pdf.showing import shown_page
from agent.events import Progress
from agent.server.page.answers import answer_html
from agent.server.page.marking import spans_of
from agent.server.page.rendering import FOLDER
from agent.store.records import Holder
from agent.store.transfer import exported
from tests.documents.pdfs import lines, pdf
from tests.support import ROOT, call, echo, failure, tool_module, wait_until, write

ASKING_TOOL = '@tool(confirm=True)\ndef send(text: str) -> str:\n    """Send."""\n    return "Sent."'


class Tab:
    """Makes the requests that the page's scripts make."""

    def __init__(self, served, http):
        self.chats, self.url, self.http, self.session = served.chats, served.url, http, "chat"
        http.get(served.entrance("chat"))

    def get(self, address, **query):
        return self.http.get(self.url + address, params=query or None)

    def html(self, address="/", **query):
        return BeautifulSoup(self.get(address, **query or ({"c": self.session} if address == "/" else {})).text, "lxml")

    def post(self, path, **body):
        return self.http.post(self.url + path, params={"c": self.session}, json=body, headers={"Origin": self.url})

    def upload(self, name, data):
        query, headers = {"c": self.session, "name": name}, {"Origin": self.url}
        sent = self.http.post(f"{self.url}/upload", params=query, content=data, headers=headers)
        return BeautifulSoup(sent.text, "lxml").li

    @property
    def last(self):
        return getattr(self.chats.last_turn(self.session), "id", "")

    def ask(self, question, **more):
        self.post("/ask", question=question, last=self.last, **more).raise_for_status()
        return self.when_ended()

    def when_ended(self):
        wait_until(lambda: not self.chats.live(self.session))
        return self.html().select(".turn")[-1]

    def when_shown(self, selector):
        wait_until(lambda: self.html().select(selector))
        return self.html().select_one(selector)


@pytest.fixture
def tab(serve):
    with ExitStack() as stack:
        yield lambda *arguments, **flags: Tab(
            serve(*arguments, **flags), stack.enter_context(httpx2.Client(verify=False))
        )


def test_only_the_token_the_host_and_the_origin_of_the_page_get_in(tab):
    tab = tab()
    page, stop = f"{tab.url}/?c=chat", f"{tab.url}/stop?c=chat"
    assert "default-src 'none'; script-src 'self'" in tab.http.get(page).headers["content-security-policy"]
    assert tab.http.get(page, headers={"Host": "other.test"}).status_code == 403
    assert tab.http.post(stop, headers={"Origin": "http://127.0.0.1:1"}).status_code == 403
    assert tab.http.post(stop).status_code == 403
    tab.http.cookies.clear()
    for address in ("/", "/?token=", "/?token=鍵", "/facts", "/static/main.js", "/health"):
        assert tab.get(address).status_code == 401, address


def test_no_command_shows_the_pages_token(model, ask, monkeypatch):
    monkeypatch.setenv("AGENT_WEB_TOKEN", "kept-for-a-bookmark")
    model.says("It is kept-for-a-bookmark.")
    assert ask("Token?")["answer"] == "It is [hidden]."


def test_another_users_conversation_is_out_of_reach(tab, model, ask):
    model.says(call("write_file", name="a.txt", text="Hers"), "Saved.")
    run = ask("--user", "alice", "-s", "chat", "-t", "write_file", "Save it")["run"]
    tab = tab()
    for path in ("/", "/news", "/earlier", "/made", "/source", "/report", "/attachment"):
        assert tab.get(path, c="chat", run=run, n=0, before=9, suffix=".md").status_code == 404, path
    for path in ("/ask", "/resume", "/rename", "/delete"):
        assert tab.post(path, question="Hi", last=run, name="mine").status_code == 404, path
    assert tab.html("/chats", q="Save").a is None


def test_a_made_file_or_a_report_is_never_a_page(tab, model):
    model.says(call("write_file", name="a.svg", text="<svg/>"), "Saved.")
    tab = tab(tool=["write_file"])
    links = tab.ask("Save it").select("a[download]")
    assert len(links) == 4
    for headers in (tab.get(link["href"]).raise_for_status().headers for link in links):
        assert headers["content-type"] == "application/octet-stream"
        assert headers["content-security-policy"].startswith("sandbox")


def test_an_imported_message_opens_no_file(tab):
    tab, private = tab(), write("private.txt", "The combination is 4711.")
    listed = [{"title": "t", "url": private.as_uri(), "number": 1}]
    result = ToolMessage("[1] Hi", tool_call_id="1", artifact=listed, additional_kwargs={"made": [str(private)]})
    calling = AIMessage("", tool_calls=[{"name": "docs", "args": {}, "id": "1"}])
    tab.chats.store.sessions.add("chat", [HumanMessage("Q"), calling, result, AIMessage("Hi [1]")], Holder())
    assert tab.get("/made", run=tab.last, n=0).status_code == 404
    assert "4711" not in tab.get("/source", run=tab.last, n=0).raise_for_status().text


def test_a_conversation_moves_between_the_terminal_and_the_page(tab, model, ask):
    model.says(echo)
    ask("-s", "chat", "--system", "Be brief.", "From the terminal")
    tab = tab()
    tab.ask("From the page")
    assert "Be brief." in model.sent()
    shown = tab.last
    ask("-c", "Back again")
    assert "From the page" in model.sent()
    assert "Re: Back again" in tab.get("/news", c="chat", last=shown).json()["turns"]
    tab.post("/rename", name="旅行")
    assert tab.get("/news", c="chat", last=shown).json() == {"moved": "/?c=%E6%97%85%E8%A1%8C"}


def test_a_question_is_not_taken_twice_nor_a_turn_lost_to_an_empty_edit(tab, dictated):
    tab = tab(dictated)
    tab.post("/ask", question="Hi")
    assert "still being written" in tab.post("/ask", question="Hi").text
    dictated.pieces.put("Hello.")
    dictated.pieces.put(None)
    tab.when_ended()
    assert "changed meanwhile" in tab.post("/ask", question="Hi").text
    assert tab.post("/ask", question=" ", in_place=True, last=tab.last).status_code == 400
    assert "no longer waiting" in tab.post("/ask", question="Hi", uploads=["gone"], last=tab.last).text
    assert [each.text for each in tab.html().select(".question")] == ["Hi"]


def test_progress_is_shown_and_another_server_leaves_the_run_alone(tab, dictated):
    first, second = tab(dictated), tab()
    first.post("/ask", question="Hi")
    dictated.pieces.put("So")
    first.when_shown(".answer p")
    first.chats.live("chat").run.context.emit(Progress("Indexing 9 files", 1, 4))
    assert first.when_shown(".working:has(progress)").text.split() == ["Indexing", "9", "files", "25%"]
    assert "Another program is answering" in second.html().select_one(".turn").text
    assert second.post("/delete").status_code == 409
    assert first.post("/delete").status_code == 200


def test_a_stale_click_approves_nothing_and_stop_ends_the_wait(tab, model):
    model.says(call("send", text="a"), call("send", text="b"), "Done.")
    tab = tab(tool=[str(tool_module(ASKING_TOOL))])
    tab.post("/ask", question="Send both")
    first = tab.when_shown(".approval")["data-request"]
    tab.post("/decide", request=first, approved=True)
    tab.when_shown(".approval")
    assert tab.post("/decide", request=first, approved=True).status_code == 409
    tab.post("/stop")
    assert [step["class"] for step in tab.html().select(".interrupted .steps details")] == [["done"], ["open"]]
    assert tab.html("/", c="new").select_one("#welcome .note a").text == "Send both"
    tab.ask("Never mind")
    assert [step["class"] for step in tab.html().select(".interrupted .steps details")] == [["done"], ["open"]]


def test_a_failure_and_a_limit_say_what_happened_and_can_be_resumed(tab, model):
    tab = tab(max_steps=1)
    model.says(failure(401, "Bad key"))
    assert "OPENAI_API_KEY" in tab.ask("Add").select_one(".note").text
    model.says(call("calculator", expression="1+1"), call("calculator", expression="2+2"), "So far 2.")
    tab.post("/resume", last=tab.last)
    assert "Reached --max-steps 1. Press Resume to go on" in tab.when_ended().select_one(".note").text
    model.says("It is 2.")
    tab.post("/resume", last=tab.last)
    assert tab.when_ended().select_one(".answer").text.strip() == "It is 2."


def test_a_japanese_page_tells_failures_refusals_and_remarks_in_japanese(tab, model):
    tab = tab()
    tab.http.headers["Accept-Language"] = "ja"
    refused = tab.http.post(f"{tab.url}/upload?c=chat&name=a.rtf", content=rb"{\rtf1}", headers={"Origin": tab.url})
    assert refused.text == "RTF 形式には対応していません。.docx 形式で保存し直してください。"
    upload = tab.upload("<b>a.html", b"<p>Shown.</p><p hidden>Not.</p>")
    assert upload.p.text == "非表示の文字は除外しました。"
    model.says(failure(401, "Bad key"))
    turn = tab.ask("Well?", uploads=[upload["data-key"]])
    assert "が API キーを受け付けませんでした（Bad key）。OPENAI_API_KEY" in turn.select_one(".note").text
    assert "<b>a.html: 非表示の文字は除外しました。" in turn.select_one(".notices").text
    assert "refused the key" in tab.chats.last_turn("chat").error
    model.says("[[NOT_FOUND]]")
    assert tab.ask("And?").select_one(".answer").text.strip() == "答えは見つかりませんでした。"


def test_each_kind_of_support_is_named(tab, model, lease):
    tab, search = tab(docs=["docs"]), call("docs", query="rent")
    for replies, name in [
        (["Hello."], "The model's own"),
        ([search, "It is 2,999 pounds [1]."], "Unsupported"),
        ([search, "[[NOT_FOUND]] No word of that."], "Not found"),
    ]:
        model.says(*replies)
        assert tab.ask("Well?").select_one(".support strong").text == name


def test_an_assistant_is_chosen_by_name_and_kept(tab, model, home):
    write(home / "assistants" / "poet.toml", 'system = "Rhyme."\nuser = "bob"')
    tab = tab()
    assert tab.post("/ask", question="Hi", assistant=str(write("other.toml", ""))).status_code == 404
    tab.ask("Hi", assistant="poet")
    tab.ask("Again")
    assert "Rhyme." in model.sent()
    assert tab.html().select_one(".heading p").text.startswith("poet")


def test_turns_with_one_set_up_share_a_runner(tab, lease):
    tab = tab(docs=["docs"], add_tool=["clock"])
    runner = tab.chats.setups.runner_of("chat")
    tab.ask("Hi")
    assert tab.chats.setups.runner_of("chat") is runner
    assert tab.chats.setups.runner_to_resume(tab.chats.last_turn("chat")) is runner


def test_a_dropped_pdf_is_shown_as_it_was_when_cited_and_goes_with_its_conversation(tab, model, lease, home):
    model.says("The tenant gives three months' notice in writing.")
    tab = tab()
    tab.ask("Notice?", uploads=[tab.upload("lease.pdf", lease.read_bytes())["data-key"]])
    address = tab.ask(None, in_place=True).select_one(".source")["href"]
    tab.ask("And now?", uploads=[tab.upload("lease.pdf", pdf([lines(70, 700, "All is new.")]))["data-key"]])
    assert tab.html(address).select_one(".sheet:has(.marked)")["aria-label"] == "Page 2 of 2"
    assert "Pets are allowed." in tab.html(address).text
    tab.post("/delete")
    assert list(home.rglob("*.pdf")) == []


@pytest.mark.parametrize("in_a_chat", [False, True])
def test_a_pdf_from_the_terminal_is_shown_while_it_is_as_it_was(tab, model, cli, lease, home, in_a_chat):
    model.says("The tenant gives three months' notice in writing.")
    if in_a_chat:
        cli("chat", "-s", "chat", stdin="Notice? @docs/lease.pdf\n")
    else:
        cli("ask", "-s", "chat", "-a", lease, "Notice?")
    tab = tab()
    address = tab.html().select_one(".source")["href"]
    assert tab.html(address).select_one(".sheet:has(.marked)")["aria-label"] == "Page 2 of 2"
    assert list(home.rglob("*.pdf")) == []
    exported_chat = cli("sessions", "export", "chat").out
    assert "lease.pdf" in exported_chat
    assert "on_disk" not in exported_chat
    for change in (lambda: lease.write_bytes(pdf([lines(70, 700, "All is new.")])), lease.unlink):
        change()
        assert not (shown := tab.html(address)).select(".sheet")
        assert "three months" in shown.mark.text
    tab.post("/delete")
    assert list(home.glob("files/*")) == []


def test_a_text_is_marked_in_place_and_as_it_was_read_once_it_has_changed(tab, model):
    rules = write("docs/規程.md", "# 旅費\n\n日当は2,000円とする。宿泊費の上限は12,000円とする。\n")
    model.says(call("docs", query="宿泊費"), "宿泊費の上限は12,000円です【1】。")
    tab = tab(docs=["docs"])
    address = tab.ask("宿泊費は？").select_one(".cite")["href"]
    assert tab.html(address).mark.text == "宿泊費の上限は12,000円とする。"
    write(rules, "宿泊費の上限は15,000円とする。")
    assert "may have changed since" in (shown := tab.html(address)).text
    assert shown.mark.text == "宿泊費の上限は12,000円とする。"


def test_a_quoted_row_is_a_table(tab, model):
    write("docs/rates.md", "| Grade | Limit |\n|---|---|\n| Head | 150 |\n| Staff | 120 |\n")
    model.says(call("docs", query="Head limit"), "The limit for a Head is 150 [1].")
    turn = tab(docs=["docs"]).ask("Limit?")
    assert [cell.text for cell in turn.select(".evidence td")] == ["Grade", "Limit", "Head", "150"]


@pytest.mark.parametrize(
    ("columns", "rows", "numbers"),
    [
        ("name", [["(株)佐藤"], ["a | b"], ["(none)"]], []),
        ("*", [["(株)佐藤", "5"], ["a | b", "6"], ["(none)", "-7"]], ["5", "6", "-7"]),
    ],
)
def test_no_cell_ends_a_querys_table(tab, model, columns, rows, numbers):
    write("firms.csv", "name,n\n(株)佐藤,5\na | b,6\n(none),-7\n")
    model.says(call("sql", query=f"SELECT {columns} FROM firms", save_as="all.csv"), "Saved.")
    query = tab(data=["firms.csv"]).ask("List them").select_one(".query")
    assert [[cell.text for cell in row("td")] for row in query.select("tbody tr")] == rows
    assert [cell.text for cell in query.select("td.right")] == numbers


def test_a_long_or_empty_result_is_told_in_the_pages_words(tab, model):
    write("t.csv", "name,n\n" + "a,1\n" * 1234)
    queries = ["FROM t", "FROM t WHERE n = 2", "SELECT count(*) FROM t WHERE name = 'zzz'"]
    model.says(*(call("sql", query=query) for query in queries), "Done.")
    turn = tab(data=["t.csv"]).ask("List them")
    assert [each.text for each in turn.select(".query p")] == [
        "first 200 of 1,234 rows",
        "No rows.",
        "A value that the query looks for is in no row.",
    ]
    assert "OFFSET" in model.sent()
    assert "OFFSET" not in turn.text


def test_any_tool_can_report_rows_and_its_secrets_stay_hidden(tab, model, monkeypatch):
    monkeypatch.setenv("PIN", "4711")
    body = 'context().report_rows(["pin"], [[context().secret("PIN")], [7]], notes=["As of May."])\n    return "Two."'
    module = tool_module(f'from agent import context\n@tool\ndef pins() -> str:\n    """List."""\n    {body}')
    model.says(call("pins"), "Done.")
    turn = tab(tool=[str(module)]).ask("List them")
    assert [each.text for each in turn.select(".steps td, .steps p")] == ["[hidden]", "7", "As of May."]


ROWS = {"header": ["n"], "first": [["<b>"]], "total": 1, "found_nothing": False, "notes": []}


@pytest.mark.parametrize(
    ("marks", "shown"),
    [
        ({"rows": ROWS}, "<b>"),
        ({}, "As text"),
        ({"rows": "many"}, "As text"),
        ({"rows": ROWS | {"first": [["1", "2"]]}}, "As text"),
        ({"rows": ROWS | {"total": None}}, "As text"),
    ],
)
def test_an_imported_result_with_no_sound_rows_is_shown_as_text(tab, cli, marks, shown):
    calling = AIMessage("", tool_calls=[{"name": "sql", "args": {}, "id": "1"}])
    messages = [HumanMessage("Q"), calling, ToolMessage("As text", tool_call_id="1", additional_kwargs=marks)]
    cli("sessions", "import", write("chat.json", exported([*messages, AIMessage("So.")])), "--name", "chat")
    assert [each.text for each in tab().html().select(".steps td, .steps pre")] == [shown]


def test_a_conversation_that_began_with_a_file_alone_is_named_after_it(tab):
    tab = tab()
    tab.session = "0302-0123abcd"
    tab.ask("", uploads=[tab.upload("notes.txt", b"Some notes.")["data-key"]])
    tab.ask("And?")
    assert [each.text for each in tab.html().select("h1, #chats span")] == ["notes.txt"] * 2


@pytest.mark.parametrize(("rows", "heading"), [(8, "sales"), (9, "sales · first 8 of 9 rows")])
def test_a_tables_rows_are_called_its_first_only_if_it_has_more(tab, rows, heading):
    tab = tab()
    upload = tab.upload("sales.csv", b"region,amount\n" + b"North,5\n" * rows)
    assert tab.html(upload.a["href"]).h3.text == heading


def test_a_count_of_pages_does_not_read_as_a_page_number_in_japanese(tab, lease):
    tab = tab()
    tab.http.headers["Accept-Language"] = "ja"
    assert tab.upload("lease.pdf", lease.read_bytes()).small.text.strip() == "全 2 ページ"


def test_a_readers_remark_is_shown_before_the_file_is_sent(tab):
    assert "kept as text" in tab().upload("days.csv", b"day,n\n01/02/2024,1\n03/04/2024,2\n").p.text


@pytest.mark.parametrize(
    ("quote", "text", "marked"),
    [
        ("The final offer.", "So. The ﬁnal of-\r\nfer. Then", ["The ﬁnal of-\r\nfer."]),
        ("| A | B |\n| x | 2 |", "A B\nw 1\nx 2", ["A B", "x 2"]),
        ("[footnote] Ｓｅｅ ガス", "see ｶﾞｽ", ["see ｶﾞｽ"]),
        ("It is 12.", "It is 13.", []),
    ],
)
def test_a_quotation_is_found_however_it_is_spaced(quote, text, marked):
    assert [text[start:end] for start, end in spans_of(quote, text)] == marked


def test_a_mark_follows_a_turned_page():
    data = pdf([lines(500, 700, "Here")], page_entries="/Rotate 90")
    shown = shown_page(data, None, lambda text: spans_of("Here", text))
    [(left, top, _, _)] = shown.boxes
    assert (round(left / shown.size[0] * 800, -1), round(top / shown.size[1] * 600, -1)) == (700, 500)


def test_only_marks_that_name_a_source_become_links():
    html = BeautifulSoup(answer_html("A [1, 2], `[1]`, [7].", {1: ("/a", '"><i>'), 2: ("/b", "b")}), "lxml")
    assert [link["title"] for link in html("a")] == ['"><i>', "b"]
    assert html.text.strip() == "A 12, [1], [7]."


def test_the_languages_have_the_same_entries():
    def entries(table):
        return {name: entries(each) if isinstance(each, dict) else each.count("{") for name, each in table.items()}

    english, japanese = (tomllib.loads((FOLDER / "words" / f"{n}.toml").read_text("utf-8")) for n in ("en", "ja"))
    assert entries(english) == entries(japanese)
    assert english.keys() & set(dir(dict)) == set()  # a template would get the method


def test_the_command_serves_the_page_from_a_wheel(model, lease, tmp_path):
    (wheel,) = WheelBuilder(str(ROOT)).build(directory=str(tmp_path), versions=["standard"])
    with zipfile.ZipFile(wheel) as packed:
        packed.extractall(site := tmp_path / "site")
    installed = site / "agent" / "server" / "page"
    files = [file.relative_to(FOLDER) for file in FOLDER.rglob("*.*") if file.suffix != ".pyc"]
    assert [file for file in files if not (installed / file).is_file()] == []
    write(installed / "static" / "icon.svg", "from the wheel")
    command = [sys.executable, "-m", "agent", "web", "--port", "0", "--no-open", "--json", "-a", str(lease)]
    environment = os.environ | {"PYTHONPATH": str(site), "AGENT_WEB_TOKEN": "a token & a secret"}
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=environment) as process:
        try:
            address = httpx2.URL(json.loads(process.stdout.readline())["url"])
            with httpx2.Client(follow_redirects=True, timeout=60) as http:
                assert "lease.pdf" in http.get(address).text
                assert http.get(address.join("/static/icon.svg")).text == "from the wheel"
        finally:
            process.kill()
