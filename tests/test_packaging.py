import ast
import sys
import tomllib
from importlib.metadata import packages_distributions

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.support import ROOT


def imported_by(file):
    for node in ast.walk(ast.parse(file.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            yield node.module.partition(".")[0]


def test_every_package_that_the_source_imports_is_declared():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    extras = [line for extra, lines in project["optional-dependencies"].items() if extra != "dev" for line in lines]
    declared = {canonicalize_name(Requirement(line).name) for line in project["dependencies"] + extras}
    modules = {name for top in ("agent", "tools") for file in (ROOT / top).rglob("*.py") for name in imported_by(file)}
    homes = packages_distributions() | {name: [name] for name in ("fastmcp", "pydantic_monty")}  # they delegate
    outside = modules - sys.stdlib_module_names - {"agent"}
    assert {name for name in outside if not declared & set(map(canonicalize_name, homes[name]))} == set()


def test_only_the_public_modules_are_at_the_top():
    assert {file.stem for file in (ROOT / "agent").glob("*.py")} == {
        "__init__",
        "__main__",
        "api",
        "compat",
        "events",
        "testing",
    }
