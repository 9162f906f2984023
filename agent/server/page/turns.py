"""A turn as the page shows it, whether it is going on or long over."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import takewhile
from pathlib import Path
from typing import Any

from langchain_core.messages import BaseMessage
from markupsafe import Markup

from agent.events import Result
from agent.evidence.notes import with_notes
from agent.messages.attachments import Attachment, attached_to
from agent.messages.signature import QUERYING
from agent.messages.transcript import SECONDS, Call, calls_in
from agent.recording.results import stored_result
from agent.server.files import PICTURES, is_there
from agent.server.page.answers import answer_html
from agent.server.page.chats import Chats
from agent.server.page.live import Heard
from agent.server.page.rendering import plain, url
from agent.store import Store
from agent.store.records import RunRecord

_REMARK = re.compile(r"\(.*\.\)")  # a whole sentence in brackets, which a cell such as (株)佐藤 is not


@dataclass(frozen=True)
class ShownStep:
    tool: str
    input: dict[str, Any]
    thought: str
    outcome: str  # "done", "failed", "refused", or "open" if it hasn't ended
    seconds: float | None = None
    text: str = ""  # its result, but for the rows
    rows: list[list[str]] = field(default_factory=list)  # a query's, with the header first


@dataclass(frozen=True)
class Turn:
    record: RunRecord
    state: str  # a result's status, or "running", or "elsewhere" if another process runs it
    attachments: list[Attachment]
    steps: list[ShownStep]
    result: Result
    heard: Heard

    @property
    def answer(self) -> Markup:
        """While there is none, the draft."""
        citations = {
            source.number: (url("/source", run=self.record.id, n=index), plain(f"[{source.number}] {source.title}"))
            for index, source in enumerate(self.result.sources)
        }
        return answer_html(self.result.answer or self.heard.draft, citations)

    @property
    def to_copy(self) -> str:
        return with_notes(self.result)

    @property
    def made(self) -> list[dict[str, Any]]:
        return [
            {"name": file.name, "is_there": is_there(file), "is_picture": file.suffix.lower() in PICTURES}
            for file in map(Path, self.result.files)
        ]

    def rows_of(self, query: str) -> ShownStep | None:
        return next((step for step in reversed(self.steps) if step.rows and query in step.input.values()), None)


def result_of(store: Store, run: RunRecord) -> Result:
    """An imported turn made no files, whatever paths it names."""
    result = stored_result(store, run)
    return result if run.settings else replace(result, files=[])


def turn_of(chats: Chats, run: RunRecord) -> Turn:
    store, live = chats.store, chats.live(run.session)
    messages: Sequence[BaseMessage]
    if run.status is None and live and live.run.record.id == run.id:  # drawn at each token, so not from the store
        state, messages, result = "running", live.run.context.transcript, Result(run.id, run.session, "interrupted")
    else:
        is_elsewhere = store.is_going_on(run)
        run = run if run.status else store.runs.get(run.id)  # it may have ended just now
        messages, result = store.runs.messages(run), result_of(store, run)
        state = "elsewhere" if is_elsewhere and not run.status else result.status
    calls = list(calls_in(messages))
    setup = store.runs.setup(run) if calls else None
    querying = {tool.name for tool in setup.tools if tool.metadata.get("kind") in QUERYING} if setup else set()
    steps = [_shown(call, call.call["name"] in querying) for call in calls]
    attachments = [file for message in messages[:1] for file in attached_to(message)]
    return Turn(run, state, attachments, steps, result, chats.heard.get(run.id, Heard()))


def _shown(call: Call, gives_rows: bool) -> ShownStep:
    step = ShownStep(call.call["name"], call.call["args"], call.message.text.strip(), "open")
    if not call.result:
        return step
    seconds = call.result.response_metadata.get(SECONDS)  # an imported message's can be anything
    step = replace(step, text=call.result.text, seconds=seconds if isinstance(seconds, int | float) else None)
    if call.ran_and_failed and seconds is None:  # it was cut off, and may have taken effect
        return step
    if call.result.status == "error":
        return replace(step, outcome="failed" if call.ran_and_failed else "refused")
    return replace(_with_rows(step) if gives_rows else step, outcome="done")


def _with_rows(step: ShownStep) -> ShownStep:
    """The rows end at the tool's first remark. One with a bar in a cell stays whole, or the others would shift."""
    lines = step.text.split("\n")
    rows = list(takewhile(lambda line: not _REMARK.fullmatch(line), lines))
    if len(rows) < 2:
        return step
    bars = rows[0].count(" | ")
    cells = [row.split(" | ") if row.count(" | ") == bars else [row] for row in rows]
    return replace(step, rows=cells, text="\n".join(lines[len(rows) :]))
