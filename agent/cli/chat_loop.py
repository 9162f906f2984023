"""Reading a chat's lines. Each is a slash command or a question."""

import re
from collections.abc import Iterator
from functools import partial

from agent.cli.chat_commands import CHOICES, COMMANDS
from agent.cli.conversation import Conversation, FatalError
from agent.cli.display.terminal import checked_input, is_interactive
from agent.cli.line_input import piped_lines, typed_lines
from agent.config.settings import OWNER
from agent.core.errors import AgentError, UsageError
from agent.events import EXIT_CODES
from agent.text.ranking import fold
from agent.text.strings import QUESTION_CHARACTERS

_LEAVE = {"exit", "quit", "/exit", "/quit"}
_HISTORY = 200
_COMMAND = re.compile(r"/[^/]*")  # /etc/hosts is a path


def run_chat(chat: Conversation) -> int:
    """The exit code."""
    lines = _lines(chat)
    chat.introduce()
    try:
        for line in lines:
            if fold(line).strip() in _LEAVE:
                break
            _take(chat, line)
    finally:
        chat.say_how_to_continue()
    if is_interactive():
        return 0
    return min((EXIT_CODES[status] for status in chat.bad_endings), default=0)


def _lines(chat: Conversation) -> Iterator[str]:
    if not is_interactive():
        return piped_lines(QUESTION_CHARACTERS)
    chat.display.line(f"{chat.runner.settings.model}. /help lists the commands; Ctrl-D leaves.", "dim")
    earlier = chat.runner.store.runs.questions_of(chat.runner.settings.user or OWNER, _HISTORY)
    return typed_lines(earlier, partial(_completions, chat), chat.take_typed)


def _take(chat: Conversation, line: str) -> None:
    name, argument, *_ = *line.strip().split(maxsplit=1), "", ""
    try:
        if command := COMMANDS.get(fold(name)):
            command(chat, argument)
        elif _COMMAND.fullmatch(fold(name)):
            raise UsageError(f"There is no command {name}. /help lists them. To ask about it, put it in quotes.")
        elif question := line.strip() if is_interactive() else checked_input(line, QUESTION_CHARACTERS):
            chat.ask(question, chat.files_for(question))
    except FatalError as fatal:
        raise fatal.args[0] from fatal.args[0].__cause__
    except AgentError as error:
        chat.bad_endings.add("failed")
        chat.display.line(f"Error: {error}", "red")
    except KeyboardInterrupt:
        chat.display.line("Interrupted.", "yellow")


def _completions(chat: Conversation, typed: str) -> list[str]:
    """Whole lines."""
    name, space, _ = typed.partition(" ")
    if space and name in CHOICES:
        return [f"{name} {choice}" for choice in CHOICES[name](chat)]
    return [*COMMANDS, "/exit"]
