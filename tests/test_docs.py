import re
import shlex
import textwrap

import click
import pytest

from agent.cli.main import cli as commands
from agent.config.fields import SETTINGS
from agent.config.loading import load_settings
from scripts.command_reference import reference
from tests.support import ROOT, write

PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)


def commands_in(page):
    lines = (line for block in blocks(page, "sh") for line in block.splitlines())
    return [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("agent ")]


def pages_with(find):
    return pytest.mark.parametrize("page", [page for page in PAGES if find(page)], ids=lambda page: page.name)


@pytest.mark.filterwarnings("ignore:.*deprecated")
@pages_with(lambda page: blocks(page, "python"))
def test_python_examples_run(page, model, monkeypatch, capsys, tmp_path):
    monkeypatch.setenv("OPENAI_API_KEY", "none")
    names = {}
    for block in blocks(page, "python"):
        exec(block, names)
    for name, test in names.items():
        if name.startswith("test_"):
            test(*[tmp_path][: test.__code__.co_argcount])
    assert model.requests or names.keys() & {"order_status", "document"}
    assert "failed" not in capsys.readouterr().out


@pytest.mark.parametrize("name", ["tools", "assistants", "memory", "replay", "eval"])
def test_command_examples_run(name, model, cli):
    write("cases.csv", "question,expected\nHi,Hello")
    write("new/limit.toml", "")
    cli("ask", "Hi")
    for arguments in commands_in(ROOT / "docs" / f"{name}.md"):
        assert cli(*arguments).code == 0, arguments


@pages_with(commands_in)
def test_command_examples_use_real_options(page):
    for arguments in commands_in(page):
        command = commands
        while isinstance(command, click.Group) and arguments:
            command = command.commands[arguments.pop(0)]
        known = {name for option in command.params for name in option.opts}
        assert {argument for argument in arguments if argument.startswith("-")} <= known


def test_the_configuration_page_loads_and_every_setting_is_documented(home):
    page = ROOT / "docs" / "configuration.md"
    write(home / "config.toml", blocks(page, "toml")[0])
    assert load_settings().wikipedia_language == "ja"
    text = page.read_text(encoding="utf-8") + reference().replace("-", "_")
    assert [name for name in SETTINGS if name.removeprefix("answer_") not in text] == []


def test_the_architecture_shows_the_real_graph():
    (shown,) = blocks(ROOT / "docs" / "architecture.md", "py")
    assert textwrap.indent(shown, "    ") in (ROOT / "agent" / "loop" / "graph.py").read_text(encoding="utf-8")


def test_the_command_reference_is_current():
    assert (ROOT / "docs" / "commands.md").read_text(encoding="utf-8") == f"{reference()}\n", "run `make docs`"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!http|#)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []
