"""`agent tools`."""

import keyword
from dataclasses import asdict
from typing import Any

import click

from agent.cli.display.terminal import note, say
from agent.cli.new_file import write_new_file
from agent.cli.opening import display_for, open_runner, settings_and_session
from agent.cli.options import run_options
from agent.config.paths import bundled, default_home, read_text
from agent.core.errors import UsageError
from agent.text.strings import json_text, one_line


@click.group()
def tools() -> None:
    """List, write and try tools."""


@tools.command("list")
@run_options
def list_tools(**flags: Any) -> None:
    """Show each tool's signature and origin, and why any is unavailable."""
    from agent.toolbox.declaration import tool_signature

    runner = open_runner(settings_and_session(flags)[0])
    catalog = runner.catalog
    others = catalog.others()
    for entry in (*catalog.chosen, *others):
        signature, in_use = tool_signature(entry.tool), entry in catalog.chosen
        reason = catalog.why_unavailable(entry)
        if flags["as_json"]:
            about = {"name": signature.name, "signature": str(signature), "description": signature.description}
            state = {"origin": entry.origin, "in_use": in_use, "unavailable": reason}
            say(json_text(about | state))
            continue
        why_off = reason or f"--add-tool {signature.name} turns it on"
        use = "in use" if in_use else f"off: {why_off}"
        say(f"{signature}\n  {one_line(signature.description, 300)}\n  {entry.origin}; {use}")
    for notice in runner.take_notices():
        note(notice)


@tools.command()
@click.argument("name")
def new(name: str) -> None:
    """Write a working tool module, where every run finds it.

    \b
    Example:
      $EDITOR "$(agent tools new weather)"
    """
    name = name.removesuffix(".py").replace("-", "_")
    if not (name.isascii() and name.isidentifier() and len(name) <= 64) or name[0] == "_" or keyword.iskeyword(name):
        raise UsageError("A tool's name is a Python name in ASCII letters, digits and _, such as order_status.")
    from agent.toolbox.modules import module_files

    taken = [file.stem.replace("_", "") for file in module_files(bundled("tools"))]
    if name.lower().replace("_", "") in {*taken, "serpapi", "tool", "context", "str", "len"}:
        raise UsageError(f"The name {name} is taken. Choose another.")
    file = default_home() / "tools" / f"{name}.py"
    write_new_file(file, read_text(bundled("tools") / "_template.py").replace("new_tool", name))
    say(str(file))
    note(f'Edit it, then try it: agent tools run {name} "some text"')


@tools.command(context_settings={"ignore_unknown_options": True})  # so that the input can be "-3 + 4"
@click.argument("name")
@click.argument("text", metavar="[INPUT]", default="")
@run_options
def run(name: str, text: str, **flags: Any) -> int:
    """Call one tool, without the loop.

    INPUT is text for one argument, and a JSON object for several.

    \b
    Examples:
      agent tools run calculator "2^64 - 1"
      agent tools run clock '{"timezone": "Asia/Tokyo", "add_days": 30}'
    """
    from agent.loop.lone_tool_call import try_tool

    runner = open_runner(settings_and_session(flags)[0])
    tool = runner.catalog.find(name)
    for warning in runner.catalog.warnings:
        note(str(warning))
    display = display_for(flags)
    with display.monitor() as monitor:
        result = try_tool(runner, tool, text, monitor)
    [step], sources = result.steps, result.sources
    if flags["as_json"]:
        say(json_text(asdict(step) | {"sources": [asdict(source) for source in sources], "files": result.files}))
    elif step.error:
        note(f"Error: {step.observation}")
    else:
        say(step.observation)
    if sources and not flags["quiet"]:
        note("\n".join(f"{source.title} {source.url}" for source in sources))
    display.show_files(result.files)
    return int(step.error)
