"""`agent doctor`."""

from dataclasses import asdict
from typing import Any

import click

from agent.cli.display.terminal import say
from agent.cli.options import run_options
from agent.text.strings import json_text


@click.command()
@run_options
def doctor(**flags: Any) -> int:
    """Check the settings, device, extras, tools and store.

    Each problem comes with what to do. No model is called.
    """
    from agent.cli.diagnostics import run_checks

    problems, section = 0, ""
    for finding in run_checks(flags):
        problems += finding.is_problem
        if flags["as_json"]:
            say(json_text(asdict(finding)))
            continue
        if finding.section != section:
            say(f"\n{finding.section}" if section else finding.section)
            section = finding.section
        say(f"{'✗' if finding.is_problem else ' '} {finding.text}")
    if not flags["as_json"]:
        say(f"\nProblems: {problems}" if problems else "\nNo problems found.")
    return int(bool(problems))
