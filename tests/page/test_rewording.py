"""The page's wording of the program's messages, and that its catalogue stays true to them."""

import ast
import re
import time
import tomllib
from functools import cache

import pytest

from agent.config.loading import load_settings
from agent.config.prompts import Prompts
from agent.server.page.rewording import PLACEHOLDER, best_reading, catalogue, reworded
from tests.support import ROOT

VALUE = "§"
# All under agent/ and tools/ can reach the page, but for these.
OUT_OF_REACH = re.compile(
    r"agent/(cli|batch|api|reports|evidence|compat|testing|__)|agent/server/(?!page/uploads)"  # other commands'
    r"|agent/(recording/(?!traces)|store/(transfer|vendors|app_exports)|memory/drawing|loop/lone_tool_call)"
    r"|agent/config/fields"  # --help
    r"|agent/toolbox/(define|community|missing_import)"  # for a tool's author, who has a terminal
    r"|agent/documents/(download|route)|agent/store/facts|tools/(_template|calculator)"  # only the model is told
)
# How those messages begin that need no entry, in modules whose others do.
NEEDLESS = (
    *("Can't write §: its folder", "§ is a folder. Attach", "You have no session", "No command has left"),  # commands'
    *("§ §. `agent runs list`", "The words hold a byte", "A model call of run", "§ has several tools"),
    *("The session § already exists. Choose another --name", "Run § has taken its"),
    *(
        "Interrupted.",
        "It waits for approval",
        "a PDF with no page",
        "oneDNN can't",
    ),  # the page has its own, or goes on
    *("module § has no", "A middleware", "Each row needs", "Give the method", "§: a tool takes"),  # for a programmer
    *("context() works", "§. It was looked for", "A tool's description"),
)
REMARKS = ("pdf", "office", "workbook", "html", "attachments")  # prompt files, all of which the person is shown
_TELLING = re.compile(r"Error$|^(Unreadable|TooLong|LimitReached|Fault|Notice|Progress|warn|warn_once)$")
_SENTENCE = re.compile(r"(?s)[^\n]*[a-z] [a-z].*\.")


def texts_in(node, is_told=False):
    """Each string, with VALUE for its values, and whether it is raised or told, or else reads as a sentence."""
    if isinstance(node, ast.JoinedStr | ast.Constant):
        parts = getattr(node, "values", [node])
        text = "".join(str(part.value) if isinstance(part, ast.Constant) else VALUE for part in parts)
        yield text, bool(re.search(r"[a-z] | [a-z]", text) and (is_told or _SENTENCE.fullmatch(text)))
    elif not (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)):  # a docstring
        if isinstance(node, ast.Call):
            is_told = bool(_TELLING.search(ast.unparse(node.func).rpartition(".")[2]))
        for child in ast.iter_child_nodes(node):
            yield from texts_in(child, is_told)


@cache
def texts_of_the_code():
    files = sorted(file for folder in ("agent", "tools") for file in (ROOT / folder).rglob("*.py"))
    trees = {file.relative_to(ROOT).as_posix(): ast.parse(file.read_text("utf-8")) for file in files}
    return [(name, text, is_a_message) for name, tree in trees.items() for text, is_a_message in texts_in(tree)]


def remarks():
    """Those of prompts/, filled in each way that changes their words."""
    names = ["files.likewise", "evidence.not_found", "limit.findings"]
    for file in (ROOT / "prompts").glob("*.toml"):
        parts = re.split(r"\n\n(?=#|only_select)", file.read_text("utf-8"))
        shown = parts if file.stem in REMARKS else [part for part in parts if "person is shown these too" in part]
        names += [f"{file.stem}.{entry}" for part in shown for entry in tomllib.loads(part)]
    values = dict.fromkeys(["table", "column", "text", "shown", "total", "count", "files", "megabytes", "cause"], VALUE)
    prompts = Prompts(load_settings({}))
    few = {"details": [""], "names": [VALUE], "observations": []}
    many = {"details": [VALUE] * 40, "names": [VALUE] * 9, "observations": [VALUE]}
    short, long = ([prompts.render(name, **values, **way).partition("\n")[0] for name in names] for way in (few, many))
    return [*(text for text in short if not re.search(r": \.|:$", text)), *long]  # some always have details


def has_an_entry(message):
    """All its words are recognised, or else each sentence is in an entry: the code puts some together from parts."""
    if best_reading(message.strip(), "ja").letters >= sum(map(str.isalpha, message)):
        return True
    sentences = re.split(rf"\.[ {VALUE}]|(?<={VALUE}): ?(?=it is)|{VALUE} is(?= {VALUE})|^--[a-z-]+: ", message)
    patterns = (".+".join(map(re.escape, each.strip(f" .{VALUE}").split(VALUE))) for each in sentences)
    return all(any(re.search(pattern, key) for key in catalogue("ja")) for pattern in patterns)


