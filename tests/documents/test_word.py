import io
import zipfile
from pathlib import Path

import pytest

from agent.core.errors import Unreadable
from agent.documents.convert import read_document
from agent.documents.document import Remark
from agent.documents.readers.numerals import numeral
from agent.documents.readers.package import opened_zip
from tests.documents.office_files import STRICT, USUAL, word_file

FILES = Path(__file__).parent / "files"


def read(body, *address, **parts):
    return read_document(word_file(body, *address, **parts), "a.docx")


def run(text, look=""):
    return f"<w:r><w:rPr>{look}</w:rPr><w:t>{text}</w:t></w:r>"


def paragraph(content, settings=""):
    return f"<w:p><w:pPr>{settings}</w:pPr>{content if '<' in content else run(content)}</w:p>"


def item(text, depth=0, key=1, more=""):
    return paragraph(text, f'<w:numPr><w:ilvl w:val="{depth}"/><w:numId w:val="{key}"/></w:numPr>{more}')


def field(code, shown=None, data=""):
    step = '<w:r><w:fldChar w:fldCharType="{}">{}</w:fldChar></w:r>'.format
    code = code if "<" in code else f"<w:r><w:instrText>{code}</w:instrText></w:r>"
    return step("begin", data) + code + (step("separate", "") + run(shown) if shown else "") + step("end", "")


def cell(text, settings=""):
    return f"<w:tc><w:tcPr>{settings}</w:tcPr>{text if '<' in text else paragraph(text)}</w:tc>"


def table(*rows):
    return "<w:tbl>" + "".join(f"<w:tr>{row}</w:tr>" for row in rows) + "</w:tbl>"


LEVEL = '<w:lvl w:ilvl="{}"><w:start w:val="1"/><w:numFmt w:val="{}"/><w:lvlText w:val="{}"/></w:lvl>'.format
NUMBERING = f"""<w:abstractNum w:abstractNumId="0">{LEVEL(0, "japaneseCounting", "第%1条")}
{LEVEL(1, "aiueoFullWidth", "(%2)")}{LEVEL(2, "decimal", "%1-%3")}</w:abstractNum>
<w:num w:numId="1"><w:abstractNumId w:val="0"/></w:num><w:num w:numId="2"><w:abstractNumId w:val="0"/>
<w:lvlOverride w:ilvl="0"><w:startOverride w:val="20"/></w:lvlOverride></w:num>"""
RAISED = '<w:vertAlign w:val="superscript"/>'
BOX = f"<w:txbxContent>{paragraph('boxed')}</w:txbxContent>"


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("rules", "第2条 利用料"),
        ("stock", "| North | pears | 385 |"),
        ("due", "Due on 31 March 2027"),
        ("contract", "[header] Contract no. KX-4127"),
        ("contract", "[footer] Valid until 31 March 2027"),
        ("review", "[comment] A: Ask for 900."),
        ("limit", "10^5 cells"),
    ],
)
def test_samples(name, expected):
    assert expected in read_document((FILES / f"{name}.docx").read_bytes(), "a.docx").text


@pytest.mark.parametrize("address", [USUAL, STRICT])
def test_clauses_are_counted_as_word_counts_them(address):
    deleted = item("<w:del><w:r><w:delText>x</w:delText></w:r></w:del>", more="<w:rPr><w:del/></w:rPr>")
    body = item("a") + item("b", 1) + item("c", 1) + deleted + item("d") + item("e", 1) + item("f", 2)
    lines = read(body + item("g", key=0) + item("h", key=2) + item("i", key=2), address, numbering=NUMBERING).text
    assert lines.split("\n\n") == [
        *("第一条 a", "(ア) b", "(イ) c", "第二条 d", "(ア) e", "二-1 f", "g", "第二十条 h", "第二十一条 i")
    ]


def test_a_style_of_any_name_passes_on_its_number_and_its_outline_level():
    styles = '<w:style w:styleId="条"><w:pPr><w:numPr><w:numId w:val="1"/></w:numPr><w:outlineLvl w:val="1"/></w:pPr>'
    styles += '</w:style><w:style w:styleId="a3"><w:basedOn w:val="条"/></w:style>'
    body = paragraph("目的", '<w:pStyle w:val="a3"/>')
    assert read(body, styles=styles, numbering=NUMBERING).text == "## 第一条 目的"


