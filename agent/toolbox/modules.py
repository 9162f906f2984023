"""Importing tool modules from any folder.

Each folder becomes a package of its own, and `sys.path` is left alone. So two folders can each have
a `helpers.py`, and a tool called `email.py` or `requests.py` doesn't hide the real one.
"""

import ast
import builtins
import hashlib
import importlib
import os
import re
import sys
import traceback
from collections.abc import Sequence
from importlib.abc import MetaPathFinder
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from importlib.util import module_from_spec
from pathlib import Path
from types import ModuleType
from typing import Any

from langchain_core.tools import BaseTool

from agent.core.errors import UsageError
from agent.text.strings import one_line
from agent.toolbox.missing_import import remedy

_PREFIX = "_agent_tools_"
_OUR_PACKAGE = rf"{_PREFIX}\w+\."
_MAKES_A_TOOL = re.compile(rb"^\s*@[\w.]*\btool\b|=\s*tool\(|\b(Base|Structured)?Tool[.()]", re.MULTILINE)


class _SiblingLoader(SourceFileLoader):
    """Gives a module an `import` that falls back on its own folder."""

    def exec_module(self, module: ModuleType) -> None:
        package = module.__name__.partition(".")[0]

        def import_or_sibling(name: str, *args: Any, **options: Any) -> ModuleType:
            top = name.partition(".")[0]
            try:
                return builtins.__import__(name, *args, **options)
            except ModuleNotFoundError as error:
                if error.name != top or not PathFinder.find_spec(top, sys.modules[package].__path__):
                    raise
            names = args[2] if len(args) > 2 else options.get("fromlist")
            sibling = builtins.__import__(f"{package}.{name}", fromlist=names or ["__name__"])
            return sibling if names else sys.modules[f"{package}.{top}"]

        module.__dict__["__builtins__"] = {**vars(builtins), "__import__": import_or_sibling}
        super().exec_module(module)


class _Finder(MetaPathFinder):
    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name.startswith(_PREFIX) and path else None
        if spec and isinstance(spec.loader, SourceFileLoader):
            spec.loader = _SiblingLoader(name, str(spec.origin))
        return spec


def tools_in_file(file: Path) -> list[BaseTool]:
    """`file` is a module, or a package's folder."""
    if _is_package(file):
        file = Path(os.path.abspath(file))  # noqa: PTH100 - it may be given as ../, and a link keeps its own name
        name, source = file.name, file / "__init__.py"
    elif file.is_file() and file.suffix == ".py":
        name, source = file.stem, file
    else:
        raise UsageError(f"{file} is not a Python file, or a folder with an __init__.py.")
    if "." in name:
        raise UsageError(f"{file}: Python can't import a file with a dot in its name. Rename it.")
    try:
        return tools_in(importlib.import_module(f"{_package(file.parent)}.{name}"))
    except (Exception, SystemExit) as error:
        raise UsageError(_failure(source, file.parent.resolve(), error)) from error


def tools_in(value: Any) -> list[BaseTool]:
    """A tool, a list of tools, or those of a module."""
    if isinstance(value, ModuleType):
        public = [part for name, part in vars(value).items() if not name.startswith("_")]
        found = [tool for part in public if not isinstance(part, ModuleType) for tool in tools_in(part)]
        return list({id(tool): tool for tool in found}.values())
    return [part for part in (value if isinstance(value, list | tuple) else [value]) if isinstance(part, BaseTool)]


def module_files(folder: Path) -> list[Path]:
    """The modules and packages that can be asked for by name."""
    visible = [path for path in folder.glob("*") if not path.name.startswith(("_", "."))]
    return sorted(path for path in visible if path.suffix == ".py" or _is_package(path))


def searched_files(folder: Path) -> list[Path]:
    """Those that are imported unasked. Their source tells packages of tools from helpers, so no helper is run."""
    paths = module_files(folder)
    packages = [path for path in paths if path.is_dir() and _makes_tools(path)]
    modules = [path for path in paths if not path.is_dir()]
    helpers = _with_imports(modules, folder) if packages else set()
    return sorted([*modules, *(package for package in packages if package / "__init__.py" not in helpers)])


def imported_beside(file: Path) -> list[Path]:
    """A tool's package and helpers, by their source: what has been imported so far depends on what has run."""
    top = file
    while _package_name(top.parent) not in sys.modules:
        if not _is_package(top.parent) or top == top.parent:
            return []
        top = top.parent
    own = list(top.rglob("*.py")) if top.is_dir() else [file]
    return sorted(_with_imports(own, top.parent) - {file})


def _is_package(path: Path) -> bool:
    return os.path.isfile(path / "__init__.py")  # noqa: PTH113 - Path.is_file raises for a folder that is closed to us


def _makes_tools(package: Path) -> bool:
    return any(_MAKES_A_TOOL.search(_source(file)) for file in _with_imports([package / "__init__.py"], package))


def _with_imports(files: list[Path], folder: Path) -> set[Path]:
    """The files, and those of the folder that they import, directly or not."""
    found, unread = set(files), list(files)
    while unread:
        for name in _names_imported(unread.pop()):
            helpers = {*folder.glob(f"{name}.py"), *folder.glob(f"{name}/**/*.py")} - found
            found |= helpers
            unread += helpers
    return found


def _source(file: Path) -> bytes:
    try:
        return file.read_bytes()
    except OSError:  # it is reported if the file is imported
        return b""


def _names_imported(file: Path) -> set[str]:
    try:
        nodes = ast.walk(ast.parse(_source(file)))
    except (SyntaxError, ValueError):  # it is reported when the file is imported
        return set()
    names: list[str] = []
    for node in nodes:
        if isinstance(node, ast.ImportFrom) and node.module:
            names.append(node.module)
        elif isinstance(node, ast.Import | ast.ImportFrom):
            names += [alias.name for alias in node.names if alias.name != "*"]
    return {name.partition(".")[0] for name in names}


def _package_name(folder: Path) -> str:
    return _PREFIX + hashlib.sha256(bytes(folder.resolve())).hexdigest()[:12]


def _package(folder: Path) -> str:
    name = _package_name(folder)
    if not any(isinstance(finder, _Finder) for finder in sys.meta_path):
        sys.meta_path.insert(0, _Finder())
    if name not in sys.modules:
        spec = ModuleSpec(name, None, is_package=True)
        spec.submodule_search_locations = [str(folder.resolve())]
        sys.modules[name] = module_from_spec(spec)
    importlib.invalidate_caches()
    return name


def _failure(file: Path, folder: Path, error: BaseException) -> str:
    if isinstance(error, SyntaxError):
        return f"{error.filename or file}, line {error.lineno}: SyntaxError: {error.msg}"
    own = [frame for frame in traceback.extract_tb(error.__traceback__) if Path(frame.filename).is_relative_to(folder)]
    own = [frame for frame in own if "site-packages" not in Path(frame.filename).relative_to(folder).parts]
    own = [frame for frame in own if not Path(frame.filename).is_relative_to(Path(__file__).parent)]
    place = f"{own[-1].filename}, line {own[-1].lineno}" if own else str(file)
    cause = str(error) if isinstance(error, UsageError) else f"{type(error).__name__}: {error}"
    failure = f"{place}: {one_line(re.sub(_OUR_PACKAGE, '', cause), 400)}"
    if not (isinstance(error, ModuleNotFoundError) and error.name):
        return failure
    if error.name.startswith(_PREFIX):
        return f"{failure}. It was looked for in {folder.joinpath(*error.name.split('.')[1:-1])}."
    return f"{failure}. {remedy(error.name, [file, *(Path(frame.filename) for frame in own[-1:])])}"
