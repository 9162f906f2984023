"""The turns of a chat, and its slash commands."""

import re
import shlex
from collections.abc import Callable, Sequence
from typing import ClassVar

from agent.cli.display.run import Display, usage_line
from agent.cli.display.terminal import checked_input, is_interactive
from agent.cli.line_input import piped_lines, typed_lines
from agent.cli.mentions import mentioned_files
from agent.config.loading import load_settings
from agent.core.errors import AgentError, UsageError
from agent.documents.reading import read_attachment
from agent.events import EXIT_CODES, Status
from agent.loop.runner import Runner
from agent.memory import recall
from agent.messages.attachments import Attachment
from agent.messages.transcript import readable, role_of
from agent.store.records import OUT_OF_TIME
from agent.store.sessions import checked_name, new_session_name
from agent.text.ranking import fold
from agent.text.strings import QUESTION_CHARACTERS, one_line

_LEAVE = {"exit", "quit", "/exit", "/quit"}
_HISTORY = 200
_COMMAND = re.compile(r"/[^/]*")  # /etc/hosts is a path


def _first_word_and_rest(line: str) -> tuple[str, str]:
    first, rest, *_ = *line.strip().split(maxsplit=1), "", ""
    return first, rest


class Conversation:
    def __init__(
        self, runner: Runner, session: str | None, quiet: bool, as_json: bool, attach: Sequence[str] = ()
    ) -> None:
        self._runner, self._quiet = runner, quiet
        self._session = new_session_name() if session is None else checked_name(session)
        self._display = Display(quiet, as_json)
        self._files = [read_attachment(source, runner.settings) for source in attach]  # for the next question
        self._endings: set[Status] = set()

    def hold(self) -> int:
        """The exit code."""
        if is_interactive():
            self._display.line(f"{self._runner.settings.model}. /help lists the commands; Ctrl-D leaves.", "dim")
            earlier = [run.question for run in reversed(self._runner.store.runs.latest(_HISTORY))]
            lines = typed_lines(earlier, [*self._COMMANDS, "/exit"])
        else:
            lines = piped_lines(QUESTION_CHARACTERS)
        for notice in self._runner.take_notices():
            self._display.line(notice, "yellow")
        try:
            for line in lines:
                if fold(line).strip() in _LEAVE:
                    break
                self._take(line)
        finally:
            self._say_how_to_continue()
        if is_interactive():
            return 0
        return min((EXIT_CODES[status] for status in self._endings), default=0)

    def _take(self, line: str) -> None:
        name, argument = _first_word_and_rest(line)
        try:
            if command := self._COMMANDS.get(fold(name)):
                command(self, argument)
                return
            if _COMMAND.fullmatch(fold(name)):
                raise UsageError(f"There is no command {name}. /help lists them. To ask about it, put it in quotes.")
            question = line.strip() if is_interactive() else checked_input(line, QUESTION_CHARACTERS)
            files = self._mentioned_in(question)
        except AgentError as error:
            self._endings.add("failed")
            self._display.line(f"Error: {error}", "red")
        except KeyboardInterrupt:
            self._display.line("Interrupted.", "yellow")
        else:
            if question:
                self._ask(question, files)

    def _mentioned_in(self, question: str) -> list[Attachment]:
        found, missing = mentioned_files(question)
        for name in missing:
            self._display.line(f"There is no file {name}, so @{name} is sent as text.", "yellow")
        files = [*self._files, *(read_attachment(source, self._runner.settings) for source in found)]
        if question:
            self._files = []
            self._runner.check_attachments(files)
        return files

    def _ask(self, question: str, files: Sequence[Attachment]) -> None:
        try:
            result = self._display.show_run(self._runner.start(question, self._session, files=files))
        except AgentError as error:
            if not is_interactive():
                raise  # wrong settings or a broken store: every later line would fail too
            self._display.line(f"Error: {error}", "red")
            return
        if result.status == "failed" or (result.error or "").startswith(OUT_OF_TIME):
            self._endings.add(result.status)
        if is_interactive() and not self._quiet:
            self._display.line(f"{usage_line(result.usage)}\n", "dim")

    def _say_how_to_continue(self) -> None:
        if self._runner.store.sessions.exists(self._session):
            self._display.line(f"To continue: agent chat -s {shlex.quote(self._session)} -c", "dim")

    def _change(self, **changes: str) -> None:
        now = self._runner.settings
        unstored = now.model_dump(include={"yes", "allow", "show_prompt", "debug", "home"})
        self._runner.change_settings(load_settings(unstored | changes, now.stored()))

    def _help(self, argument: str) -> None:
        """Show this list."""
        lines = [f"{name:8} {command.__doc__}" for name, command in self._COMMANDS.items()]
        keys = "@FILE attaches a file. Alt-Enter starts a new line. Ctrl-C stops a turn. Up and Ctrl-R find old lines."
        self._display.line("\n".join([*lines, "/exit    Leave.", keys]))

    def _tools(self, argument: str) -> None:
        """List the tools in use."""
        tools = self._runner.tools.signatures.values()
        self._display.line("\n".join(f"{t}: {one_line(t.description, 200)}" for t in tools) or "No tools.")

    def _memory(self, kind: str) -> None:
        """Show what the model remembers. /memory KIND changes the kind."""
        if kind:
            self._change(memory=kind)
            self._display.line(f"Memory: {self._runner.settings.memory}")
            return
        with self._display.monitor() as monitor:
            history = self._runner.history(self._session, monitor)
            messages = recall(history, "")
        lines = [f"{role_of(message)}: {one_line(readable(message), 200)}" for message in messages]
        self._display.line(
            "\n".join([*lines, f"Memory: {history.settings.memory}, {history.tokens(messages):,} tokens"])
        )

    def _model(self, name: str) -> None:
        """Show the model. /model NAME changes it, and keeps the conversation."""
        if name:
            self._change(model=name)
        self._display.line(f"Model: {self._runner.settings.model}")

    def _new(self, name: str) -> None:
        """Start a new session. /new NAME names it."""
        if name and self._runner.store.sessions.exists(name):
            raise UsageError(f"The session {name!r} already exists. Choose another name.")
        self._say_how_to_continue()
        self._session = name or new_session_name()
        self._display.line(f"New session: {self._session}")

    _COMMANDS: ClassVar[dict[str, Callable[["Conversation", str], None]]] = {
        "/help": _help,
        "/tools": _tools,
        "/memory": _memory,
        "/model": _model,
        "/new": _new,
    }
