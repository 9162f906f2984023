"""The result of a past run, from what was stored."""

from dataclasses import replace

from langchain_core.messages import AIMessage

from agent.events import Result, Source, Support
from agent.evidence.sources import numbered_sources
from agent.evidence.support import Evidence
from agent.messages.transcript import GROUNDS, files_made_in, steps_in
from agent.store import Store
from agent.store.records import RunRecord


def stored_result(store: Store, run: RunRecord) -> Result:
    messages, status = store.runs.messages(run), run.status or "interrupted"
    sources = {number: found.source for number, found in numbered_sources(messages).items()}
    found = steps_in(messages), list(sources.values()), run.unverified
    result = Result(run.id, run.session, status, run.answer, run.error, *found, store.runs.usage(run), run.pending)
    result = replace(result, files=files_made_in(messages))
    if run.answer is None or not messages:
        return result
    if run.settings and (kept := messages[-1].response_metadata.get(GROUNDS)):
        quoted = [Source(**each) for each in kept["cited"]]
        sources |= {source.number: source for source in quoted if source.number}
        result = replace(result, **{name: value for name, value in kept.items() if name != "cited"})
        return replace(result, sources=[sources[number] for number in sorted(sources)] or quoted)
    # It was imported, or stored by an earlier release, whose own check of it stands.
    sources_cited = Evidence(messages).grounds_of(AIMessage(run.answer)).sources
    has_results = any(not step.error for step in result.steps)
    support: Support = "unsupported" if run.unverified else "sources" if has_results else "model"
    return replace(result, sources=sources_cited, support=support)
