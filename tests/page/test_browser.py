"""The main paths, in Chromium."""

from pathlib import Path

import pytest
from langchain_core.messages import AIMessage, HumanMessage
from playwright.sync_api import expect

from benchmarks.page_server import CHROMIUM, chromium, serving
from benchmarks.processes import free_port
from tests.support import call, echo, tool_module, write

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs chromium on PATH")
expect.set_options(timeout=30_000)
HOSTILE = '<img src="/x" onerror="document.title=1"> ![x](/x.png) [y](javascript:1) </div><script>1</script>'
_WITH_A_FILE = """([kind, name, text]) => {
    const data = new DataTransfer();
    data.items.add(new File([text], name));
    const event = kind === "drop" ? new DragEvent(kind, {dataTransfer: data, bubbles: true})
        : new ClipboardEvent(kind, {clipboardData: data, bubbles: true});
    document.getElementById("question").dispatchEvent(event);
}"""


@pytest.fixture(scope="module")
def browser():
    with chromium() as started:
        yield started


@pytest.fixture
def visit(browser, serve):
    """Opens a tab. No script may fail in it, and it may ask for nothing but the page's own addresses."""
    contexts, faults = [], []

    def opened(served, session="chat", **options):
        contexts.append(browser.new_context(permissions=["clipboard-read", "clipboard-write"], **options))
        page = contexts[-1].new_page()
        page.on("pageerror", faults.append)
        page.on("console", lambda said: "Content Security Policy" in said.text and faults.append(said.text))
        page.on("request", lambda sent: sent.url.startswith((served.url, "data:")) or faults.append(sent.url))
        page.goto(served.entrance(session))
        return page

    yield opened
    for context in contexts:
        context.close()
    assert faults == []


def send(page, question):
    page.locator("#question").fill(question)
    page.keyboard.press("Enter")


def downloaded(page, link):
    with page.expect_download() as download:
        link.click()
    return Path(download.value.path()).read_text(encoding="utf-8-sig")


def test_a_citation_opens_the_page_of_the_pdf_by_keyboard(visit, serve, model, lease):
    model.says(call("docs", query="notice"), "Give three months' notice in writing [1].")
    page = visit(serve(docs=["docs"]))
    expect(page.locator("#welcome")).to_contain_text("Ask your documents")
    send(page, "How much notice?")
    expect(page.locator(".support")).to_contain_text("Supported")
    expect(page.get_by_role("status")).to_contain_text("Give three months' notice")
    citation = page.get_by_role("link", name="[1] lease.pdf, page 2")
    citation.press("Enter")
    expect(page.get_by_role("img", name="Page 2 of 2").locator(".marked")).to_have_count(2)
    expect(page.locator("#panel-title")).to_be_focused()
    page.keyboard.press("Escape")
    expect(citation).to_be_focused()
    page.locator(".steps summary").press("Enter")
    expect(page.locator(".steps pre").last).to_contain_text("Pets are allowed.")
    page.get_by_role("button", name="Copy").press("Enter")
    expect(page.get_by_role("button", name="Copied")).to_be_visible()
    assert "lease.pdf#page=2" in page.evaluate("navigator.clipboard.readText()")
    page.get_by_text("Save report").press("Enter")
    assert "> The tenant gives" in downloaded(page, page.get_by_role("link", name="Markdown"))


def test_an_answer_outlasts_a_reload_a_second_tab_and_a_lost_connection(visit, serve, dictated):
    page = visit(served := serve(dictated))
    send(page, "Count")
    dictated.pieces.put("One,")
    expect(page.locator(".answer")).to_have_text("One,")
    page.locator("#question").fill("Typed meanwhile")
    page.reload()
    expect(page.locator("#question")).to_have_value("Typed meanwhile")
    second = visit(served)
    page.context.set_offline(True)
    dictated.pieces.put(" two,")
    expect(second.locator(".answer")).to_have_text("One, two,")
    dictated.pieces.put(" three.")
    dictated.pieces.put(None)
    expect(page.locator("#offline")).to_contain_text("Can't reach agent")
    page.context.set_offline(False)
    expect(page.locator(".answered .answer")).to_have_text(["One, two, three."])
    expect(second.locator(".answered .answer")).to_have_text(["One, two, three."])
    expect(page.locator("#offline")).to_be_hidden()
    page.route("**/news?*", lambda route: route.fulfill(status=502, body="Bad Gateway"))
    expect(page.locator("#offline")).to_contain_text("Can't reach agent")


