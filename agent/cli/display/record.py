"""A stored run as text."""

from collections.abc import Iterator

from agent.cli.display.terminal import local_time, usage_line
from agent.messages.transcript import SECONDS, TRACEBACK, calls_in, readable, step_of
from agent.recording.results import stored_result
from agent.store import Store
from agent.store.records import RunRecord
from agent.text.strings import json_text


def lines_of(store: Store, record: RunRecord, in_full: bool) -> Iterator[str]:
    result = stored_result(store, record)
    model = record.settings["values"]["model"] if record.settings else "imported"
    undone = ", undone" if record.position < 0 else ""
    yield f"Run {record.id} in session {record.session}, {local_time(record.started)}, {model}{undone}"
    yield f"\nQuestion: {record.question}"
    if in_full:
        yield from _model_calls(store, record)
    yield from _steps(store, record, in_full)
    yield "" if result.answer is None else f"\nAnswer: {result.answer}"
    for source in result.sources:
        number = f"[{source.number}] " if source.number else ""
        yield f"{'Source' if source.cited else 'Consulted'}: {number}{source.title} {source.url}"
        if source.quote:
            yield f"Quote: {' '.join(source.quote.split())}"
    for label, texts in (("Query", result.queries), ("Sum", result.sums), ("Searched", result.searched)):
        yield from (f"{label}: {' '.join(text.split())}" for text in texts)
    yield from (f"File: {file}" for file in result.files)
    if result.support:
        yield f"Support: {result.support}"
    yield from (f"Pending: {call.tool} {json_text(call.input)}" for call in result.pending)
    if result.unverified:
        yield f"Unverified: {', '.join(result.unverified)}"
    yield f"Status: {record.status or 'unfinished'}. {result.error or ''}".strip()
    yield f"Usage: {result.usage.model_calls} model calls, {usage_line(result.usage)}"


def _steps(store: Store, record: RunRecord, in_full: bool) -> Iterator[str]:
    for call in calls_in(store.runs.messages(record)):
        if not call.result:
            continue
        step = step_of(call.message, call.call, call.result)
        details = call.result.response_metadata if in_full else {}
        yield f"\nThought: {step.thought}" if step.thought else ""
        yield f"Action: {step.tool} {json_text(step.input)}{_took(details.get(SECONDS))}"
        yield f"{'Error' if step.error else 'Observation'}: {step.observation}"
        if TRACEBACK in details:
            yield details[TRACEBACK].rstrip()


def _model_calls(store: Store, record: RunRecord) -> Iterator[str]:
    """Each step's prompt begins with the last one, so only what is new is shown."""
    last: list[str] = []
    for number, call in enumerate(store.runs.calls(record, with_memory=True), 1):
        yield f"\n── Model call {number}, {call.purpose}{_took(call.seconds)}"
        is_continued = last and call.prompt[: len(last)] == last
        if is_continued:
            yield f"(as in call {number - 1}, and then)"
        yield from call.prompt[len(last) if is_continued else 0 :]
        yield f"reply: {readable(call.reply)}"
        last = call.prompt
    yield "\n── Steps"


def _took(seconds: float | None) -> str:
    return "" if seconds is None else f" ({seconds:.2f} s)"
