"""A turn as the page shows it, whether it is going on or long over."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from langchain_core.messages import BaseMessage
from markupsafe import Markup

from agent.events import Result
from agent.evidence.notes import with_notes
from agent.messages.attachments import Attachment, attached_to
from agent.messages.rows import Rows, rows_in
from agent.messages.transcript import SECONDS, Call, calls_in
from agent.recording.results import stored_result
from agent.server.files import PICTURES, is_there
from agent.server.page.answers import answer_html
from agent.server.page.chats import Chats
from agent.server.page.live import Heard
from agent.server.page.rendering import plain, url
from agent.server.page.rewording import catalogue
from agent.store import Store
from agent.store.records import RunRecord


@dataclass(frozen=True)
class ShownStep:
    tool: str
    input: dict[str, Any]
    thought: str
    outcome: str  # "done", "failed", "refused", or "open" if it hasn't ended
    seconds: float | None = None
    text: str = ""  # its result, as the model read it
    rows: Rows | None = None  # they are shown in place of the text


@dataclass(frozen=True)
class Turn:
    record: RunRecord
    state: str  # a result's status, or "running", or "elsewhere" if another process runs it
    attachments: list[Attachment]
    steps: list[ShownStep]
    result: Result
    heard: Heard

    def answer(self, language: str) -> Markup:
        """While there is none, the draft."""
        citations = {
            source.number: (url("/source", run=self.record.id, n=index), plain(f"[{source.number}] {source.title}"))
            for index, source in enumerate(self.result.sources)
        }
        first, end, rest = (self.result.answer or self.heard.draft).partition("\n")
        if self.result.support == "not_found":  # it may be ours, in place of one that the model didn't give
            first = catalogue(language).get(first, first)
        return answer_html(first + end + rest, citations)

    @property
    def to_copy(self) -> str:
        return with_notes(self.result)

    @property
    def made(self) -> list[dict[str, Any]]:
        return [
            {"name": file.name, "is_there": is_there(file), "is_picture": file.suffix.lower() in PICTURES}
            for file in map(Path, self.result.files)
        ]

    def step_of(self, query: str) -> ShownStep | None:
        done = (step for step in reversed(self.steps) if step.outcome == "done")
        return next((step for step in done if query in step.input.values()), None)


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
    steps = [_shown(call) for call in calls_in(messages)]
    attachments = [file for message in messages[:1] for file in attached_to(message)]
    return Turn(run, state, attachments, steps, result, chats.heard.get(run.id, Heard()))


def _shown(call: Call) -> ShownStep:
    step = ShownStep(call.call["name"], call.call["args"], call.message.text.strip(), "open")
    if not call.result:
        return step
    seconds = call.result.response_metadata.get(SECONDS)  # an imported message's can be anything
    step = replace(step, text=call.result.text, seconds=seconds if isinstance(seconds, int | float) else None)
    if call.ran_and_failed and seconds is None:  # it was cut off, and may have taken effect
        return step
    if call.result.status == "error":
        return replace(step, outcome="failed" if call.ran_and_failed else "refused")
    return replace(step, outcome="done", rows=rows_in(call.result))
