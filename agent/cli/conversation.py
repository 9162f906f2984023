"""A chat's state, and what its questions and slash commands do to it."""

import shlex
from collections.abc import Sequence
from typing import Any

from agent.cli.display.run import Display
from agent.cli.display.terminal import is_interactive, usage_line
from agent.cli.mentions import mentioned_files
from agent.config.declaring import Is
from agent.config.fields import settings_with
from agent.config.loading import load_settings
from agent.config.settings import EARLIER, FROM_ASSISTANT, FROM_SESSION
from agent.core.errors import AgentError
from agent.documents.originals import note_places
from agent.documents.reading import read_attachment
from agent.events import Status
from agent.loop.options import RunOptions
from agent.loop.runner import Runner
from agent.messages.attachments import Attachment
from agent.store.records import OUT_OF_TIME
from agent.store.sessions import checked_name, new_session_name
from agent.text.strings import one_line

_LAST_TURNS = 3


class Conversation:
    def __init__(self, runner: Runner, session: str | None, display: Display, flags: dict[str, Any]) -> None:
        """`flags` are the settings that the command line gave."""
        self.runner, self.display, self.flags = runner, display, flags
        self.session = new_session_name() if session is None else checked_name(session)
        self.files: list[Attachment] = []  # for the next question
        self.typed_already = ""  # what the next prompt starts with
        self.bad_endings: set[Status] = set()

    def introduce(self) -> None:
        self.runner.check_access(self.session, self.runner.settings.user)
        turns = self.runner.store.runs.turns(self.session, _LAST_TURNS)
        if turns and not self.display.is_quiet:
            self.display.line(f"Going on with {self.session}, from turn {turns[-1].position}:", "bold")
            for turn in turns:
                self.display.line(f"> {one_line(turn.question, 200)}", "dim")
                self.display.line(one_line(turn.answer or "(no answer)", 300), "dim")
        for notice in self.runner.take_notices():
            self.display.line(notice, "yellow")

    def ask(self, question: str, files: Sequence[Attachment] = ()) -> None:
        try:
            run = self.runner.start(question, self.session, RunOptions(files=files))
            note_places(files, self.runner.settings.home, run.record.id)
            result = self.display.show_run(run)
        except AgentError as error:
            if not is_interactive():
                raise FatalError(error) from error  # wrong settings or a broken store: every later line would fail too
            self.display.line(f"Error: {error}", "red")
            return
        if result.status == "failed" or (result.error or "").startswith(OUT_OF_TIME):
            self.bad_endings.add(result.status)
        if is_interactive() and not self.display.is_quiet:
            self.display.line(f"{usage_line(result.usage)}\n", "dim")

    def files_for(self, question: str, earlier: Sequence[Attachment] = ()) -> list[Attachment]:
        found, missing = mentioned_files(question)
        for name in missing:
            self.display.line(f"There is no file {name}, so @{name} is sent as text.", "yellow")
        mentioned = [read_attachment(source, self.runner.settings) for source in found]
        not_replaced = [file for file in earlier if all(file["name"] != each["name"] for each in mentioned)]
        files, self.files = [*not_replaced, *self.files, *mentioned], []
        return self.runner.usable(files)

    def change(self, **changes: Any) -> None:
        now = self.runner.settings
        unstored = now.model_dump(include={*settings_with(Is.PER_COMMAND), "home"})
        stored = now.stored()
        stored["values"] |= {name: value for name, value in changes.items() if isinstance(value, list)}
        given = {name: value for name, value in changes.items() if not isinstance(value, list)}
        if "model" in changes and now.origins.get("context_window") in ("flag", EARLIER, FROM_SESSION):
            del stored["values"]["context_window"]  # it was the last model's
        changed = load_settings(unstored | given, stored)
        changed.origins.update({name: FROM_ASSISTANT for name in stored["from_assistant"] if name not in changes})
        self.runner.change_settings(changed)

    def say_how_to_continue(self) -> None:
        if self.runner.store.sessions.exists(self.session):
            self.display.line(f"To continue: agent chat -s {shlex.quote(self.session)} -c", "dim")

    def take_typed(self) -> str:
        typed, self.typed_already = self.typed_already, ""
        return typed


class FatalError(Exception):
    """Carries an error past the handling of one line's."""
