"""`agent chat`."""

from typing import Any

import click

from agent.cli.options import open_runner, run_options, settings_and_session


@click.command()
@run_options
def chat(**flags: Any) -> None:
    """Hold a conversation.

    Type /help for the commands. When input is piped, each line is a turn.

    \b
    Examples:
      agent chat -s trip --add-tool wikipedia
      agent chat -c
    """
    from agent.cli.conversation import Conversation

    settings, session = settings_and_session(flags)
    Conversation(open_runner(settings), session, flags["quiet"], flags["as_json"]).hold()
