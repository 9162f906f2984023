"""PDFium's C functions, called without letting go of the GIL.

A page takes thousands of tiny calls, and each would otherwise wait for its turn behind any other busy thread.
"""

from ctypes import PYFUNCTYPE, cast
from typing import Any

import pypdfium2.raw


class _Library:
    def __init__(self, checks_arguments: bool) -> None:
        self._checks_arguments = checks_arguments

    def __getattr__(self, name: str) -> Any:
        found = getattr(pypdfium2.raw, name)
        if hasattr(found, "argtypes"):
            found = cast(found, PYFUNCTYPE(found.restype, *(found.argtypes if self._checks_arguments else ())))
        setattr(self, name, found)
        return found


pdfium = _Library(checks_arguments=True)
unchecked = _Library(checks_arguments=False)  # quicker, for calls that take only handles, `int`s and `byref`s
