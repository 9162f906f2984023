import base64
from email.message import EmailMessage

import pytest

from agent.core.errors import Unreadable
from agent.documents.convert import read_document
from agent.documents.document import Remark
from agent.documents.download import Download
from agent.documents.pages import read_page

PROSE = "".join(
    f"<p>In week {n} the depot by the river was busy from morning until late at night.</p>" for n in range(9)
)
FARES = "<table><tr><th>Route<th>Adult<th>Child<tr><td>Harbour<td>412<td><tr><td>Island<td><td>219</table>"
CIRCLED_PLUM = b"\x1b$B-!G_\x1b(B"  # ①梅, as Windows writes it in ISO-2022-JP


def saved(source, name="a.html", encoding="utf-8"):
    return read_document(source.encode() if isinstance(source, str) else source, name, encoding)


def fetched(source, media_type="text/html", charset=None):
    data = source.encode() if isinstance(source, str) else source
    return read_page(Download("http://a/", data, media_type, charset), "utf-8-sig")


@pytest.mark.parametrize("read", [saved, fetched])
@pytest.mark.parametrize(
    ("data", "expected"),
    [
        ('<meta charset="Shift_JIS"><p>①髙島'.encode("cp932"), "①髙島"),
        (b'<meta http-equiv="Content-Type" content="text/html; charset=iso-8859-1"><p>\x80950', "€950"),
        (b'<?xml version="1.0" encoding="EUC-JP"?><p>\xad\xa1', "①"),
        ('<meta charset="Shift_JIS"><p>梅'.encode("utf-16"), "梅"),
        ('<meta charset="Shift_JIS"><p>梅'.encode(), "梅"),
    ],
)
def test_a_page_is_decoded_as_it_declares(read, data, expected):
    assert read(data).text == expected


@pytest.mark.parametrize("read", [saved, fetched])
def test_an_undeclared_encoding_is_not_guessed(read):
    with pytest.raises(Unreadable, match="--encoding"):
        read("<p>梅は四百個です".encode("cp932"))


def test_a_stray_byte_is_remarked_on():
    assert saved(b"<meta charset=utf-8><p>a\xffb").remarks == [Remark("html.undecoded")]


def test_a_servers_charset_counts_for_plain_text():
    assert fetched("①梅".encode("cp932"), "text/plain", "shift_jis").text == "①梅"


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("<title>T</title><h2>A\n b</h2>c<br>d<script>e</script>", "T\n\n## A b\n\nc\nd"),
        ("<ol start=3 type=a><li><p>x<li value=9>y<ul><li>z</ul></ol>", "c. x\n\ni. y\n\n- z"),
        ("<del>$999<sup>99</sup></del> H<sub>2</sub>O 10<sup>n+1</sup>", "~~$999^99~~ H2O 10^(n+1)"),
        ("<pre>a\n  b</pre>", "a\n  b"),
        ('<p>See <a href="https://a.example/">this</a> now', "See this now <https://a.example/>"),
        ('<p><span style="display: none">007</span>7 <input type=checkbox checked>', "7 ☒"),
        ("<p>a</p></body></html><p>b", "a\n\nb"),
        ("<font>" * 1500 + "deep", "deep"),
        ('<html><head><script src="a.js"/><title/></head><body><p>xhtml</p></body></html>', "xhtml"),
        ("<table><tr><td><h1>News</h1><p>a<td>b<tr><td>c<td>d</table>", "# News\n\na\n\nb\n\nc | d"),
    ],
)
def test_markup(source, expected):
    assert saved(source).text == expected


def test_a_page_that_nests_too_deeply_says_so():
    assert saved("a" + "<font>" * 3000 + "b").remarks == [Remark("html.cut_short")]


def test_merged_cells_and_a_caption():
    head = "<caption>Stock</caption><tr><th rowspan=2>Depot<th colspan=999999>2026<tr><th>in<th>out"
    caption, table = saved(f"<table>{head}<tr><td rowspan=99999>North<td>1<td><tr><td><td>2</table>").blocks
    assert caption.text == "Stock"
    assert table.rows == [["Depot", "2026", "2026"], ["Depot", "in", "out"], ["North", "1", ""], ["North", "", "2"]]
    assert table.header_rows == 2


def test_a_table_inside_a_layout_is_kept():
    assert saved(f"<table><tr><td>Menu<td>{FARES}<tr><td>Foot</table>").blocks[1].rows[2] == ["Island", "", "219"]


def test_a_small_page_with_a_vast_table_is_refused():
    with pytest.raises(Unreadable, match="cells"):
        saved("<table><tr>" + "<td>a" * 2000 + "<tr>" * 2000)


@pytest.mark.parametrize("prose", ["", PROSE])
def test_a_fetched_page_keeps_its_table_and_not_its_menu(prose):
    text = fetched(f"<nav><a href=/>Home</a></nav><article>{prose}</article><div><h2>Fares</h2>{FARES}</div>").text
    assert text.endswith(
        "## Fares\n\n| Route | Adult | Child |\n|---|---|---|\n| Harbour | 412 |  |\n| Island |  | 219 |"
    )
    assert "Home" not in text


def test_a_fetched_page_keeps_only_its_main_text():
    text = fetched(f"<body><article>{PROSE}</article><footer><p>All rights are reserved by us.</p></footer>").text
    assert text.count("depot") == 9
    assert "rights" not in text


def test_japanese_mail():
    word = b"=?ISO-2022-JP?B?" + base64.b64encode(CIRCLED_PLUM) + b"?="
    head = b"Subject: Re: %s\r\n %s\r\nFrom: %s <a@example.com>\r\nReceived: x\r\n" % (word, word, CIRCLED_PLUM)
    text = saved(head + b"Content-Type: text/plain; charset=ISO-2022-JP\r\n\r\n" + CIRCLED_PLUM, "a.eml").text
    assert text == "# Re: ①梅①梅\n\nFrom: ①梅 <a@example.com>\n\n①梅"


def test_mail_is_read_once_with_what_it_forwards_and_its_attachments_named():
    mail, forwarded = EmailMessage(), EmailMessage()
    mail.set_content("Island 219")
    mail.add_alternative(FARES, subtype="html")
    mail.add_attachment(b"%PDF", "application", "pdf", filename="請求書.pdf")
    forwarded.set_content("梅は412箱です。", cte="base64")
    mail.add_attachment(forwarded)
    document = saved(mail.as_bytes(), "a.eml")
    assert document.text.endswith("| Island |  | 219 |\n\n梅は412箱です。")
    assert document.text.count("219") == 1
    assert document.remarks == [Remark("html.attachments", "請求書.pdf")]


def test_a_page_saved_as_one_file():
    archive = EmailMessage()
    archive.set_content("<p>梅", subtype="html", cte="quoted-printable")
    archive.add_related("p {}", subtype="css", headers=["Content-Location: a.css"])
    document = saved(archive.as_bytes(), "a.mht")
    assert document.text == "梅"
    assert document.remarks == []


@pytest.mark.parametrize(("source", "expected"), [("", ""), ("<!-- cut", ""), ("<p>a<b hidden>b</b>&#11;c", "a\vc")])
def test_an_odd_page_is_read(source, expected):
    assert fetched(source).text == expected
