"""The result of a past run, from what was stored."""

from agent.events import Result
from agent.evidence.sources import sources_in
from agent.messages.transcript import steps_in
from agent.store import Store
from agent.store.records import RunRecord


def stored_result(store: Store, run: RunRecord) -> Result:
    messages, status = store.runs.messages(run), run.status or "interrupted"
    found = steps_in(messages), sources_in(messages, run.answer), run.unverified
    return Result(run.id, run.session, status, run.answer, run.error, *found, store.runs.usage(run), run.pending)