@pytest.mark.parametrize(
    ("number", "form", "expected"),
    [
        (14, "upperRoman", "XIV"),
        (28, "lowerLetter", "bb"),
        (112, "japaneseCounting", "百十二"),
        (10, "ideographDigital", "一〇"),
        (12, "decimalFullWidth", "１２"),
        (3, "irohaFullWidth", "ハ"),
        (20, "decimalEnclosedCircle", "⑳"),
        (21, "decimalEnclosedCircle", "21"),
        (7, "decimalZero", "07"),
        (2**31, "lowerRoman", "2147483648"),
    ],
)
def test_numerals(number, form, expected):
    assert numeral(number, form) == expected


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (run("10") + run("1", RAISED) + run("2", RAISED), "10^12"),
        (run("9", "<w:strike/>") + run("8", '<w:strike w:val="0"/>'), "~~9~~8"),
        (run("5 ") + '<w:r><w:sym w:font="Symbol" w:char="F06D"/></w:r>' + run("g"), "5 μg"),
        (field("DATE", "1 May"), "1 May"),
        (field(field("REF a", "inner"), "outer"), "outer"),
        (field(r"EQ \* jc2 \o\ad(\s\up 9(やまだ),山田)"), "山田"),
        (f"<w:r><w:ruby><w:rt>{run('やま')}</w:rt><w:rubyBase>{run('山')}</w:rubyBase></w:ruby></w:r>", "山"),
        (field("FORMCHECKBOX", data="<w:ffData><w:checkBox><w:checked/></w:checkBox></w:ffData>"), "☒"),
        (f"<w:sdt><w:sdtPr/><w:sdtContent>{run('chosen')}</w:sdtContent></w:sdt>", "chosen"),
        (
            f"<w:r><mc:AlternateContent><mc:Choice>{BOX}</mc:Choice><mc:Fallback>{BOX}</mc:Fallback>"
            "</mc:AlternateContent></w:r>",
            "boxed",
        ),
        (
            "<m:oMath><m:f><m:num><m:r><m:t>a+1</m:t></m:r></m:num><m:den><m:r><m:t>2</m:t></m:r></m:den></m:f>"
            "</m:oMath>",
            "((a+1)/2)",
        ),
    ],
)
def test_what_a_paragraph_holds(content, expected):
    assert read(paragraph(content)).text == expected


@pytest.mark.parametrize(
    ("content", "entry"),
    [
        (f"<w:moveFrom>{run('old')}</w:moveFrom><w:ins>{run('new')}</w:ins>", "office.tracked"),
        (run("secret", "<w:vanish/>") + run("new"), "office.hidden_text"),
    ],
)
def test_what_is_left_out_is_said(content, entry):
    document = read(paragraph(content))
    assert document.text == "new"
    assert document.remarks == [Remark(entry)]


def test_notes_follow_their_paragraph():
    marks = '<w:r><w:footnoteReference w:id="7"/><w:endnoteReference w:id="7"/></w:r>'
    notes = {f"{kind}s": f'<w:{kind} w:id="7">{paragraph(kind)}</w:{kind}>' for kind in ("footnote", "endnote")}
    text = read(paragraph(run("950") + marks) + paragraph("Next"), **notes).text
    assert text == "950[^1][^i]\n\n[footnote] [^1] footnote\n\n[footnote] [^i] endnote\n\nNext"


def test_merged_skipped_and_nested_cells():
    head = cell("Depot", '<w:vMerge w:val="restart"/>') + cell("2026", '<w:gridSpan w:val="2"/>')
    inner = table(cell("a") + cell("1"), cell("b") + cell("2"))
    late = '<w:trPr><w:gridBefore w:val="2"/></w:trPr>' + cell(inner)
    (found,) = read(table(head, cell("", "<w:vMerge/>") + cell("in") + cell("out"), late)).blocks
    assert found.rows == [["Depot", "2026", "2026"], ["Depot", "in", "out"], ["", "", "a / 1; b / 2"]]
    assert found.header_rows == 2


def test_a_huge_span_costs_nothing():
    (found,) = read(table(cell("a") + cell("b", '<w:gridSpan w:val="2000000000"/>'))).blocks
    assert found.rows == [["a", "b"]]


@pytest.mark.parametrize(("paragraphs", "size"), [(3_000_000, "17 MB"), (500_000, "3 MB")])
def test_a_file_that_unpacks_hugely_is_refused_by_its_size(paragraphs, size):
    with pytest.raises(Unreadable, match=f"unpacked: {size}"):
        read("<w:p/>" * paragraphs)


def test_a_blank_bitmap_does_not_count_as_unpacked():
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as package:
        package.writestr("image.bmp", b"BM" + bytes(20_000_000))
    assert opened_zip(file.getvalue()).namelist() == ["image.bmp"]


def test_a_long_document_is_not_held_whole(monkeypatch):
    monkeypatch.setattr("agent.documents.readers.office.parts._MOST_NODES", 10_000)
    assert len(read(table(*[cell("a") + cell("b")] * 2000)).blocks[0].rows) == 2000
    with pytest.raises(Unreadable, match="too large"):
        read(paragraph(run("a") * 10_000))


def test_an_entity_is_not_expanded():
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as package:
        package.writestr("word/document.xml", '<!DOCTYPE d [<!ENTITY e "x">]><d><p><r><t>&e;</t></r></p></d>')
    with pytest.raises(Unreadable, match="entities"):
        read_document(file.getvalue(), "a.docx")


def test_a_password_is_named():
    with pytest.raises(Unreadable, match="password"):
        read_document(b"\xd0\xcf\x11\xe0" + bytes(600) + "EncryptedPackage".encode("utf-16-le"), "a.docx")


@pytest.mark.parametrize(
    ("look", "expected"), [('<w:position w:val="8"/><w:sz w:val="19"/>', "10^3"), ('<w:position w:val="2"/>', "103")]
)
def test_small_raised_letters_are_a_superscript(look, expected):
    assert read(paragraph(run("10") + run("3", look))).text == expected


@pytest.mark.parametrize("suffix", ["docm", "dotx"])
def test_a_template_or_a_file_with_macros_is_read(suffix):
    assert read_document(word_file(paragraph("Plums")), f"a.{suffix}").text == "Plums"


def test_rich_text_format_is_refused_and_not_read_as_its_codes():
    with pytest.raises(Unreadable, match=r"save it as \.docx"):
        read_document(rb"{\rtf1 \u26757?}", "a.doc.txt")
