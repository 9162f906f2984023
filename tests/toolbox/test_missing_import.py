import sys

import pytest

from tests.support import write

BLOCK = '# /// script\n# dependencies = [\n#   "click",\n#   "plum-scales>=2",\n# ]\n# ///\n'


@pytest.fixture
def said(cli):
    def about(source):
        write("kit/helpers.py", "")
        return cli("tools", "list", "-t", write("kit/mine.py", source)).err.strip()

    return about


@pytest.mark.parametrize(
    ("source", "packages"),
    [
        ("import plum_weights.metric", "plum-weights"),
        ("import fitz", "pymupdf"),
        (f"{BLOCK}import scales", "'plum-scales>=2'"),
        (f"{BLOCK}import scales".replace("\n", "\r\n"), "'plum-scales>=2'"),
        (f"{BLOCK}import click.scales", "'plum-scales>=2'"),
        ('# /// script\n# dependencies = ["click"]\n# ///\nimport plum_weights', "plum-weights"),
        ("# /// script\n# dependencies = [\n# ///\nimport plum_weights", "plum-weights"),
    ],
)
def test_the_package_is_named(source, packages, said):
    assert said(source).endswith(f"{sys.executable} -m pip install {packages}")


def test_a_helper_may_declare_what_it_needs(said):
    write("kit/_weighing.py", f"{BLOCK}import scales")
    assert said("import _weighing").endswith("pip install 'plum-scales>=2'")


@pytest.mark.parametrize(
    ("source", "remedy"),
    [
        ("import helprs", "Did you mean helpers"),
        (f"{BLOCK}import helprs", "Did you mean helpers"),
        ("import reqests", "Did you mean requests"),
        ("from .weights import grams", "No module named 'weights'. It was looked for in"),
        ("import click.scales", "click is there, but has no such part"),
        ("import json.scales", "Check its name"),
        ("raise ModuleNotFoundError('Ask Aiko for the driver')", "Ask Aiko"),
    ],
)
def test_no_package_is_named_where_none_would_help(source, remedy, said):
    line = said(source)
    assert remedy in line
    assert "pip install" not in line
