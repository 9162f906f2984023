"""Opening the zip file that an Office document is."""

import io
import zipfile

from agent.core.errors import Unreadable, has_extra, install_command

_MEGABYTE = 2**20
_LARGEST_UNPACKED_BYTES = 500 * _MEGABYTE
_HIGHEST_RATIO = 100  # only XML that repeats itself packs so well
_CHEAP_BYTES, _CHEAP_TAGS = 16 * _MEGABYTE, 300_000  # this much is read whatever its ratio
COMPOUND_FILE = b"\xd0\xcf\x11\xe0"  # Office's older formats, and its newer ones under a password


def opened_zip(data: bytes) -> zipfile.ZipFile:
    """A small file that would unpack hugely is refused."""
    if data.startswith(COMPOUND_FILE):
        if "EncryptedPackage".encode("utf-16-le") in data:
            raise Unreadable("encrypted, under a password or a rights policy; save a copy without it")
        raise Unreadable("damaged, or in Office's old format under a newer name; open it and save it again")
    package = zipfile.ZipFile(io.BytesIO(data))
    if any(member.flag_bits & 1 for member in package.infolist()):
        raise Unreadable("encrypted under a password; save a copy without it")
    _check_unpacked_size(package, len(data))
    return package


def _check_unpacked_size(package: zipfile.ZipFile, packed: int) -> None:
    members = [member for member in package.infolist() if not _is_large_picture(package, member)]
    size = sum(member.file_size for member in members)
    if size > _LARGEST_UNPACKED_BYTES:
        limit = f"over {_LARGEST_UNPACKED_BYTES // _MEGABYTE} MB"
    elif size > _HIGHEST_RATIO * packed and (size > _CHEAP_BYTES or _tags_in(package, members) > _CHEAP_TAGS):
        limit = f"over {_HIGHEST_RATIO} times its own size"
    else:
        return
    raise Unreadable(f"too large once unpacked: {size / _MEGABYTE:,.0f} MB, which is {limit}")


def _tags_in(package: zipfile.ZipFile, members: list[zipfile.ZipInfo]) -> int:
    tags = 0
    for member in members:
        with package.open(member) as file:
            tags += file.read(member.file_size).count(b"<")  # the size that it claims, whatever it holds
    return tags


def _is_large_picture(package: zipfile.ZipFile, member: zipfile.ZipInfo) -> bool:
    """Bitmaps and metafiles can pack to almost nothing, and are never unpacked."""
    if member.file_size < _MEGABYTE:
        return False
    with package.open(member) as file:
        return file.read(4).startswith((b"BM", b"II*", b"MM\0*", b"\1\0\0\0", b"\xd7\xcd\xc6\x9a"))


def require_files_extra() -> None:
    if not has_extra("files"):
        raise Unreadable(f"a kind of file that needs the 'files' extra ({install_command('files')})")
