"""PDFium unpacks a stream whole, however large, so streams are measured before it opens a file."""

import re
import zlib

from agent.core.errors import Unreadable

_ALWAYS_ALLOWED, _MOST_GROWTH, _LARGEST_PICTURE = 16 * 2**20, 50, 320 * 2**20
_STREAM = re.compile(rb"stream\r?\n(?=[\x08\x18\x28\x38\x48\x58\x68\x78])")  # then the first byte of zlib's header
_PICTURE = re.compile(rb"/Subtype\s*/Image")
_STEP = 2**14


def check_unpacked_size(data: bytes) -> None:
    allowed = left = max(_ALWAYS_ALLOWED, _MOST_GROWTH * len(data))
    for stream in _STREAM.finditer(data):
        head = data[max(stream.start() - 4096, 0) : stream.start()].rpartition(b" obj")[2]
        packed, times = memoryview(data)[stream.end() :], max(head.count(b"/Fl"), 1)
        if not _PICTURE.search(head):
            if (left := left - _size(packed, times, left)) < 0:
                raise Unreadable(f"a PDF that unpacks to over {allowed // 2**20} MB")
        elif _size(packed, times, _LARGEST_PICTURE) > _LARGEST_PICTURE:
            raise Unreadable(f"a PDF with a picture that unpacks to over {_LARGEST_PICTURE // 2**20} MB")


def _size(packed: memoryview, times: int, limit: int) -> int:
    """Counted until it passes the limit. `times` is how often the stream was packed."""
    unpacker, size, inner = zlib.decompressobj(), 0, bytearray()
    try:
        for start in range(0, len(packed), _STEP):
            size += len(piece := unpacker.decompress(packed[start : start + _STEP]))
            if times > 1:
                inner += piece
            if unpacker.eof or size > limit:
                break
    except zlib.error:  # damaged or encrypted, which is for PDFium to say
        pass
    return max(size, _size(memoryview(inner), times - 1, limit)) if inner else size