def test_every_message_that_can_reach_the_page_has_a_japanese_entry():
    reaching = [
        text for name, text, is_a_message in texts_of_the_code() if is_a_message and not OUT_OF_REACH.match(name)
    ]
    assert [start for start in NEEDLESS if not any(text.startswith(start) for text in reaching)] == []
    shown = [text for text in [*reaching, *remarks()] if not text.startswith(NEEDLESS)]
    assert len(shown) > 300
    assert [text for text in dict.fromkeys(shown) if not has_an_entry(text)] == []


@pytest.mark.parametrize("language", ["en", "ja"])
def test_every_entry_is_of_words_that_the_program_still_says(language):
    texts = [*(text for _, text, _ in texts_of_the_code()), *remarks()]
    said, parts = "\n".join(texts), {part for text in texts for part in text.split(VALUE) if len(part) > 2}

    def is_said(words):
        """As they stand, or with one of the program's strings put in another."""
        around = (words.split(part) for part in parts if part in words)
        return words.strip(" .") in said or any(all(each.strip(" .") in said for each in rest) for rest in around)

    pieces = [piece for key in catalogue(language) for piece in re.split(r"\{[a-z_]+\}|\. ", key)]
    assert [piece for piece in pieces if not is_said(piece)] == []


@pytest.mark.parametrize("language", ["en", "ja"])
def test_every_entry_keeps_its_values_and_is_the_one_that_fits_its_message(language):
    inner = "Check the server, then run `agent resume`"
    for key, wording in catalogue(language).items():
        assert set(PLACEHOLDER.findall(key)) - {"_"} == set(PLACEHOLDER.findall(wording)), key
        message, expected = (
            PLACEHOLDER.sub(lambda name: f"<{name[1]}>", text.replace("{cause}", cause))
            for text, cause in [(key, inner), (wording, reworded(inner, language))]
        )
        assert reworded(message, language) == expected


def test_a_remedy_for_a_terminal_is_another_in_both_languages():
    for key, wording in catalogue("ja").items():
        if "`agent resume" in key or ("--" in key and "「agent web」" in wording):
            assert re.search("Resume|“agent web”", reworded(PLACEHOLDER.sub(VALUE, key), "en")), key


@pytest.mark.parametrize(
    ("message", "japanese"),
    [
        (
            "http://x/v1 answered 503: Busy. Try later; thanks. Gave up after 5 tries. "
            "Check the server, then run `agent resume`.",
            "http://x/v1 がエラー 503 を返しました（Busy. Try later; thanks）。5 回試しましたが、成功しませんでした。"
            "サーバーの状態を確認してから、「再開」を押してください。",
        ),
        (
            "Reached --max-steps 2. `agent resume 1a --max-steps 4` goes on. The answer is a best effort.",
            "ステップ数の上限（2）に達しました。「再開」を押すと、上限を 2 倍にして続けます。"
            "回答は、ここまでに分かった範囲のものです。",
        ),
        (
            "No. 1: {name}.csv: It is given as text only, and can't be queried: b.csv holds no table.",
            "No. 1: {name}.csv: 文章としてだけ読み取りました。表としては検索できません。b.csv には表がありません。",
        ),
        (
            "--docs skipped: Doe, J.pdf, a damaged PDF file; b.doc, in Office's old format; save it as .docx.",
            "読み込めなかった文書があります。Doe, J.pdf: PDF ファイルが壊れています。"
            "b.doc: Office の古い形式です。.docx 形式で保存し直してください。",
        ),
        (
            "--data skipped a file: this is it.xlsx is over 100 MB.",
            "表として読み込めなかったファイルがあります。this is it.xlsx: 100 MB を超えています。",
        ),
        ("Tea is ready. Out of memory. Sorry: no more.", "Tea is ready. メモリが足りません。Sorry: no more."),
        ("Note: tea is ready, at last.", "Note: tea is ready, at last."),
    ],
)
def test_messages_are_recognised_however_they_were_put_together(message, japanese):
    assert reworded(message, "ja") == japanese


def test_the_longest_list_of_skipped_files_is_reworded_to_its_end():
    skipped = "; ".join(f"{n}.pdf, a PDF that needs a password; save a copy without one" for n in range(20))
    assert reworded(f"--docs skipped: {skipped}.", "ja").count(".pdf: パスワード付きの PDF です。") == 20


@pytest.mark.parametrize("times", [300, 100_000])
def test_text_that_can_be_read_in_countless_ways_is_soon_given_up(times):
    message, started = "".join(f"{n}: a is b, c; d. " for n in range(times)), time.process_time()
    assert reworded(message, "ja") == message
    assert time.process_time() - started < 5
