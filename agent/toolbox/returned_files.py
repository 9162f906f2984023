"""Keeping the files and pictures that a tool returns, so that none reaches the model as base64."""

import base64
import io
import mimetypes
import re
import shutil
from pathlib import Path
from typing import Any

import filetype

from agent.documents.convert import is_document
from agent.messages.attachments import data_url_in
from agent.toolbox.context import context
from agent.toolbox.folder import is_a_plain_name

_DEEPEST = 4  # a list may hold itself
_LONGEST_KEY_BYTES = 64  # a row's binary id or digest is no file
_PICTURE_URL = re.compile(r"data:image/[\w.+-]+;base64,((?:[A-Za-z0-9+/]{4})*+(?:[A-Za-z0-9+/]{2,3}==?)?)")


def with_files_kept(result: Any, tool: str) -> Any:
    """Only a lone path is a file to hand over: a list of them is more often a listing."""
    if isinstance(result, Path) and result.is_file():
        if result in context().made:
            return ""
        context().check_room(result.stat().st_size)
        with context().new_file(result.name if is_a_plain_name(result.name) else tool) as draft:
            shutil.copyfile(result, draft)
        return ""
    if (data := _bytes_of(result)) is not None:
        keep(data, tool)
        return ""
    return _part(result, tool, _DEEPEST)


def keep(data: bytes, name: str, media_type: str | None = None) -> str:
    """A name with no suffix gets that of the content. Returns the name that the file has."""
    name = name if is_a_plain_name(name) else "file"
    if not Path(name).suffix:
        found = filetype.guess_extension(data) if data else None
        name += f".{found}" if found else mimetypes.guess_extension(media_type or "") or ".bin"
    call = context()
    with call.new_file(name) as draft:
        draft.write_bytes(data)
    return call.made[-1].name


def _part(value: Any, tool: str, depth: int) -> Any:
    if (data := _bytes_of(value)) and (len(data) > _LONGEST_KEY_BYTES or filetype.guess(data)):
        return keep(data, tool)
    if depth and type(value) in (list, tuple):
        return [_part(each, tool, depth - 1) for each in value]
    if depth and type(value) is dict:
        return {key: _part(each, tool, depth - 1) for key, each in value.items()}
    return value


def _bytes_of(value: Any) -> bytes | None:
    """Bytes that are plain text, as a command's output is, stay text."""
    if isinstance(value, io.BytesIO):
        value = value.getvalue()
    if isinstance(value, bytes | bytearray):
        data = bytes(value)
        is_text = b"\0" not in data and data.decode(errors="ignore").encode() == data
        return data if not is_text or is_document(data) else None
    if url := data_url_in(value):  # one of LangChain's content blocks
        return base64.b64decode(url.partition(",")[2])
    if isinstance(value, str) and (found := _PICTURE_URL.fullmatch(value)):
        return base64.b64decode(found[1] + "==")
    if hasattr(type(value), "savefig"):  # a figure of matplotlib's
        value.savefig(picture := io.BytesIO(), format="png")
        return picture.getvalue()
    if hasattr(type(value), "_repr_png_"):  # what a notebook would show as a picture, such as Pillow's
        return _bytes_of(value._repr_png_())
    return None
