"""Opening the zip file that an Office document is."""

import io
import os
import zipfile

from agent.core.errors import Unreadable, has_extra, install_command

_LARGEST_UNPACKED_BYTES = 500 * 2**20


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
