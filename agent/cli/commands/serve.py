"""`agent serve`."""

from typing import Any

import click

from agent.cli.display.terminal import note
from agent.cli.opening import display_for, open_runner, settings_for_others
from agent.cli.options import refuse_session, run_options
from agent.config.secrets import keep_secret
from agent.core.errors import UsageError, require_extra


@click.command()
@click.option("--port", type=click.IntRange(0, 65535), default=8000, metavar="N", help="Default: 8000.")
@click.option("--host", default="127.0.0.1", metavar="ADDRESS", help="Default: loopback. Any other needs a token.")
@click.option("--token", envvar="AGENT_SERVE_TOKEN", help="The API key that callers must send. Also AGENT_SERVE_TOKEN.")
@click.option("--allow-host", "hosts", metavar="NAME", multiple=True, help="Accept this Host header too. Repeats.")
@click.option("--allow-origin", "origins", metavar="URL", multiple=True, help="Let this web origin call. Repeats.")
@run_options
def serve(
    port: int, host: str, token: str | None, hosts: tuple[str, ...], origins: tuple[str, ...], **flags: Any
) -> None:
    """Serve the agent, with its tools, as an OpenAI-compatible API.

    \b
    Example:
      agent serve --port 8000 --add-tool wikipedia
    """
    require_extra("serve", "agent serve")
    from agent.config.settings import NOBODY
    from agent.server.app import create_app
    from agent.server.gate import Access
    from agent.server.listen import listen, run_forever, url_of

    refuse_session(flags, "Each caller sends its own history")
    if flags["yes"]:
        raise UsageError("A server refuses tools that need confirmation, so --yes doesn't apply.")
    if flags["user"] not in (None, NOBODY) and not token:
        raise UsageError("Anyone on this machine could read that user's facts, so --user needs --token.")
    if any(flags[name] is not None for name in ("memory", "memory_tokens", "window", "embeddings")):
        note("Each caller sends its own history, so the memory options have no effect.")
    access = Access(host, token, hosts, origins)
    keep_secret(token)
    runner = open_runner(settings_for_others(flags | {"yes": "false"})[0], may_exit=False)
    display = display_for(flags)
    with listen(host, port) as listener:
        for notice in (*runner.take_notices(), *map(runner.tools.why_off, runner.tools.off)):
            display.line(notice, "yellow")
        with display.monitor() as monitor:
            runner.check_cost_limit()
            runner.models.backend(monitor)
        display.line(f"Serving {runner.settings.model} at {url_of(listener)}. Ctrl-C stops.")
        run_forever(create_app(runner, access, (lambda line: None) if flags["quiet"] else display.line), listener)
