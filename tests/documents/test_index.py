"""The index of --docs: what it finds, and how it lasts."""

import json
import os
import shutil
import stat
import subprocess
import sys
import time
import unicodedata
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from agent import Agent
from agent.documents.index import folders, workers
from agent.testing import ScriptedModel, call
from benchmarks.samples import pdf
from tests.documents.office_files import word_file
from tests.support import write


def look_up(query, tool="docs", docs=("papers",), files=(), **options):
    arguments = query if isinstance(query, dict) else {"query": query}
    with Agent(
        ScriptedModel([call(tool, **arguments), "Done."]), docs=list(docs), home=os.environ["AGENT_HOME"], **options
    ) as agent:
        return agent.ask("Look it up", files=files).steps[0].observation


def first(query, **options):
    return look_up(query, **options).partition("\n[2]")[0]


def papers(files):
    for name, text in files.items():
        write(f"papers/{name}", text)


@pytest.fixture
def reads(monkeypatch):
    """The names of the files that are read."""
    names, read = [], workers.Worker.read
    monkeypatch.setattr(
        workers.Worker, "read", lambda self, path, codec: names.append(path.name) or read(self, path, codec)
    )
    return names


def test_only_what_changed_is_read_again(reads):
    papers({"a.txt": "Plums cost 950.", "b.txt": "Figs cost 410."})
    look_up("plums")
    papers({"b.txt": "Figs cost 420.", "c.txt": "Pears cost 300."})
    reads.clear()
    assert "420" in look_up("figs")
    assert sorted(reads) == ["b.txt", "c.txt"]


def test_scripted_models_share_an_index(reads):
    papers({"a.txt": "Plums."})
    for _ in range(2):
        with Agent(ScriptedModel([call("docs", query="plums"), "Done."]), docs=["papers"]) as agent:
            agent.ask("Plums?")
    assert reads == ["a.txt"]


def test_an_edit_that_keeps_the_size_and_the_time_is_seen():
    file = write("papers/a.txt", "Plums cost 950.")
    before = file.stat()
    look_up("plums")
    file.write_text("Plums cost 960.")
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert "960" in look_up("plums")


def test_a_deleted_file_is_gone_from_the_results_and_from_the_disk(home):
    papers({"a.txt": "Plums cost 950.", "b.txt": "The Word Is Swordfish."})
    look_up("swordfish")
    Path("papers/b.txt").unlink()
    assert look_up("swordfish").startswith("No results")
    assert all(b"The Word Is" not in file.read_bytes() for file in (home / "cache/indexes").iterdir())


def test_a_file_that_becomes_a_link_to_outside_is_not_served_from_the_index():
    papers({"a.txt": "Plums.", "b.txt": "Figs cost 410."})
    look_up("figs")
    Path("papers/b.txt").rename("b.txt")
    Path("papers/b.txt").symlink_to(Path("b.txt").absolute())
    assert "410" not in look_up("figs")


def test_reading_one_file_indexes_no_other(reads):
    papers({"a.txt": "Plums.", "b.txt": "Figs."})
    look_up({"path": "a.txt"}, tool="read_file")
    assert reads == ["a.txt"]


def test_another_encoding_reads_text_again_but_no_pdf(reads):
    papers({"a.txt": "梅は412箱".encode("cp932"), "b.pdf": pdf(["Figs."])})
    look_up("梅")
    reads.clear()
    assert "412箱" in look_up("梅", encoding="shift_jis")
    assert reads == ["a.txt"]


def test_indexing_is_off_the_tools_clock(monkeypatch):
    papers({"a.txt": "Plums cost 950."})
    read = workers.Worker.read
    monkeypatch.setattr(workers.Worker, "read", lambda *given: time.sleep(2.2) or read(*given))
    assert "950" in look_up("plums", tool_timeout=2)


def test_a_file_that_crashes_its_reader_is_named_and_skipped(monkeypatch):
    papers({"bad.txt": "Plums, and a long tail." * 500, "good.txt": "Plums cost 950."})
    read = workers.Worker.read

    def crashing(worker, path, codec):
        if path.name == "bad.txt":
            worker._start().kill()
        return read(worker, path, codec)

    monkeypatch.setattr(workers.Worker, "read", crashing)
    found = look_up("plums")
    assert "950" in found
    assert "bad.txt, a file on which its reader crashed" in found


