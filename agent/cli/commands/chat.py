"""`agent chat`."""

from typing import Any

import click

from agent.cli.display.streams import hide_piped_input
from agent.cli.opening import display_for, given_settings, note_tools_off, open_runner, settings_and_session
from agent.cli.options import attach_option, run_options


@click.command()
@attach_option
@run_options
def chat(attach: tuple[str, ...], **flags: Any) -> int:
    """Hold a conversation.

    Type /help for the commands. When input is piped, each line is a turn, and the exit code is 1 if any failed,
    or 3 if one reached --timeout.

    \b
    Examples:
      agent chat -s trip --add-tool wikipedia
      agent chat -c
    """
    from agent.models.local.opening import start_early

    settings, session = settings_and_session(flags, keeps_set_up=True)
    start_early(settings)
    from agent.cli.chat_loop import run_chat
    from agent.cli.conversation import Conversation
    from agent.documents.reading import read_attachment

    hide_piped_input()
    runner = open_runner(settings, flags["as_json"])
    note_tools_off(runner)
    conversation = Conversation(runner, session, display_for(flags), given_settings(flags))
    conversation.files = [read_attachment(source, settings) for source in attach]
    return run_chat(conversation)
