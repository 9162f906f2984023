"""A run's sources, and which of them its answer cites."""

from collections.abc import Sequence

from langchain_core.messages import BaseMessage

from agent.events import Source
from agent.messages.citations import cited_in
from agent.messages.transcript import calls_in


def numbered_sources(messages: Sequence[BaseMessage]) -> dict[int, Source]:
    # An imported message's artifact can be anything, and an older one has no numbers.
    lists = [c.result.artifact for c in calls_in(messages) if c.result and isinstance(c.result.artifact, list)]
    items = [s for part in lists for s in part if isinstance(s, dict) and s.keys() - {"number"} == {"title", "url"}]
    by_url = {str(item["url"]): item for item in reversed(items)}
    in_order = [by_url[url] for url in dict.fromkeys(str(item["url"]) for item in items)]
    sources = {}
    for position, item in enumerate(in_order, 1):
        number = item["number"] if isinstance(item.get("number"), int) else position
        sources[number] = Source(item["title"], item["url"])
    return dict(sorted(sources.items()))


def sources_in(messages: Sequence[BaseMessage], answer: str | None = None) -> list[Source]:
    cited = cited_in(answer or "")
    return [Source(source.title, source.url, n in cited) for n, source in numbered_sources(messages).items()]


def unfounded_marks(answer: str, messages: Sequence[BaseMessage], evidence: Sequence[str]) -> list[str]:
    """`[1, 2]` may be a list that the person gave, or a tool that has no sources."""
    sourceless = [call.result.text for call in calls_in(messages) if call.result and not call.result.artifact]
    cited = cited_in(answer, [*evidence, *sourceless])
    return [f"[{number}]" for number in sorted(cited - numbered_sources(messages).keys())]
