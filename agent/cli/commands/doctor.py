"""`agent doctor`."""

from typing import Any

import click

from agent.cli.display.terminal import say
from agent.cli.options import Flags, run_options


@click.command()
@run_options
def doctor(**flags: Any) -> int:
    """Check the settings, device, extras, tools and store.

    Each problem comes with what to do. No model is called.
    """
    return _report(flags)


def _report(flags: Flags) -> int:
    from dataclasses import asdict

    from agent.cli.diagnostics import run_checks
    from agent.text.strings import json_text

    problems, section = 0, ""
    for finding in run_checks(flags):
        problems += finding.is_problem
        if flags["as_json"]:
            say(json_text(asdict(finding)))
            continue
        if finding.section != section:
            say(f"{finding.section}" if not section else f"\n{finding.section}")
            section = finding.section
        say(f"{'✗' if finding.is_problem else ' '} {finding.text}")
    if not flags["as_json"]:
        say(f"\nProblems: {problems}" if problems else "\nNo problems found.")
    return int(bool(problems))
