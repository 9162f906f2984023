"""The search engines. Each gives its results in the shape of SerpAPI's response."""

import logging
import re
from typing import Any, Literal

import httpx2

from agent import Settings, ToolError, context

from .serpapi_blocks import lines_of

Json = dict[str, Any]
TimeRange = Literal["any", "day", "week", "month", "year"]
_GOOGLES_PAGE, _DDGS_RESULTS = 10, 20
_LETTERS = {"day": "d", "week": "w", "month": "m", "year": "y"}
_NOT_THE_ANSWER = ("engine", "engines", "template", "forecasts")


def get(service: str, url: str, **options: Any) -> tuple[int, Json | None]:
    """The status, and the body if it is a JSON object."""
    try:
        with context().http(url) as client:
            response = client.get(url, **options)
    except httpx2.HTTPError as error:
        # Only the kind of error: its text holds the URL, and the URL may hold a key.
        raise ToolError(context().prompt("search.unreachable", service=service, cause=type(error).__name__)) from None
    try:
        body = response.json()
    except ValueError:
        body = None
    return response.status_code, body if isinstance(body, dict) else None


def serpapi(query: str, page: int, time_range: TimeRange, settings: Settings) -> Json:
    run, url = context(), f"{settings.serpapi_base_url.removesuffix('/search.json').removesuffix('/search')}/search"
    key = settings.serpapi_api_key.get_secret_value() if settings.serpapi_api_key else ""
    options = {"engine": "google", "output": "json", "q": query, "source": "python", "api_key": key}
    place = {"hl": settings.search_language, "gl": settings.search_country}
    which = {"start": (page - 1) * _GOOGLES_PAGE, "tbs": time_range != "any" and f"qdr:{_LETTERS[time_range]}"}
    logging.getLogger("httpx2").addFilter(_hide_the_key)
    status, body = get("SerpAPI", url, params=_given({**options, **place, **which}))
    problem = str(body.get("error") or "") if body else ""
    if status in (401, 403) or re.search("(?i)api.key", problem):
        raise ToolError(run.prompt("search.bad_key"))
    if status == 429 or "run out of searches" in problem:
        raise ToolError(run.prompt("search.quota", hourly="hour" in problem))
    # SerpAPI reports a search with no hits as an error too.
    is_empty = "any results" in problem.lower() or "no results" in problem.lower()
    if status != 200 or not body or (problem and not is_empty):
        raise ToolError(run.prompt("search.failed", service="SerpAPI", status=status, message=problem[:300]))
    return body


def searxng(query: str, page: int, time_range: TimeRange, settings: Settings) -> Json:
    run, url = context(), f"{str(settings.searxng_base_url).removesuffix('/search')}/search"
    options = {"q": query, "format": "json", "language": settings.search_language or "auto"}
    which = {"pageno": page > 1 and page, "time_range": time_range != "any" and time_range}
    status, body = get("SearXNG", url, params=_given({**options, **which}))
    if status == 403:
        raise ToolError(run.prompt("search.searxng_format"))
    if status != 200 or body is None:
        raise ToolError(run.prompt("search.failed", service="SearXNG", status=status, message=""))
    found = {
        "answer_box": [_answer(answer) for answer in body.get("answers") or []],
        "knowledge_graph": [_infobox(box) for box in body.get("infoboxes") or []],
        "organic_results": [_result(hit, "url", "content") for hit in body.get("results") or []],
    }
    if (silent := body.get("unresponsive_engines")) and not lines_of(found):
        raise ToolError(run.prompt("search.engines_failed", engines=silent))
    return found


def _answer(answer: Json | str) -> Json:
    """A translation or a weather report has fields of its own, in place of `answer`."""
    if isinstance(answer, str):
        return {"answer": answer}
    if answer.get("answer"):
        return {"answer": answer["answer"], "link": answer.get("url")}
    return {key: value for key, value in answer.items() if key not in _NOT_THE_ANSWER} | {"link": answer.get("url")}


def _infobox(box: Json) -> Json:
    links = [box.get("url"), box.get("id"), *(link.get("url") for link in box.get("urls") or [])]
    return {
        "title": box.get("infobox"),
        "description": box.get("content"),
        "list": [f"{fact.get('label')}: {fact['value']}" for fact in box.get("attributes") or [] if fact.get("value")],
        "link": next((link for link in links if str(link).startswith("http")), None),
    }


def ddgs(query: str, page: int, time_range: TimeRange, settings: Settings) -> Json:
    from ddgs import DDGS
    from ddgs.exceptions import DDGSException

    language = settings.search_language or "en"
    region = f"{settings.search_country or {'ja': 'jp'}.get(language, 'us')}-{language}"
    try:
        hits = DDGS().text(
            query, region=region, page=page, timelimit=_LETTERS.get(time_range), max_results=_DDGS_RESULTS
        )
    except DDGSException as error:
        # It says so too when every engine answered 403, 429 or a captcha, or was still silent at its deadline.
        if "no results" in str(error).lower():
            raise ToolError(context().prompt("search.maybe_refused")) from None
        raise ToolError(context().prompt("search.unreachable", service="ddgs", cause=str(error)[:200])) from None
    return {"organic_results": [_result(hit, "href", "body") for hit in hits]}


def _result(hit: Json, link: str, snippet: str) -> Json:
    day = str(hit.get("publishedDate") or hit.get("date") or "")
    day = re.sub(r"(?<=\d)T\d.*", "", day)
    return {"title": hit.get("title"), "link": hit.get(link), "snippet": hit.get(snippet), "date": day}


def _given(parameters: Json) -> Json:
    return {name: value for name, value in parameters.items() if value}


def _hide_the_key(record: logging.LogRecord) -> bool:
    """httpx2 logs each URL, and a program that uses the agent may keep that log."""
    record.msg, record.args = re.sub(r"(?<=[?&]api_key=)[^&\s]+", "[hidden]", record.getMessage()), ()
    return True
