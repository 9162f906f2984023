"""Asking a row again without repeating what its tools did."""

from agent.loop.delegation import RUNNER
from agent.loop.runner import Runner
from agent.messages.transcript import calls_in
from agent.store.records import RunRecord
from agent.toolbox.define import option_of


def tools_with_effects(runner: Runner) -> set[str]:
    """A delegate is safe to repeat only within its run, since it then goes on with its own."""
    tools = runner.tools
    return {name for name, tool in tools.by_name.items() if name not in tools.idempotent or option_of(tool, RUNNER)}


def has_acted(runner: Runner, run: RunRecord) -> bool:
    names = tools_with_effects(runner)
    return bool(run.begun) and any(call.call["name"] in names for call in calls_in(runner.store.runs.messages(run)))
