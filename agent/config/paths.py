"""Where the bundled files and the user's own files are."""

import json
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from agent.core.errors import AgentError, UsageError

_PACKAGE = Path(__file__).resolve().parents[1]


def bundled(folder: str) -> Path:
    """`tools` or `prompts`: inside the package in a wheel, beside it in a checkout."""
    packaged = _PACKAGE / "bundled" / folder
    return packaged if packaged.is_dir() else _PACKAGE.parent / folder


def default_home() -> Path:
    if home := os.environ.get("AGENT_HOME"):
        return Path(home).expanduser().absolute()
    from platformdirs import user_data_path

    return user_data_path("mrkl-agent", appauthor=False)


def private_folder(path: Path) -> Path:
    """Create the folder, and any missing parents, for the owner alone."""
    for folder in (*reversed(path.parents), path):
        if not folder.is_dir():
            folder.mkdir(mode=0o700, exist_ok=True)
    return path


def read_text(path: Path) -> str:
    """A UTF-8 text file, with or without a BOM, in any line ending."""
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise UsageError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except OSError as error:
        raise UsageError(f"Can't read {path}: {error.strerror}.") from None


def check_size(path: Path, largest_bytes: int) -> None:
    if path.is_file() and path.stat().st_size > largest_bytes:
        raise UsageError(f"{path} is over the limit of {largest_bytes // 2**20} MB. Split it.")


def read_json(path: Path, largest_bytes: int = 2**24) -> Any:
    check_size(path, largest_bytes)
    try:
        return json.loads(read_text(path))
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{path} isn't valid JSON: {error}.") from None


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
