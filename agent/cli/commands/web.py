"""`agent web`."""

import secrets
import threading
from functools import partial
from typing import Any

import click

from agent.cli.display.streams import stdout
from agent.cli.display.terminal import note
from agent.cli.opening import given_settings, note_tools_off, open_runner, settings_and_session
from agent.cli.options import attach_option, run_options
from agent.config.secrets import keep_secret
from agent.core.errors import require_extra
from agent.text.strings import json_text


@click.command()
@click.option("--port", type=click.IntRange(0, 65535), default=8765, metavar="N", help="Default: 8765.")
@click.option("--host", default="127.0.0.1", metavar="ADDRESS", help="Default: loopback.")
@click.option("--token", envvar="AGENT_WEB_TOKEN", help="Default: a new one at each start. Also AGENT_WEB_TOKEN.")
@click.option("--allow-host", "hosts", metavar="NAME", multiple=True, help="Accept this Host header too. Repeats.")
@click.option("--no-open", is_flag=True, help="Only print the address.")
@attach_option
@run_options
def web(
    port: int,
    host: str,
    token: str | None,
    hosts: tuple[str, ...],
    no_open: bool,
    attach: tuple[str, ...],
    **flags: Any,
) -> None:
    """Hold conversations in a browser, with each answer's evidence a click away.

    \b
    Examples:
      agent web --docs ~/contracts --data sales.xlsx
      agent web -c
    """
    require_extra("page", "agent web")
    from agent.models.local.opening import start_early

    settings, session = settings_and_session(flags, keeps_set_up=True)
    start_early(settings)
    import webbrowser

    from agent.server.gate import Access
    from agent.server.listen import listen, run_forever, url_of
    from agent.server.page.app import create_page
    from agent.server.page.chats import Chats
    from agent.server.page.rendering import url
    from agent.server.page.setups import Setups
    from agent.server.page.uploads import named_upload
    from agent.store.sessions import checked_name, new_session_name

    keep_secret(token := token or secrets.token_urlsafe(24))
    if attach and not session:
        session = new_session_name()
    with listen(host, port) as listener:
        runner = open_runner(settings, may_exit=False)
        setups = Setups(runner, given_settings(flags), session if flags["continued"] else None)
        chats = Chats(click.get_current_context().with_resource(setups))
        if session:
            runner.check_access(checked_name(session), chats.user)
            for source in attach:
                chats.uploads.add(session, named_upload(source, runner))
        note_tools_off(runner)
        for notice in runner.take_notices():
            note(notice)
        app = create_page(chats, Access(host, token, hosts), token)
        address = url_of(listener, url("/", token=token, c=session))
        click.echo(json_text({"url": address}) if flags["as_json"] else address, stdout())  # `say` would hide the token
        if not flags["quiet"]:
            note(f"The chat with {settings.model} is at that address. Ctrl-C stops it.")
        if not no_open:  # with no desktop, the call may last as long as the browser
            threading.Thread(target=partial(webbrowser.open, address), daemon=True).start()
        run_forever(app, listener)
