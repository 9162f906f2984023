"""`agent mcp`."""

from typing import Any

import click

from agent.cli.display.streams import hide_piped_input, stdin, stdout
from agent.cli.opening import display_for, open_runner, settings_for_others
from agent.cli.options import run_options
from agent.core.errors import require_extra


@click.command()
@run_options
def mcp(**flags: Any) -> None:
    """Serve the agent over MCP, on stdin and stdout, as the tool ask(question).

    Each question starts afresh, unless -s names a session. A tool that needs confirmation needs --allow.
    """
    require_extra("mcp", "agent mcp")
    from agent.config.settings import OWNER
    from agent.loop.options import RunOptions
    from agent.server.mcp import serve_mcp

    settings, session = settings_for_others(flags)
    hide_piped_input()
    log = display_for(flags).line
    runner = open_runner(settings, may_exit=False)
    runner.check_cost_limit()
    options = RunOptions(by_program=True)
    if session and not flags["user"] and runner.store.sessions.holder(session).user == OWNER:
        options = RunOptions(by_program=True, settings={"user": None})  # the owner's session, without the owner's facts
    serve_mcp(runner, session, options, stdin(), stdout(), log)
