"""The folder that a run's files go to. Nothing in it is replaced, and a file appears whole or not at all."""

import errno
import os
import re
import tempfile
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

from agent.config.paths import private_folder
from agent.config.prompts import Prompts
from agent.config.settings import Settings
from agent.core.errors import ToolError
from agent.text.strings import one_line

MOST_FILES = 200
_LONGEST_NAME_BYTES = 200
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
# A path, a hidden file such as .env, or what Windows can't hold.
_UNFIT_NAME = re.compile(r'(?i)[/\\:*?"<>|]|^[. ]|[. ]$|^(con|prn|aux|nul|com\d|lpt\d) *(\.|$)')


def is_a_plain_name(name: str) -> bool:
    is_printable = name.replace("\u3000", " ").isprintable()
    return is_printable and 0 < len(name.encode()) <= _LONGEST_NAME_BYTES and not _UNFIT_NAME.search(name)


class Folder:
    def __init__(
        self, own: Path, settings: Settings, prompts: Prompts, warn: Callable[[str], None], earlier: Sequence[str]
    ) -> None:
        """`own` is for a run with no --out. `earlier` is what it made before it was resumed."""
        self._path, self._is_own = settings.out or own, not settings.out
        self._limit_mb, self._prompts, self._warn = settings.out_limit_mb, prompts, warn
        self._sizes = [file.stat().st_size for file in map(Path, earlier) if file.is_file()]
        self._lock = threading.Lock()

    def check_room(self, size: int) -> None:
        if len(self._sizes) >= MOST_FILES or sum(self._sizes) + size > self._limit_mb * 2**20:
            raise self._failure("over_limit", files=MOST_FILES, megabytes=self._limit_mb)

    @contextmanager
    def draft(self, name: str) -> Iterator[Path]:
        """A place to write, out of sight and on the same disk. It is gone afterwards, unless it was `kept`."""
        if not is_a_plain_name(name):
            raise ToolError(self._prompts.render("made.bad_name", name=one_line(name, 100)))
        self.check_room(0)
        with self._explained():
            if self._is_own:
                private_folder(self._path)
            self._path.mkdir(parents=True, exist_ok=True)
            scratch = tempfile.TemporaryDirectory(prefix=".agent-", dir=self._path, ignore_cleanup_errors=True)
        # Any other error of the tool's may be about some other file.
        with scratch, self._explained(only=_NO_ROOM):
            yield Path(scratch.name, name)

    def kept(self, draft: Path) -> Path:
        """Under the first of NAME, NAME (2) and so on that is free."""
        if not draft.is_file():
            raise self._failure("unwritten", cause=os.strerror(errno.EISDIR if draft.is_dir() else errno.ENOENT))
        with self._lock, self._explained():
            self.check_room(size := draft.stat().st_size)
            for number in count(1):
                file = self._path / (draft.name if number == 1 else f"{draft.stem} ({number}){draft.suffix}")
                with suppress(FileExistsError):
                    _put(draft, file)
                    break
            self._sizes.append(size)
            return file

    @contextmanager
    def _explained(self, only: Sequence[int] = ()) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            if only and error.errno not in only:
                raise
            raise self._failure("disk_full" if error.errno in _NO_ROOM else "unwritten", cause=error.strerror) from None

    def _failure(self, why: str, **values: object) -> ToolError:
        """The person is told too, since a model may not pass it on."""
        self._warn(text := self._prompts.render(f"made.{why}", **values))
        return ToolError(text)


def _put(draft: Path, file: Path) -> None:
    """Unlike a rename, a link fails if the name is taken."""
    try:
        os.link(draft, file)
    except OSError:  # FAT and some shares have no links, so there the name is claimed first
        file.open("x").close()
        draft.replace(file)
