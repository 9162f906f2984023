"""What to do about a module that a tool imports and Python can't find."""

import pkgutil
import re
import shlex
import sys
import tomllib
from collections.abc import Iterable
from difflib import get_close_matches
from importlib.metadata import distributions
from pathlib import Path
from string import digits

_SCRIPT_BLOCK = re.compile(r"^# /// script *\n((?:#.*\n)+?)# /// *$", re.MULTILINE)  # PEP 723
_PACKAGES = {  # well-known ones whose import name is another's on PyPI, or nobody's
    "Bio": "biopython",
    "Crypto": "pycryptodome",
    "MeCab": "mecab-python3",
    "MySQLdb": "mysqlclient",
    "OpenSSL": "pyopenssl",
    "PIL": "pillow",
    "attr": "attrs",
    "bs4": "beautifulsoup4",
    "cv2": "opencv-python",
    "dateutil": "python-dateutil",
    "discord": "discord.py",
    "dns": "dnspython",
    "docx": "python-docx",
    "faiss": "faiss-cpu",
    "fitz": "pymupdf",
    "git": "gitpython",
    "github": "pygithub",
    "gitlab": "python-gitlab",
    "googleapiclient": "google-api-python-client",
    "grpc": "grpcio",
    "jose": "python-jose",
    "jwt": "pyjwt",
    "ldap": "python-ldap",
    "magic": "python-magic",
    "mysql": "mysql-connector-python",
    "pptx": "python-pptx",
    "psycopg2": "psycopg2-binary",
    "serial": "pyserial",
    "skimage": "scikit-image",
    "sklearn": "scikit-learn",
    "slugify": "python-slugify",
    "telegram": "python-telegram-bot",
    "usb": "pyusb",
    "websocket": "websocket-client",
    "whisper": "openai-whisper",
    "win32api": "pywin32",
    "win32com": "pywin32",
    "yaml": "pyyaml",
    "zmq": "pyzmq",
}


def remedy(module: str, files: list[Path]) -> str:
    """`files` are the tool's module, and then any helper of it that made the import."""
    top = module.partition(".")[0]
    if top in sys.stdlib_module_names:
        return "Check its name. If that is right, this build of Python lacks it."
    beside = [found.name for found in pkgutil.iter_modules([str(files[0].parent)])]
    helpers = set(beside) - {file.stem for file in files}  # a tool is often named after the package that it wraps
    if files[0].name == "__init__.py" and top in helpers:
        return f"Inside a package, write: from . import {top}"
    if module not in _PACKAGES and (meant := get_close_matches(module, helpers, 1, 0.8)):
        return f"Did you mean {meant[0]}, which is beside it?"
    if declared := [line for file in files for line in _dependencies(file) if not _is_installed(line)]:
        return f"Install what it declares: {_pip(dict.fromkeys(declared))}"
    if module != top:
        return f"{module.rpartition('.')[0]} is there, but has no such part. Check the name and the package's version."
    if module in _PACKAGES:
        return f"Install its package: {_pip([_PACKAGES[module]])}"
    if meant := get_close_matches(module, _importable_besides(module), 1, 0.9):
        return f"Did you mean {meant[0]}?"
    return f"If it is a package of that name, and no file of yours, run: {_pip([module.replace('_', '-')])}"


def _dependencies(file: Path) -> list[str]:
    if not (block := _SCRIPT_BLOCK.search(file.read_text("utf-8-sig", "replace"))):
        return []
    try:
        lines = tomllib.loads(re.sub(r"(?m)^# ?", "", block[1])).get("dependencies")
    except tomllib.TOMLDecodeError:
        return []
    return list(map(str, lines)) if isinstance(lines, list) else []


def _is_installed(requirement: str) -> bool:
    """One with extras is left to pip, since an extra may be what is missing."""
    name = re.split(r"[^\w.-]", requirement.strip())[0]
    return "[" not in requirement and any(distributions(name=name))


def _importable_besides(module: str) -> list[str]:
    """A name that differs only by a number, as pypdf2 does from pypdf, is a package of its own."""
    names = {*sys.stdlib_module_names, *(found.name for found in pkgutil.iter_modules())}
    return [name for name in names if name.rstrip(digits) != module.rstrip(digits)]


def _pip(requirements: Iterable[str]) -> str:
    return f"{sys.executable} -m pip install {shlex.join(requirements)}"
