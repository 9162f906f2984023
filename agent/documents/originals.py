"""The PDFs that were attached, so that their pages can be shown. The store has only their text.

What is kept of one is in the folder of the run that it came with. So it goes with its session, and is in no export.
"""

import hashlib
import json
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from agent.config.paths import files_of_a_run, private_folder, read_bytes
from agent.core.errors import UsageError
from agent.documents.convert import LARGEST_FILE_BYTES
from agent.messages.attachments import Attachment, OnDisk
from agent.store.records import storable

_FOLDER = ".attached"


def on_disk(path: Path, data: bytes) -> OnDisk:
    return OnDisk(path=str(path.resolve()), digest=hashlib.sha256(data).hexdigest())


def keep_copy(file: Attachment, data: bytes, home: Path, run_id: str) -> None:
    """Of one that has no place on this machine."""
    folder = private_folder(files_of_a_run(home, run_id) / _FOLDER)
    (folder / f"{_name_of(file)}.pdf").write_bytes(data)


def note_places(files: Sequence[Attachment], home: Path, run_id: str) -> None:
    """Of those that have one. With no note a PDF is shown as text, which is no reason to fail a run."""
    for file in (each for each in files if "on_disk" in each):
        with suppress(OSError):
            folder = private_folder(files_of_a_run(home, run_id) / _FOLDER)
            (folder / f"{_name_of(file)}.json").write_text(json.dumps(file["on_disk"]), "ascii")


def original_of(file: Attachment, home: Path, run_ids: Sequence[str]) -> bytes:
    """Empty, unless one of those runs has a copy, or knows a place where it still is as it was."""
    name = _name_of(file)
    for copy in (files_of_a_run(home, run_id) / _FOLDER / f"{name}.pdf" for run_id in run_ids):
        if data := copy.read_bytes() if copy.is_file() else _as_noted(copy.with_suffix(".json")):
            return data
    return b""


def _as_noted(note: Path) -> bytes:
    with suppress(OSError, ValueError, UsageError):
        noted = json.loads(note.read_bytes())
        data = read_bytes(path, LARGEST_FILE_BYTES) if (path := Path(noted["path"])).is_file() else b""
        if on_disk(path, data) == noted:
            return data
    return b""


def _name_of(file: Attachment) -> str:
    """By its text, since an attachment's name can pass to a later version."""
    return hashlib.sha256(storable(file.get("text", "")).encode()).hexdigest()[:32]
