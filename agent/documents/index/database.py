"""An index: one SQLite file, searched with FTS5."""

import hashlib
import json
import os
import sqlite3
import threading
import zlib
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import astuple, dataclass
from pathlib import Path, PurePosixPath
from typing import Any

from agent.documents.document import Place, Remark
from agent.documents.index.entries import Entry, words_of
from agent.documents.index.passages import Passage
from agent.text.ranking import fold

_BUSY_SECONDS = 600
_MOST_COPIES = 10
_ROWS_A_FILE = 2**24  # a passage's id holds its file's, so that FTS5 can search one file as a range
# The words are ours, since SQLite's tokenizers don't part Japanese. `ascii` takes them as they are.
_SCHEMA = """
    PRAGMA journal_mode = WAL;
    BEGIN;
    CREATE TABLE root (path BLOB);
    CREATE TABLE files (
        id INTEGER PRIMARY KEY AUTOINCREMENT, name BLOB UNIQUE, version TEXT, encoding TEXT, problem TEXT, remarks TEXT,
        passages INTEGER, words INTEGER);
    CREATE TABLE texts (id INTEGER PRIMARY KEY, text BLOB);
    CREATE TABLE passages (id INTEGER PRIMARY KEY, digest BLOB, place TEXT, headings TEXT, text TEXT);
    CREATE TABLE vectors (id INTEGER, model TEXT, vector BLOB, PRIMARY KEY (id, model));
    CREATE VIRTUAL TABLE names USING fts5(words, tokenize = 'ascii');
    CREATE VIRTUAL TABLE words USING fts5(headings, text, tokenize = 'ascii');
    CREATE VIRTUAL TABLE vocabulary USING fts5vocab(words, row);
    COMMIT;
"""


@dataclass(frozen=True, slots=True)
class Indexed:
    """A file, as it was when it was read."""

    id: int
    name: str
    version: str
    encoding: str | None  # None if it is read alike in any
    problem: str | None
    remarks: Sequence[Remark]
    passages: int
    words: int


@dataclass(frozen=True, slots=True)
class Match:
    file: int
    digest: bytes  # the same for copies
    passage: Passage
    words: str


