"""Showing a run's events as they happen: the answer on stdout, and the rest on stderr."""

import json
import re
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rich.cells import cell_len
from rich.console import Console, RenderableType
from rich.live import Live
from rich.spinner import Spinner
from rich.style import Style
from rich.text import Text

from agent import events
from agent.cli.display.quoted import request_rows, result_rows
from agent.cli.display.streams import own_line, plain, stderr, stdout
from agent.cli.display.terminal import is_interactive, say
from agent.core.monitor import Monitor
from agent.events import Event, Progress, Result, Step
from agent.evidence.notes import WITHOUT_NOTES, is_json, notes_on, warning_on, with_notes
from agent.text.ranking import fold
from agent.text.strings import one_line

if TYPE_CHECKING:
    from agent.loop.run import Run

_OBSERVATION_CHARACTERS = 240
_PROGRESS_LINE_SECONDS = 10


class Display:
    def __init__(self, quiet: bool = False, as_json: bool = False) -> None:
        self.is_quiet, self._as_json = quiet, as_json
        self._out, self._err = Console(file=stdout(), highlight=False), Console(file=stderr(), highlight=False)
        self._streams = stdout().isatty() and not as_json
        self.shows_status = self._err.is_terminal and not quiet
        self._live: Live | None = None
        self._draft = self._thought = ""
        self._pending: list[events.ToolCalled] = []
        self._parallel, self._indent = False, ""
        self._always_approved: set[str] = set()
        self._last_progress = ("", 0.0)

    def show_run(self, run: "Run") -> Result:
        self._draft, self._thought, self._pending = "", "", []
        try:
            for event in run:
                self.show(event)
        except KeyboardInterrupt:
            pass
        finally:
            result = run.stop()
            self.clear()
        self.show_result(result)
        return result

    @contextmanager
    def monitor(self) -> Iterator[Monitor]:
        """For work outside a run."""
        try:
            yield Monitor(self.show)
        finally:
            self.clear()

    def show(self, event: Event) -> None:
        match event:
            case events.Notice(text):
                self.line(text, "yellow")
            case Progress():
                self._progress(event)
            case events.ModelCalled(prompt):
                if prompt:
                    self.line(f"{prompt}\n", "dim")
                self._spin("Thinking")
            case events.AnswerDelta(text):
                self._draft += text
                self._show_draft()
            case events.AnswerDiscarded(lacking):
                self._draft = ""
                if lacking and not self.is_quiet:
                    self.line(f"↩ Sent back, since the evidence lacks: {one_line('; '.join(lacking), 200)}", "dim")
                self._spin("Thinking")
            case events.ToolCalled():
                self._parallel = bool(self._pending)
                self._pending.append(event)
                self._show_call(event.thought, event.tool, event.input)
                self._spin(f"Running {event.tool}")
            case events.ToolFinished(step):
                self._pending = self._pending[1:]
                self._show_observation(step, named=self._parallel)
            case events.Delegated(name, inner):
                outer, self._indent = self._indent, f"{self._indent}  {one_line(name, 40)} │ "
                pending, self._pending = self._pending, []
                self.show(inner)
                self._indent, self._pending = outer, pending
            case events.ApprovalRequested():
                self._ask_approval(event)

    def show_result(self, result: Result) -> None:
        if self._as_json:
            say(result.to_json())
        elif result.answer is not None and self._streams:
            from agent.cli.display.markdown import rendered

            with own_line():
                self._out.print(rendered(result.answer))
        elif result.answer is not None:
            say(with_notes(result) if _needs_its_notes(result) and not self.is_quiet else result.answer)
        if not self.is_quiet:
            notes = list(notes_on(replace(result, unverified=[])))
            if text := "\n".join(notes) or WITHOUT_NOTES.get(result.support):
                self.line(text, "dim")
        self.show_files(result.files)
        if result.unverified:
            self.line(warning_on(result), "yellow")
        if result.error:
            failed = result.status == "failed"
            self.line(f"Error: {result.error}" if failed else result.error, "red" if failed else "yellow")

    def show_files(self, files: list[str]) -> None:
        """Even when quiet, since nothing else says where they are. A replay of an export knows only their names."""
        for file in [] if self._as_json else map(Path, files):
            link = Style(link=file.as_uri() if file.is_absolute() else None)
            self._print(Text.assemble("File: ", (plain(str(file)), link)))

    def line(self, text: str, style: str = "") -> None:
        self._print(Text(plain(self._indent + text), style))

    def _print(self, text: Text) -> None:
        self.clear()
        with own_line():
            self._err.print(text, soft_wrap=True)

    def _show_call(self, thought: str, tool: str, arguments: dict[str, Any]) -> None:
        if self.is_quiet:
            return
        if thought and thought != self._thought:
            self.line(one_line(thought, 400), "dim italic")
        self._thought = thought
        name = f"→ {one_line(tool, 80)} "
        self._print(Text.assemble(self._indent, (name, "bold cyan"), one_line(_written(arguments), 400)))

    def _show_observation(self, step: Step, named: bool) -> None:
        if self.is_quiet:
            return
        mark, style = ("✗", "red") if step.error else ("←", "green")
        whose = f"{step.tool} {one_line(_written(step.input), 30)}: " if named else ""
        lines = [line.rstrip() for line in plain(step.observation).splitlines() if line.strip()]
        if len(lines) <= 1:
            self.line(f"{mark} {whose}{one_line(''.join(lines), _OBSERVATION_CHARACTERS)}", style)
            return
        if whose:
            self.line(f"{mark} {whose}".rstrip(), style)
        for row in result_rows(lines, self._width()):
            self.line(f"{mark} {row}", style)

    def _width(self) -> int:
        """Of what follows the indent. A log has no edge."""
        return self._err.width - cell_len(self._indent) if stderr().isatty() else sys.maxsize

    def _ask_approval(self, request: events.ApprovalRequested) -> None:
        if request.tool in self._always_approved:
            request.approve()
            return
        if not (is_interactive() and stderr().isatty()):
            remedy = "--allow or --yes allows it."
            self.line(f"{request.tool} needs confirmation, and there is no terminal. {remedy}", "yellow")
            return
        for row in request_rows(request.tool, request.input, self._width()):
            self.line(row, "bold")
        self._err.print(Text("Run it? [y]es, [a]lways for this tool, or [N]o, with any reason: "), end="")
        typed = sys.stdin.readline().strip()
        if fold(typed) in ("a", "always"):
            self._always_approved.add(request.tool)
        if fold(typed) in ("y", "yes", "はい", "a", "always"):
            request.approve()
        else:
            request.refuse(re.sub(r"(?i)^(?:no?|ｎ|いいえ)(?:[\s,:、。]+|$)", "", typed))

    def _progress(self, progress: Progress) -> None:
        if self.is_quiet:
            return
        share = f" {progress.done / progress.total:.0%}" if progress.total else ""
        if self._err.is_terminal and progress.total:
            filled = round(20 * progress.done / progress.total)
            self._spin(f"{progress.label} {'━' * filled}{'╌' * (20 - filled)}{share}")
        elif self._err.is_terminal:
            self._spin(progress.label)
        elif progress.total:
            label, shown_at = self._last_progress
            if label != progress.label or time.monotonic() - shown_at > _PROGRESS_LINE_SECONDS:
                self._last_progress = progress.label, time.monotonic()
                self.line(f"{progress.label}{share}")

    def _spin(self, text: str) -> None:
        if self.shows_status:
            self.show_status(Spinner("dots", Text(plain(text), "dim")))

    def show_status(self, status: RenderableType) -> None:
        """It stays until anything else is shown."""
        if self.shows_status:
            self._update(self._err, status)

    def _show_draft(self) -> None:
        if self._streams:
            from agent.cli.display.markdown import Tail

            self._update(self._out, Tail(self._draft))

    def _update(self, console: Console, content: RenderableType) -> None:
        if self._live and self._live.console is console:
            self._live.update(content)
            return
        self.clear()
        self._live = Live(
            content, console=console, transient=True, refresh_per_second=8, redirect_stdout=False, redirect_stderr=False
        )
        self._live.start(refresh=True)

    def clear(self) -> None:
        if live := self._live:
            self._live = None
            live.update("")
            live.stop()


def _needs_its_notes(result: Result) -> bool:
    """In a file or a pipe. A program may be reading a bare value, or the answer to a plain sum."""
    answer = result.answer or ""
    if is_json(answer) or not any(map(str.isalpha, answer)):
        return False
    return bool(result.queries or result.searched) or any(each.cited for each in result.sources)


def _written(arguments: dict[str, Any]) -> str:
    values = list(arguments.values())
    if len(values) == 1 and isinstance(values[0], str):
        return values[0]
    return json.dumps(arguments, ensure_ascii=False, default=str)