def test_a_kill_keeps_the_files_that_were_done(cli):
    papers({f"{n}.txt": f"Crate {n} holds plums. " * 50 for n in range(5)})
    killed_at_the_fourth = """
import os, sys
from agent.cli.main import run
from agent.documents.index.workers import Worker
read, done = Worker.read, []
Worker.read = lambda *given: done.append(1) or (os._exit(9) if done[3:] else read(*given))
run(["index", "papers"])"""
    assert subprocess.run([sys.executable, "-c", killed_at_the_fourth]).returncode == 9
    assert cli("index", "papers", "--json").json["read"] == 2


def test_those_who_share_an_index_read_each_file_once(reads):
    papers({f"{n}.txt": f"Crate {n} holds plums." for n in range(8)})
    with ThreadPoolExecutor() as threads:
        found = list(threads.map(look_up, ["crate 7"] * 3))
    assert all("7.txt" in each for each in found)
    assert len(reads) == 8


def test_a_damaged_index_is_made_anew(home):
    papers({"a.txt": "Plums cost 950."})
    look_up("plums")
    (file,) = (home / "cache/indexes").glob("*.db")
    file.write_bytes(b"noise" * 1000)
    assert "950" in look_up("plums")


def test_other_readers_get_an_index_of_their_own_in_place_of_the_old(home, monkeypatch, reads):
    papers({"a.txt": "Plums."})
    look_up("plums")
    monkeypatch.setattr(folders, "_readers_version", lambda: "newer")
    look_up("plums")
    assert reads == ["a.txt", "a.txt"]
    assert len(list((home / "cache/indexes").glob("*.db"))) == 1


def test_an_index_is_the_owners_alone(home):
    papers({"a.txt": "Plums."})
    look_up("plums")
    assert {stat.S_IMODE(file.stat().st_mode) for file in (home / "cache/indexes").iterdir()} == {0o600}


def test_an_index_inside_its_folder_does_not_index_itself(cli, monkeypatch):
    papers({"a.txt": "Plums."})
    monkeypatch.setenv("AGENT_HOME", str(Path("papers/home").absolute()))
    cli("index", "papers")
    assert cli("index", "papers", "--json").json["read"] == 0


def test_the_command_builds_lists_and_removes(cli):
    papers({"a.txt": "Plums.", "bad.pdf": "not a PDF"})
    built = cli("index", "papers")
    assert "files 1, passages 1, read now 2, skipped 1" in built.out
    assert "Skipped bad.pdf" in built.err
    assert cli("index", "--json").json["path"] == str(Path("papers").resolve())
    cli("index", "--remove", "papers")
    assert cli("index", "--list").out == ""
    assert "has no index" in cli("index", "--remove", "papers").err
    assert "doesn't exist" in cli("index", "nowhere").err


def test_the_index_of_a_folder_that_is_gone_goes_when_another_is_made(cli):
    write("old/a.txt", "Plums.")
    papers({"a.txt": "Figs."})
    cli("index", "old")
    shutil.rmtree("old")
    cli("index", "papers")
    assert [Path(json.loads(line)["path"]).name for line in cli("index", "--json").out.splitlines()] == ["papers"]


@pytest.mark.parametrize(
    ("name", "head", "row"),
    [("stock.md", "| Depot | Spoiled |\n|---|---|\n", "| {} | {} |\n"), ("stock.csv", "Depot,Spoiled\n", "{},{}\n")],
)
def test_a_row_comes_with_its_header_and_its_line(name, head, row):
    text = head + "".join(row.format(f"Depot {n}", n) for n in range(300)) + row.format("Quayside", 37)
    papers({name: text})
    found = first("Quayside")
    assert "| Depot | Spoiled |" in found
    assert "| Quayside | 37 |" in found
    line = int(found.partition("line ")[2].partition(":")[0])
    assert text.split("\n")[line - 1] == row.format(*found.split("\n")[1].strip(" |").split(" | ")).strip()


def test_a_passage_is_found_by_its_headings_and_carries_them():
    papers({"a.md": "# Prices\n## Plums\nA crate is 950.\n## Figs\nA crate is 410.\n"})
    assert first("crate of figs") == "[1] a.md, line 5, Prices > Figs: A crate is 410."


@pytest.mark.parametrize("path", ["{}/prices.md", "prices_{}.md", "{}2026.md"])
def test_a_path_tells_files_apart(path):
    papers({path.format(fruit): f"A crate is {n}." for n, fruit in enumerate(["apples", "figs", "quinces"], 910)})
    assert "912" in first("a crate of quinces")


def test_a_name_that_runs_words_together_is_found_by_them():
    papers({"NORTHDEPOT.txt": "A crate is 950.", "EASTDEPOT.txt": "A crate is 410."})
    assert "950" in first("crate at North Depot")


