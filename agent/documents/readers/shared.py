"""What several readers need."""

import io
import os
import re
import zipfile
from pathlib import Path

from agent.core.errors import Unreadable, has_extra, install_command

_LARGEST_UNPACKED_BYTES = 500 * 2**20
_FENCED = re.compile(r"(\s*)```\w*(\n.*\n)```\s*", re.DOTALL)


def decoded(data: bytes, encoding: str) -> str:
    try:
        text = io.TextIOWrapper(io.BytesIO(data), encoding).read()
    except UnicodeError:
        name, advice = encoding.removesuffix("-sig").upper(), "give --encoding, such as shift_jis or utf-16"
        raise Unreadable(f"not {name} text (for another encoding, {advice})") from None
    if "\0" in text:
        raise Unreadable("not text, as it holds a NUL character (for UTF-16, give --encoding utf-16)")
    return text


def table_text(path: Path, encoding: str) -> str:
    text = path.read_text(encoding)
    if (place := text.find("\0")) >= 0:
        line = text.count("\n", 0, place) + 1
        raise ValueError(f"line {line} holds a NUL character. Remove it, or for UTF-16 give --encoding utf-16")
    fenced = _FENCED.fullmatch(text)  # as copied from a chat
    return fenced[1] + fenced[2] if fenced else text


def opened_zip(data: bytes) -> zipfile.ZipFile:
    """A small file that would unpack hugely is refused."""
    package = zipfile.ZipFile(io.BytesIO(data))
    if sum(member.file_size for member in package.infolist()) > _LARGEST_UNPACKED_BYTES:
        raise Unreadable(f"over {_LARGEST_UNPACKED_BYTES // 2**20} MB once unpacked")
    return package


def require_files_extra() -> None:
    if not has_extra("files"):
        raise Unreadable(f"a kind of file that needs the 'files' extra ({install_command('files')})")


def with_markitdown(converter: str, data: bytes) -> str:
    require_files_extra()
    # markitdown imports ONNX Runtime, which sends usage events unless it is told not to beforehand.
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    from markitdown import StreamInfo, converters

    return str(getattr(converters, converter)().convert(io.BytesIO(data), StreamInfo(charset="utf-8")).markdown)
