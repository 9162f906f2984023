"""The search engines. Each gives its results in the shape of SerpAPI's response."""

import re
from typing import Any

from agent import Settings, ToolError, context

Json = dict[str, Any]
_LONGEST_WAIT_SECONDS = 30
_RESULTS = 5


def serpapi(query: str, settings: Settings) -> Json:
    run = context()
    status, response = _ask_serpapi(query, settings)
    problem = str(response.get("error") or "")
    if status in (401, 403) or re.search("(?i)api.key", problem):
        raise ToolError(run.prompt("search.bad_key"))
    if status == 429 or "run out of searches" in problem:
        raise ToolError(run.prompt("search.quota", hourly="hour" in problem))
    # SerpAPI reports a search with no hits as an error too.
    is_empty = "any results" in problem.lower() or "no results" in problem.lower()
    if status != 200 or not response or (problem and not is_empty):
        raise ToolError(run.prompt("search.failed", service="SerpAPI", status=status, message=problem[:300]))
    return response


def searxng(query: str, settings: Settings) -> Json:
    import httpx2

    run, url = context(), f"{str(settings.searxng_base_url).removesuffix('/search')}/search"
    try:
        with run.http(url) as client:
            response = client.get(
                url, params={"q": query, "format": "json", "language": settings.search_language or "auto"}
            )
        if response.status_code == 403:
            raise ToolError(run.prompt("search.searxng_format"))
        body = response.raise_for_status().json()
    except httpx2.TransportError as error:
        raise ToolError(run.prompt("search.unreachable", service="SearXNG", cause=type(error).__name__)) from None
    except (httpx2.HTTPError, ValueError):
        raise ToolError(
            run.prompt("search.failed", service="SearXNG", status=response.status_code, message="")
        ) from None
    if not body.get("results") and (silent := body.get("unresponsive_engines")):
        raise ToolError(run.prompt("search.failed", service="SearXNG", status=200, message=silent))
    answers = [answer if isinstance(answer, dict) else {"answer": answer} for answer in body.get("answers") or []]
    return {
        "answer_box": [{"answer": answer.get("answer"), "link": answer.get("url")} for answer in answers],
        "organic_results": [_result(hit, "url", "content") for hit in body.get("results") or []],
    }


def ddgs(query: str, settings: Settings) -> Json:
    from ddgs import DDGS
    from ddgs.exceptions import DDGSException

    language = settings.search_language or "en"
    region = f"{settings.search_country or {'ja': 'jp'}.get(language, 'us')}-{language}"
    try:
        hits = DDGS().text(query, region=region, max_results=_RESULTS)
    except DDGSException as error:
        if "no results" in str(error).lower():
            return {}
        raise ToolError(context().prompt("search.unreachable", service="ddgs", cause=str(error)[:200])) from None
    return {"organic_results": [_result(hit, "href", "body") for hit in hits]}


def _result(hit: Json, link: str, snippet: str) -> Json:
    return {"title": hit.get("title"), "link": hit.get(link), "snippet": hit.get(snippet)}


def _ask_serpapi(query: str, settings: Settings) -> tuple[int, Json]:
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
