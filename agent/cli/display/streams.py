"""Keeping the command's standard streams out of reach of the tools that share its process.

A tool can replace `sys.stdout`, and C code and child processes use the descriptors themselves. So the command
writes to copies. What others write goes to a file, and from there to stderr as plain text. A pipe in its place
would block C code that holds the GIL, for good.

A Windows console is the exception. prompt_toolkit and rich reach it through descriptors 1 and 2, whichever stream
they are given, so those stay on it. There, what Python prints is relayed, and the rest is shown as it is.
"""

import atexit
import codecs
import io
import os
import re
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, TextIO, cast

from agent.config.secrets import redact, unfinished_secret
from agent.text.strings import strip_controls

_ON_WINDOWS = os.name == "nt"
_RELAY_SECONDS = 0.1
_PIECE_BYTES = 2**20
_UNFINISHED_ESCAPE = re.compile(r"\x1b(?:\[[0-?]*)?\Z")
_own: dict[str, TextIO] = {}  # empty unless this process is the command
_relays: list["_Relay"] = []
_writing = threading.RLock()


def stdin() -> TextIO | None:
    return _own.get("in", sys.stdin)


def stdout() -> TextIO:
    return _own.get("out", sys.stdout)


def stderr() -> TextIO:
    return _own.get("err", sys.stderr)


def is_own_process() -> bool:
    return bool(_own)


def plain(text: str) -> str:
    """Fit to be shown."""
    return redact(strip_controls(text))


def take_streams() -> None:
    if sys.stdin:
        cast(io.TextIOWrapper, sys.stdin).reconfigure(encoding="utf-8-sig", errors="surrogateescape")
    for name, stream in (("out", sys.stdout), ("err", sys.stderr)):
        cast(io.TextIOWrapper, stream).reconfigure(encoding="utf-8", errors="replace", line_buffering=True)
        is_console = _is_windows_console(stream.fileno())
        descriptor = stream.fileno() if is_console else os.dup(stream.fileno())
        _own[name] = os.fdopen(descriptor, "w", buffering=1, encoding="utf-8", errors="replace", closefd=not is_console)


def hide_piped_input() -> None:
    """From now on, anyone else finds it empty."""
    if _own and sys.stdin and not sys.stdin.isatty():
        _own["in"] = os.fdopen(os.dup(0), encoding="utf-8-sig", errors="surrogateescape")
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)


def divert_others_output(as_it_is: bool) -> None:
    """To stderr. C code that crashes leaves no time to pass on its last words, unless `as_it_is`."""
    if not _own or _relays:
        return
    if not _is_windows_console(1) and (as_it_is or _is_windows_console(2)):
        os.dup2(2, 1)
    if not as_it_is:
        _relays.append(_Relay())


def _is_windows_console(descriptor: int) -> bool:
    return _ON_WINDOWS and os.isatty(descriptor)


@contextmanager
def own_line() -> Iterator[None]:
    """What is written inside comes after the others' output, and shares no line with it."""
    with _writing:
        for relay in _relays:
            relay.pass_on(ends_the_line=True)
        yield


class _Unbuffered(io.FileIO):
    """What Python prints is passed on at once, in case the process is about to die."""

    def write(self, data: Any) -> int:
        with _writing:  # without pread, reading the file moves the position too
            written = super().write(data)
        for relay in _relays:
            relay.pass_on()
        return written

    def close(self) -> None:
        """Later tools need it. A wrapper that a tool puts around it closes it, once that is dropped."""


class _Relay:
    def __init__(self) -> None:
        import tempfile

        self._file = tempfile.TemporaryFile("a+b", buffering=0)  # noqa: SIM115
        self._decode = codecs.getincrementaldecoder("utf-8")("replace").decode
        self._read, self._last_read = 0, b""
        self._held, self._is_within_a_line = "", False
        sys.stdout, sys.stderr = self._stream_for(1), self._stream_for(2)
        atexit.register(self._finish)
        threading.Thread(target=self._keep_passing_on, daemon=True).start()

    def _stream_for(self, descriptor: int) -> TextIO:
        if _is_windows_console(descriptor):
            descriptor = os.dup(self._file.fileno())
        else:
            os.dup2(self._file.fileno(), descriptor)
        return io.TextIOWrapper(_Unbuffered(descriptor, "w", closefd=False), "utf-8", "replace", write_through=True)

    def pass_on(self, ends_the_line: bool = False) -> None:
        with _writing, suppress(OSError, ValueError):  # a stream has been closed
            size = os.fstat(self._file.fileno()).st_size
            if self._bytes_at(self._read - len(self._last_read), len(self._last_read)) != self._last_read:
                self._read, self._last_read = 0, b""  # `> /dev/stderr` has emptied it
            while self._read < size and (piece := self._bytes_at(self._read, _PIECE_BYTES)):
                self._read, self._last_read = self._read + len(piece), (self._last_read + piece[-100:])[-100:]
                raw = self._held + self._decode(piece)
                escape = "".join(_UNFINISHED_ESCAPE.findall(raw[-100:]))
                text = plain(raw.removesuffix(escape))
                secret = unfinished_secret(text)
                self._held = secret + escape
                self._write(text.removesuffix(secret))
            if ends_the_line and self._is_within_a_line:
                self._write("\n")
            if _PIECE_BYTES < self._read == os.fstat(self._file.fileno()).st_size:
                self._read, self._last_read = self._file.truncate(0), b""

    def _write(self, text: str) -> None:
        if text:
            print(text, end="", file=stderr(), flush=True)
            self._is_within_a_line = not text.endswith("\n")

    def _finish(self) -> None:
        with suppress(ValueError):
            cast(TextIO, sys.__stdout__).flush()
        self.pass_on()
        print(plain(self._held), end="", file=stderr(), flush=True)

    def _bytes_at(self, start: int, count: int) -> bytes:
        if hasattr(os, "pread"):  # a writer moves the position that it shares with us
            return os.pread(self._file.fileno(), count, start)
        self._file.seek(start)
        return self._file.read(count)

    def _keep_passing_on(self) -> None:
        while True:
            time.sleep(_RELAY_SECONDS)
            self.pass_on()
