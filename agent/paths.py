"""Where the bundled files and the user's own files are."""

import os
from pathlib import Path

from agent.errors import UsageError

_PACKAGE = Path(__file__).resolve().parent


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
