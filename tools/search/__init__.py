"""Web search, through the engine that --search-engine names."""

import sys
from importlib.util import find_spec

from agent import Settings, ToolError, context, tool

from . import engines
from .serpapi_blocks import lines_of


def _without_an_engine(settings: Settings) -> str | None:
    if settings.search_engine == "serpapi" and not settings.serpapi_api_key:
        return "set SERPAPI_API_KEY (from serpapi.com), or give --search-engine ddgs or searxng, to turn it on."
    if settings.search_engine == "searxng" and not settings.searxng_base_url:
        return "set SEARXNG_BASE_URL to your instance's address to turn it on."
    if settings.search_engine == "ddgs" and not find_spec("ddgs"):
        return f"ddgs needs the 'web' extra. Run: {sys.executable} -m pip install \"mrkl-agent[web]\""
    return None


@tool(kind="search", brings=["fetch"], idempotent=True, unavailable=_without_an_engine)
def search(query: str, page: int = 1, time_range: engines.TimeRange = "any") -> str:
    """Search the web for a fact or for current events. Ask for one thing at a time. Cite a result as [n]."""
    run = context()
    if not query.strip():
        raise ToolError(run.prompt("search.empty_query"))
    lines = lines_of(getattr(engines, run.settings.search_engine)(query, max(page, 1), time_range, run.settings))
    numbered = (
        f"[{run.cite(line.title, line.url)}] {line.text} <{line.url}>" if line.url else line.text for line in lines
    )
    return "\n".join(numbered) or run.prompt("search.nothing")