class Index:
    def __init__(self, path: Path | None) -> None:
        """With no path, it is kept in memory."""
        self.path, self._lock = path, threading.RLock()
        self._connection = sqlite3.connect(path or ":memory:", _BUSY_SECONDS, check_same_thread=False)

    def create(self, root: Path) -> None:
        self._connection.executescript(_SCHEMA)
        with self.transaction() as connection:
            connection.execute("INSERT INTO root VALUES (?)", [os.fsencode(root)])

    def close(self) -> None:
        with self._lock:
            self._connection.close()

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        with self._lock, self._connection as connection:
            connection.executescript("PRAGMA synchronous = NORMAL; PRAGMA secure_delete = ON; BEGIN IMMEDIATE")
            yield connection

    def rows(self, query: str, *values: Any) -> list[Any]:
        with self._lock:
            return self._connection.execute(query, values).fetchall()

    @property
    def root(self) -> Path:
        return Path(os.fsdecode(self.rows("SELECT path FROM root")[0][0]))

    @property
    def size(self) -> int:
        """In passages."""
        return int(self.rows("SELECT total(passages) FROM files")[0][0])

    def files(self) -> dict[str, Indexed]:
        found = {}
        for id, name, version, encoding, problem, remarks, *sizes in self.rows("SELECT * FROM files"):
            remarks = [Remark(*each) for each in json.loads(remarks)] if remarks else ()
            found[os.fsdecode(name)] = Indexed(id, os.fsdecode(name), version, encoding, problem, remarks, *sizes)
        return found

    def text(self, name: str) -> str:
        rows = self.rows("SELECT text FROM texts JOIN files USING (id) WHERE name = ?", os.fsencode(name))
        return zlib.decompress(rows[0][0]).decode() if rows else ""

    def save(self, name: str, entry: Entry, version: str = "", encoding: str = "") -> None:
        remarks = json.dumps(list(map(astuple, entry.remarks))) if entry.remarks else None
        about = os.fsencode(name), version, encoding if entry.follows_encoding else None, _valid(entry.problem or "")
        sizes = len(entry.passages), sum(words.count(" ") + 1 for *_, words in entry.passages)
        text = zlib.compress(entry.text.encode(errors="replace"), 1)
        title = " ".join(words_of(str(PurePosixPath(name).parent / PurePosixPath(name).stem)))
        with self.transaction() as connection:
            _delete(connection, name)
            added = "INSERT INTO files VALUES (NULL, ?, ?, ?, nullif(?, ''), ?, ?, ?)"
            file = connection.execute(added, [*about, remarks, *sizes]).lastrowid or 0
            numbered = list(enumerate(entry.passages, file * _ROWS_A_FILE))
            connection.execute("INSERT INTO texts VALUES (?, ?)", [file, text])
            if numbered:
                connection.execute("INSERT INTO names (rowid, words) VALUES (?, ?)", [file, title])
            passages = ((id, *_stored(passage)) for id, (passage, *_) in numbered)
            connection.executemany("INSERT INTO passages VALUES (?, ?, ?, ?, ?)", passages)
            words = ((id, *words) for id, (_, *words) in numbered)
            connection.executemany("INSERT INTO words (rowid, headings, text) VALUES (?, ?, ?)", words)

    def remove(self, names: Iterable[str]) -> None:
        for name in names:
            with self.transaction() as connection:
                _delete(connection, name)

    def holders(self, word: str) -> int:
        """How many passages have it."""
        return sum(count for (count,) in self.rows("SELECT doc FROM vocabulary WHERE term = ?", word))

    def named(self, word: str) -> list[int]:
        """The files whose paths have it."""
        return [file for (file,) in self.rows("SELECT rowid FROM names WHERE names MATCH ?", _any_of([word]))]

    def best(self, phrases: Iterable[str], count: int, files: Collection[int] | None = None) -> list[int]:
        """The passages that match best: `count` different ones, and copies of them."""
        wanted = "words MATCH ?1 AND rowid BETWEEN ?2 AND ?3"
        if files is not None:
            wanted += f" AND rowid / {_ROWS_A_FILE} IN (SELECT value FROM json_each(?4))"
        query = f"SELECT rowid, (SELECT digest FROM passages WHERE id = words.rowid) FROM words WHERE {wanted}"
        bounds = (first_of(min(files)), first_of(max(files) + 1) - 1) if files else (0, 2**62)
        chosen = [] if files is None else [json.dumps(list(files))]
        found: dict[bytes, list[int]] = {}
        with self._lock:
            for id, digest in self._connection.execute(f"{query} ORDER BY rank", [_any_of(phrases), *bounds, *chosen]):
                found.setdefault(digest, []).append(id)
                if len(found) >= count:
                    break
        return [id for copies in found.values() for id in copies[:_MOST_COPIES]]

    def matches(self, ids: Iterable[int]) -> dict[int, Match]:
        query = """SELECT id, digest, place, passages.headings, passages.text, words.text
                   FROM passages JOIN words ON words.rowid = id WHERE id IN (SELECT value FROM json_each(?))"""
        return {
            id: Match(file_of(id), digest, Passage(text, Place(*json.loads(place)), headings), words)
            for id, digest, place, headings, text, words in self.rows(query, json.dumps(list(ids)))
        }


def first_of(file: int) -> int:
    """The id of its first passage."""
    return file * _ROWS_A_FILE


def file_of(passage: int) -> int:
    return passage // _ROWS_A_FILE


def _delete(connection: sqlite3.Connection, name: str) -> None:
    for (file,) in connection.execute("SELECT id FROM files WHERE name = ?", [os.fsencode(name)]).fetchall():
        for table in ("files", "texts", "names"):
            connection.execute(f"DELETE FROM {table} WHERE rowid = ?", [file])
        for table, key in (("passages", "id"), ("vectors", "id"), ("words", "rowid")):
            bounds = first_of(file), first_of(file + 1) - 1
            connection.execute(f"DELETE FROM {table} WHERE {key} BETWEEN ? AND ?", bounds)


def _stored(passage: Passage) -> tuple[bytes, str, str, str]:
    headings, text, place = _valid(passage.headings), _valid(passage.text), passage.place
    digest = hashlib.blake2b(fold(f"{headings}\n{text}").encode(), digest_size=8).digest()
    return digest, json.dumps([place.page, place.slide, place.sheet, place.row, place.line]), headings, text


def _valid(text: str) -> str:
    return text.encode(errors="replace").decode()


def _any_of(phrases: Iterable[str]) -> str:
    """Words hold no quotes."""
    return " OR ".join(f'"{phrase}"' for phrase in phrases)
