"""A tool with helpers is a package."""

import zipfile
from pathlib import Path

import pytest
from hatchling.builders.wheel import WheelBuilder

from agent.batch.fingerprint import _source
from agent.toolbox.modules import tools_in_file
from tests.support import ROOT, tool_module, write

STOCK = 'from .counts import PLUMS\n@tool\ndef stock():\n    "Count the plums."\n    return PLUMS'


def shop(folder, inner=False):
    """With `inner`, the tool is in one of its modules."""
    package = Path(folder, "shop")
    write(package / "counts.py", "PLUMS = 7")
    tool_module(STOCK, package / ("inner.py" if inner else "__init__.py"))
    if inner:
        write(package / "__init__.py", "from .inner import stock")
    return package


@pytest.mark.parametrize("inner", [False, True])
@pytest.mark.parametrize(
    "options", [["--tools-dir", "kit"], ["-t", "kit/shop"], ["-t", "kit/shop/"], ["--tools-dir", "kit", "-t", "shop"]]
)
def test_a_package_is_found(options, inner, cli):
    shop("kit", inner)
    assert cli("tools", "run", "stock", *options).out == "7\n"


@pytest.mark.parametrize("options", [[], ["-t", "shop"], ["-t", "stock"]])
def test_a_package_in_the_home_is_found(options, cli, home):
    shop(home / "tools")
    assert cli("tools", "run", "stock", *options).out == "7\n"


def test_a_package_can_be_named_from_inside(cli, monkeypatch):
    monkeypatch.chdir(shop("kit"))
    assert cli("tools", "run", "stock", "-t", "./").out == "7\n"


@pytest.mark.parametrize("source", ["", "import absent_library", "def", "from agent import ToolError, context"])
def test_a_helper_package_is_neither_run_nor_reported(source, cli, home):
    write(home / "tools/helpers/__init__.py", f"open('ran', 'w').close()\n{source}")
    assert "helpers" not in cli("tools", "list").err
    assert not Path("ran").exists()


def test_a_package_that_a_module_imports_offers_tools_only_by_name(cli, home):
    shop(home / "tools")
    tool_module("from shop.counts import PLUMS", home / "tools/report.py")
    assert "stock" not in cli("tools", "list").out
    assert cli("tools", "run", "stock", "-t", "shop").out == "7\n"


@pytest.mark.parametrize(
    ("file", "source", "said"),
    [
        ("counts.py", "\n1 / 0", "shop/counts.py, line 2: ZeroDivisionError"),
        ("counts.py", "def", "shop/counts.py, line 1: SyntaxError"),
        ("counts.py", "from .absent import x", "/kit/shop."),
        ("__init__.py", "import counts", "from . import counts"),
    ],
)
def test_an_error_names_the_file_in_the_package(file, source, said, cli):
    package = shop("kit")
    write(package / file, source)
    assert said in cli("tools", "list", "-t", package).err.replace("\\", "/")


def test_a_plain_folder_is_refused(cli):
    write("kit/notes.txt", "")
    assert "a folder with an __init__.py" in cli("tools", "list", "-t", "./kit").err


@pytest.mark.parametrize("inner", [False, True])
@pytest.mark.parametrize(("file", "counts"), [("shop/counts.py", True), ("shared.py", True), ("other.py", False)])
def test_a_fingerprint_sees_a_package_and_what_it_imports(file, counts, inner):
    package = shop("kit", inner)
    write(package / "counts.py", "from shared import PLUMS")
    write("kit/shared.py", "PLUMS = 7")
    (stock,) = tools_in_file(package)
    before = _source(stock)
    write(f"kit/{file}", "from shared import PLUMS  # changed")
    assert (_source(stock) != before) == counts


def test_the_wheel_carries_the_bundled_packages(tmp_path):
    (wheel,) = WheelBuilder(str(ROOT)).build(directory=str(tmp_path), versions=["standard"])
    wanted = {f"agent/bundled/{file.relative_to(ROOT).as_posix()}" for file in (ROOT / "tools").rglob("*.py")}
    with zipfile.ZipFile(wheel) as carried:
        assert wanted - set(carried.namelist()) == set()
