"""Where the index of each folder is kept."""

import hashlib
import os
import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from functools import cache
from pathlib import Path

from filelock import FileLock

from agent.config.paths import private_folder
from agent.core.errors import AgentError, has_extra
from agent.documents.index.database import Index
from agent.documents.index.files import File, files_under
from agent.text import ranking


def _indexes_folder(home: Path) -> Path:
    return home / "cache" / "indexes"


def _index_file(home: Path, root: Path) -> Path:
    return _indexes_folder(home) / f"{_key(root)}-{_readers_version()}.db"


def listed(home: Path, root: Path) -> list[File]:
    """The home may be inside the folder, and an index mustn't index itself."""
    own = str(_indexes_folder(home))
    return [file for file in files_under(root) if not str(file.path).startswith(own)]


@contextmanager
def opened(home: Path, root: Path) -> Iterator[Index]:
    """It is made if there is none, or if it won't open. One that proves damaged later is removed."""
    path = _index_file(home, root)
    try:
        if not _about(path):
            _create(home, root)
        with closing(Index(path)) as index:
            yield index
    except OSError as error:
        raise AgentError(f"Can't write {path}: {error.strerror}. Check the disk and AGENT_HOME.") from error
    except sqlite3.Error as error:
        if getattr(error, "sqlite_errorcode", 0) & 0xFF in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
            _unlink(path)
            raise AgentError(f"The index of {root} was damaged, and is removed. Try again.") from error
        raise AgentError(f"Can't use {path}: {error}. Check the disk and AGENT_HOME.") from error


def all_indexes(home: Path) -> Iterator[tuple[Path, Path, int]]:
    """Each one's file, its folder, and how many files it holds."""
    for path in sorted(_indexes_folder(home).glob("*.db")):
        if about := _about(path):
            yield path, *about


def remove_index(home: Path, root: Path) -> bool:
    """Whether there was one."""
    paths = list(_indexes_folder(home).glob(f"{_key(root)}-*.db"))
    for path in paths:
        _unlink(path)
    return bool(paths)


def _about(path: Path) -> tuple[Path, int] | None:
    if path.exists():
        with suppress(sqlite3.Error), closing(Index(path)) as index:
            return index.root, index.rows("SELECT count(*) FROM files")[0][0]
    return None


def _create(home: Path, root: Path) -> None:
    path = _index_file(home, root)
    with FileLock(private_folder(path.parent) / "creating.lock", mode=0o600):
        if _about(path):
            return
        remove_index(home, root)
        for other, its_root, _ in all_indexes(home):  # a copy of the files mustn't outlast them
            if not os.path.lexists(its_root):
                _unlink(other)
        draft = path.with_suffix(".new")
        _unlink(draft)
        draft.touch(mode=0o600)
        with closing(Index(draft)) as index:
            index.create(root.resolve())
        draft.replace(path)


def _unlink(path: Path) -> None:
    for ending in ("", "-wal", "-shm", ".lock"):
        Path(f"{path}{ending}").unlink(missing_ok=True)


def _key(root: Path) -> str:
    return hashlib.sha256(os.fsencode(root.resolve())).hexdigest()[:16]


@cache
def _readers_version() -> str:
    """An index is made anew when the code that reads files changes, or an extra for it is installed."""
    sources = [*sorted(Path(__file__).parents[1].rglob("*.py")), Path(ranking.__file__)]
    extras = bytes(map(has_extra, ["files", "ocr"]))
    return f"{zlib.crc32(b''.join(map(Path.read_bytes, sources)) + extras):08x}"
