"""Where the bundled files and the user's own files are."""

import io
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from agent.config.syntax import parse_json
from agent.core.errors import AgentError, UsageError

_PACKAGE = Path(__file__).resolve().parents[1]
_LARGEST_TEXT_BYTES = 2**24


def bundled(folder: str) -> Path:
    """`tools` or `prompts`: inside the package in a wheel, beside it in a checkout."""
    packaged = _PACKAGE / "bundled" / folder
    return packaged if packaged.is_dir() else _PACKAGE.parent / folder


def default_home() -> Path:
    if home := os.environ.get("AGENT_HOME"):
        return Path(home).expanduser().absolute()
    from platformdirs import user_data_path

    return user_data_path("mrkl-agent", appauthor=False)


def prefix_cache(home: Path) -> Path:
    """Where a local model keeps the recurring starts of its prompts."""
    return home / "cache" / "prefixes"


def warm_sockets(home: Path) -> Path:
    """Where the processes that keep local models warm listen."""
    return home / "cache" / "warm"


def files_of_a_run(home: Path, run_id: str) -> Path:
    """Where they go without --out."""
    return home / "files" / run_id


def private_folder(path: Path) -> Path:
    """Create the folder, and any missing parents, for the owner alone."""
    for folder in (*reversed(path.parents), path):
        if not folder.is_dir():
            folder.mkdir(mode=0o700, exist_ok=True)
    return path


def read_text(path: Path, largest_bytes: int = _LARGEST_TEXT_BYTES) -> str:
    """A UTF-8 text file, with or without a BOM, in any line ending."""
    try:
        return io.TextIOWrapper(io.BytesIO(read_bytes(path, largest_bytes)), encoding="utf-8-sig").read()
    except UnicodeDecodeError:
        raise UsageError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None


def read_bytes(path: Path, largest_bytes: int) -> bytes:
    """A pipe has no size to ask for, so it is read as far as the limit."""
    try:
        with path.open("rb") as file:
            content = bytearray()
            size = os.fstat(file.fileno()).st_size
            while max(size, len(content)) <= largest_bytes:
                if not (piece := file.read(2**20)):
                    return bytes(content)
                content += piece
    except OSError as error:
        raise UsageError(f"Can't read {path}: {error.strerror}.") from None
    raise UsageError(f"{path} is over the limit of {largest_bytes // 2**20} MB. Split it.")


def read_json(path: Path, largest_bytes: int = _LARGEST_TEXT_BYTES) -> Any:
    return parse_json(read_text(path, largest_bytes), str(path))


def check_writable(path: Path) -> None:
    """Before long work whose result goes there."""
    if not os.access(path.absolute().parent, os.W_OK):
        raise UsageError(f"Can't write {path}: its folder is missing or read-only.")


@contextmanager
def writing(path: Path) -> Iterator[Path]:
    """Yields a file to write. It takes the place of `path` only once it is whole."""
    partial = path.with_name(f".{secrets.token_hex(4)}{path.suffix}")
    try:
        yield partial
        partial.replace(path)
    except OSError as error:
        raise AgentError(f"Can't write {path}: {error.strerror}.") from error
    finally:
        partial.unlink(missing_ok=True)