def test_a_run_is_stopped_and_after_a_restart_is_resumed(visit, model, dictated):
    with serving(dictated, port := free_port()) as served:
        page = visit(served)
        send(page, "Hello?")
        dictated.pieces.put("Well")
        expect(page.locator(".answer")).to_have_text("Well")
        page.get_by_role("button", name="Stop").click()
        expect(page.locator(".interrupted")).to_contain_text("unchecked draft")
        page.get_by_role("button", name="Resume").click()
        expect(page.locator(".running")).to_be_visible()
    dictated.pieces.put(None)
    with serving(port=port):
        page.reload()
        page.get_by_role("button", name="Resume").click()
        expect(page.locator(".answered .answer")).to_have_text(["Hello."])


def test_a_new_file_and_its_remark_come_into_view_under_the_earlier_ones(visit, serve):
    page = visit(serve(), viewport={"width": 800, "height": 500})
    for number in range(5):
        page.evaluate(_WITH_A_FILE, ["drop", f"{number}.html", f"<p>Shown {number}.</p><p hidden>Not.</p>"])
        expect(page.locator("#uploads p").nth(number)).to_be_in_viewport(ratio=0.9)


def test_files_are_understood_or_refused_and_a_chart_is_drawn(visit, serve, model, lease):
    model.says(call("chart", query="SELECT * FROM sales"), "South leads.")
    page = visit(serve())
    page.locator("#question").fill("Chart it")
    page.evaluate(_WITH_A_FILE, ["paste", "empty.txt", ""])
    expect(page.locator("#problem")).to_have_text("Can't attach empty.txt: it is empty, or holds no text.")
    expect(page.locator("#question")).to_have_value("Chart it")
    page.locator("#picker").set_input_files(lease)
    expect(page.locator("#uploads li")).to_contain_text("Pages: 2")
    page.get_by_role("button", name="Remove lease.pdf").click()
    page.evaluate(_WITH_A_FILE, ["drop", "sales.csv", "region,amount\nNorth,5\nSouth,7\n"])
    page.get_by_role("link", name="Rows: 2 · Columns: 2").click()
    expect(page.locator("#panel th")).to_have_text(["region", "amount"])
    page.get_by_role("button", name="Send").click()
    expect(page.get_by_role("img", name="chart.png")).not_to_have_js_property("naturalWidth", 0)
    expect(page.locator(".query td")).to_have_text(["North", "5", "South", "7"])
    expect(page.locator(".asked a")).to_have_text(["sales.csv"])
    expect(page.locator("#uploads li")).to_have_count(0)


def test_a_call_is_refused_or_approved_and_no_text_is_markup(visit, serve, model):
    body = (
        '@tool(confirm=True)\ndef note(text: str) -> str:\n    """Note."""\n    with context().new_file("a.html") as f:'
    )
    tools = tool_module(f"{body}\n        f.write_text(text)\n    return text")
    model.says(call("note", text="a\u202eb"), call("note", text=HOSTILE), HOSTILE)
    page = visit(serve(tool=[str(tools)]))
    page.evaluate(_WITH_A_FILE, ["drop", "<img src=x>.txt", HOSTILE])
    send(page, HOSTILE)
    expect(page.locator(".approval pre")).to_have_text(r"a\u202eb")
    page.get_by_label("Reason for refusing").fill("Not that one")
    page.keyboard.press("Enter")
    expect(page.locator(".approval pre")).to_have_text(HOSTILE)
    assert "Not that one" in model.sent()
    page.get_by_role("button", name="Approve").click()
    expect(page.locator(".answered .answer")).to_have_text(HOSTILE)
    assert downloaded(page, page.get_by_role("link", name="a.html")) == HOSTILE
    page.get_by_role("link", name="<img src=x>.txt").click()
    expect(page.locator("#panel")).to_contain_text(HOSTILE)
    expect(page.locator("body img, body script, .answer a")).to_have_count(0)


