"""Opening the zip file that an Office document is."""

import io
import zipfile

from agent.core.errors import Unreadable, has_extra, install_command

_MEGABYTE = 2**20
_LARGEST_UNPACKED_BYTES = 500 * _MEGABYTE
_ALWAYS_UNPACKED_BYTES, _HIGHEST_RATIO = 16 * _MEGABYTE, 100  # Office's own XML packs to a tenth or a fortieth
_COMPOUND_FILE = b"\xd0\xcf\x11\xe0"


def opened_zip(data: bytes) -> zipfile.ZipFile:
    """A small file that would unpack hugely is refused."""
    if data.startswith(_COMPOUND_FILE):
        if "EncryptedPackage".encode("utf-16-le") in data:
            raise Unreadable("encrypted, under a password or a rights policy; save a copy without it")
        raise Unreadable("damaged, or in Office's old format under a newer name; open it and save it again")
    package = zipfile.ZipFile(io.BytesIO(data))
    if any(member.flag_bits & 1 for member in package.infolist()):
        raise Unreadable("encrypted under a password; save a copy without it")
    size = sum(member.file_size for member in package.infolist() if not _is_large_picture(package, member))
    most = min(max(_ALWAYS_UNPACKED_BYTES, _HIGHEST_RATIO * len(data)), _LARGEST_UNPACKED_BYTES)
    if size > most:
        limit = f"a file of its size may unpack to {most // _MEGABYTE} MB"
        raise Unreadable(f"too large once unpacked: {size / _MEGABYTE:,.0f} MB, where {limit}")
    return package


def _is_large_picture(package: zipfile.ZipFile, member: zipfile.ZipInfo) -> bool:
    """Bitmaps and metafiles can pack to almost nothing, and are never unpacked."""
    if member.file_size < _MEGABYTE:
        return False
    with package.open(member) as file:
        return file.read(4).startswith((b"BM", b"II*", b"MM\0*", b"\1\0\0\0", b"\xd7\xcd\xc6\x9a"))


def require_files_extra() -> None:
    if not has_extra("files"):
        raise Unreadable(f"a kind of file that needs the 'files' extra ({install_command('files')})")