def test_a_name_alone_does_not_displace_a_real_match():
    papers({"deposit.md": "Nothing is here yet.", "terms.md": "The deposit for a crate is 300."})
    assert "300" in first("deposit for a crate")


def test_copies_take_one_place_and_are_named():
    papers({f"backup{n}/terms.md": "The deposit is 300." for n in range(3)} | {"new.md": "The deposit is now 450."})
    found = look_up("deposit")
    assert found.count("is 300") == 1
    assert "backup0/terms.md, line 1 (also in backup1/terms.md, backup2/terms.md)" in found


@pytest.mark.parametrize("form", ["NFC", "NFD", "NFKC"])
@pytest.mark.parametrize(
    ("text", "query"),
    [
        ("だんごは412円です。", "だんご"),
        ("ﾀﾞﾝｺﾞは412円", "ダンゴ"),
        ("内部仓库有412箱", "仓库"),
        ("내 차는 412번이다", "차"),
    ],
)
def test_any_script_in_any_unicode_form(text, query, form):
    write("a.txt", unicodedata.normalize(form, text))
    papers({"b.txt": "Another text."})
    assert "412" in first(query, files=["a.txt"])


def test_every_line_is_listed_in_any_unicode_form():
    papers({"a.md": unicodedata.normalize("NFD", "だんごは412円"), "b.md": "だんごは950円"})
    assert len(look_up({"containing": "だんご"}, tool="list_files").splitlines()) == 2


@pytest.mark.parametrize("path", ["south", "papers/south/", "south/a.txt"])
def test_a_search_keeps_to_a_path(path):
    papers({"north/a.txt": "Plums are 950.", "south/a.txt": "Our plums are 410."})
    look_up("plums")
    assert look_up({"query": "plums", "path": path}) == "[1] south/a.txt, line 1: Our plums are 410."


def test_pages_of_results_leave_nothing_out():
    papers({f"{n}.txt": f"Plums, lot {n}." for n in range(7)})
    pages = look_up("plums") + look_up({"query": "plums", "start": 6})
    assert [pages.count(f"lot {n}.") for n in range(7)] == [1] * 7


def test_several_folders_and_attachments_are_ranked_together():
    write("north/a.txt", "Plums are sold.")
    write("south/a.txt", "Ripe plums are sold by the crate.")
    write("note.txt", "Plums by the crate.")
    found = look_up("ripe plums crate", docs=["north", "south"], files=["note.txt"])
    assert [line.split()[1] for line in found.splitlines()] == ["south/a.txt,", "note.txt,", "a.txt,"]


def test_the_syntax_of_fts_in_a_query_is_only_text():
    papers({"a.txt": "Plums are near."})
    assert "Plums" in look_up('"plums* OR NEAR( -{text}: ^')


def test_embeddings_find_by_meaning_and_are_made_once(monkeypatch):
    embedded = []

    class Embedder:
        def embed(self, texts, is_query):
            embedded.extend([] if is_query else texts)
            return np.array([[1, 0] if "car" in text or "vehicle" in text else [0, 1] for text in texts], np.float32)

    monkeypatch.setattr("agent.models.provider.load_embedder", lambda *given: Embedder())
    papers({"a.txt": "Plums are 950.", "b.txt": "The car is blue."})
    assert look_up("vehicle").startswith("No results")
    assert "blue" in first("vehicle", embeddings="hf:any")
    assert "950" in first("plums", embeddings="hf:any")
    assert len(embedded) == 2


def test_json_is_found_by_the_letters_that_it_escapes():
    papers({"shops.json": json.dumps({"town": "京都", "path": "C:\\u6771", "mark": "\u2028"})})
    assert r'{"town": "京都", "path": "C:\\u6771", "mark": "\u2028"}' in first("京都")


def test_a_common_remark_is_told_once_and_hides_no_other():
    picture = "<w:p><w:r><w:t>plums</w:t><w:pict><w:imagedata/></w:pict></w:r></w:p>"
    tracked = "<w:p><w:ins><w:r><w:t>plums</w:t></w:r></w:ins></w:p>"
    papers({**{f"{n}.docx": word_file(picture) for n in range(8)}, "z.docx": word_file(tracked)})
    listing = look_up({"containing": "plums"}, "list_files")
    assert listing.count("pictures weren't read") == 2
    assert "and 3 more" in listing
    assert "z.docx: It has tracked changes" in listing


def test_a_folder_is_searched_though_its_index_cannot_be_saved():
    papers({"a.txt": "plums keep a week"})
    write(f"{os.environ['AGENT_HOME']}/cache/indexes", "a file in the folder's place")
    assert "plums keep a week" in look_up("plums")