def test_conversations_are_edited_renamed_found_and_deleted(visit, serve, model):
    model.says(echo)
    served = serve()
    old = [message for n in range(1, 13) for message in (HumanMessage(f"Kiwi {n}"), AIMessage("Yes."))]
    served.chats.store.sessions.add("fruit", old)
    served.chats.facts.add("I live in Kobe")
    page = visit(served, "0302-0123abcd")
    send(page, "First")
    page.get_by_role("button", name="Edit question").click()
    expect(page.locator("#question")).to_have_value("First")
    page.locator("#question").fill("Second")
    page.reload()
    page.get_by_role("button", name="Send").click()
    expect(page.locator(".answered .answer")).to_have_text(["Re: Second"])
    model.says("Another try.")
    page.get_by_role("button", name="Edit question").click()
    page.get_by_role("button", name="Ask again").click()
    expect(page.locator(".answered .answer")).to_have_text(["Another try."])
    send(page, "An edit of a turn that is gone")
    expect(page.locator("#problem")).to_contain_text("changed meanwhile")
    expect(page.locator("#editing")).to_be_hidden()
    expect(page.locator("#question")).to_have_value("An edit of a turn that is gone")
    expect(page.locator("#chats span")).to_have_text(["Second", "fruit"])
    page.get_by_role("button", name="Rename conversation").click()
    page.keyboard.type("a/b & c\n")
    expect(page.locator("h1")).to_have_text("a/b & c")
    page.get_by_role("link", name="Remembered facts").click()
    page.get_by_role("button", name="Remove I live in Kobe").click()
    expect(page.locator("#panel")).to_contain_text("Nothing is kept")
    page.keyboard.press("Escape")
    page.get_by_role("searchbox").fill("kiwi")
    expect(page.locator("#chats span")).to_have_text(["fruit"])
    page.get_by_role("link", name="fruit").click()
    page.get_by_role("button", name="Show earlier turns").click()
    expect(page.locator(".question")).to_have_text([f"Kiwi {n}" for n in range(1, 13)])
    page.get_by_role("button", name="Delete conversation").click()
    page.get_by_role("button", name="Delete", exact=True).click()
    expect(page.locator("#chats span")).to_have_text(["a/b & c"])


def test_in_japanese_on_a_phone_enter_does_not_send_while_composing(visit, serve, model):
    model.says(echo)
    page = visit(serve(), locale="ja-JP", viewport={"width": 360, "height": 640}, color_scheme="dark")
    box, keys = page.get_by_role("textbox", name="質問"), page.context.new_cdp_session(page)
    box.focus()
    keys.send("Input.imeSetComposition", {"text": "にほん", "selectionStart": 3, "selectionEnd": 3})
    keys.send("Input.dispatchKeyEvent", {"type": "rawKeyDown", "key": "Enter", "windowsVirtualKeyCode": 13})
    keys.send("Input.insertText", {"text": "日本"})
    box.dispatch_event("keydown", {"key": "Enter", "keyCode": 229})
    page.keyboard.insert_text(long_word := "x" * 200)
    page.keyboard.press("Enter")
    expect(page.locator(".answered .answer")).to_have_text([f"Re: 日本{long_word}"])
    expect(page.locator(".support")).to_contain_text("モデルの知識のみ")
    assert page.evaluate("document.getElementById('scroller').scrollWidth") <= 360
    page.locator("#picker").set_input_files(write("売上.csv", "会社,金額\n㈱佐藤,70\n".encode("cp932")))
    page.get_by_role("button", name="Shift_JIS").click()
    expect(page.locator("#problem")).to_be_hidden()
    page.get_by_role("link", name="売上.csv").click()
    expect(page.locator("#panel td")).to_have_text(["㈱佐藤", "70"])
    page.keyboard.press("Escape")
    page.get_by_role("button", name="会話の一覧").click()
    expect(page.get_by_role("link", name="新しい会話")).to_be_focused()
