import ast
import re
import sys
import tomllib
from importlib.metadata import packages_distributions

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests import needs_posix
from tests.support import ROOT


def imported_by(file):
    for node in ast.walk(ast.parse(file.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            yield node.module.partition(".")[0]


def requirements():
    """Those of a user's install."""
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    extras = [line for extra, lines in project["optional-dependencies"].items() if extra != "dev" for line in lines]
    return [each for each in map(Requirement, project["dependencies"] + extras) if each.name != project["name"]]


def test_every_requirement_has_a_lower_bound():
    assert [each.name for each in requirements() if not any(bound.operator == ">=" for bound in each.specifier)] == []


def test_the_pinned_versions_are_within_the_bounds():
    lines = (ROOT / "constraints.txt").read_text(encoding="utf-8")
    pins = {canonicalize_name(name): version for name, version in re.findall(r"^(\S+)==(\S+)", lines, re.MULTILINE)}
    pinned = [(each, pins.get(canonicalize_name(each.name))) for each in requirements()]
    assert [each.name for each, version in pinned if version and version not in each.specifier] == []


def test_the_tests_that_windows_skips_exist():
    sources = "".join(file.read_text(encoding="utf-8") for file in (ROOT / "tests").rglob("test_*.py"))
    assert needs_posix.TESTS - set(re.findall(r"^def (\w+)", sources, re.MULTILINE)) == set()


def test_every_package_that_the_source_imports_is_declared():
    declared = {canonicalize_name(each.name) for each in requirements()}
    modules = {name for top in ("agent", "tools") for file in (ROOT / top).rglob("*.py") for name in imported_by(file)}
    homes = packages_distributions() | {name: [name] for name in ("fastmcp", "pydantic_monty")}  # they delegate
    outside = modules - sys.stdlib_module_names - {"agent"}
    assert {name for name in outside if not declared & set(map(canonicalize_name, homes[name]))} == set()


def test_only_the_public_modules_are_at_the_top():
    assert {file.stem for file in (ROOT / "agent").glob("*.py")} == {
        "__init__",
        "__main__",
        "compat",
        "events",
        "testing",
    }
