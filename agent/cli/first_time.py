"""Remarks that are worth making once in a home, and would be noise on every question."""

import hashlib
from pathlib import Path

from agent.config.paths import private_folder


def is_first_time(home: Path, remark: str) -> bool:
    name = hashlib.sha256(remark.encode(errors="replace")).hexdigest()[:16]
    try:
        (private_folder(home / "cache" / "said") / name).touch(mode=0o600, exist_ok=False)
    except OSError as error:
        return not isinstance(error, FileExistsError)
    return True
