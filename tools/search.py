"""Web search, through SerpAPI."""

import re
from typing import Any

from agent import Settings, ToolError, context, tool

from ._serpapi_blocks import lines_of

_LONGEST_WAIT_SECONDS = 30


def _without_key(settings: Settings) -> str | None:
    return None if settings.serpapi_api_key else "set SERPAPI_API_KEY (from serpapi.com) to turn it on."


@tool(unavailable=_without_key, metadata={"input": "query"})
def search(query: str) -> str:
    """Search the web for a fact or for current events. Ask for one thing at a time."""
    run = context()
    if not query.strip():
        raise ToolError(run.prompt("search.empty_query"))
    status, response = _request(query, run.settings)
    problem = str(response.get("error") or "")
    if status in (401, 403) or re.search("(?i)api.key", problem):
        raise ToolError(run.prompt("search.bad_key"))
    if status == 429 or "run out of searches" in problem:
        raise ToolError(run.prompt("search.quota", hourly="hour" in problem))
    # SerpAPI reports a search with no hits as an error too.
    is_empty = "any results" in problem.lower() or "no results" in problem.lower()
    if status != 200 or not response or (problem and not is_empty):
        raise ToolError(run.prompt("search.failed", service="SerpAPI", status=status, message=problem[:300]))
    lines = lines_of(response)
    for line in lines:
        if line.url:
            run.cite(line.title, line.url)
    return "\n".join(line.text for line in lines) or run.prompt("search.nothing")


def _request(query: str, settings: Settings) -> tuple[int, dict[str, Any]]:
    from requests import RequestException
    from serpapi import SerpApiClient

    key = settings.serpapi_api_key.get_secret_value() if settings.serpapi_api_key else ""
    options = {"q": query, "api_key": key, "hl": settings.search_language, "gl": settings.search_country}
    client = SerpApiClient({"output": "json", **{k: v for k, v in options.items() if v}}, "google")
    client.BACKEND = settings.serpapi_base_url.removesuffix("/search.json").removesuffix("/search")
    client.timeout = min(_LONGEST_WAIT_SECONDS, settings.tool_timeout)
    try:
        response = client.get_response()
    except RequestException as error:
        # Only the kind of error: its text holds the URL, and the URL holds the key.
        raise ToolError(context().prompt("search.unreachable", service="SerpAPI", cause=type(error).__name__)) from None
    try:
        body = response.json()
    except ValueError:
        body = {}
    return response.status_code, body if isinstance(body, dict) else {}
