"""Wikipedia, or any MediaWiki with the TextExtracts extension. It needs no key."""

from importlib.metadata import version
from typing import Any

from agent import Settings, ToolError, context, tool

from .search.engines import get

_ARTICLES = 3
_INTRO_CHARACTERS = 1200


@tool(kind="search", idempotent=True)
def wikipedia(query: str) -> str:
    """Look up a person, place or subject in Wikipedia. Cite a result as [n]."""
    run = context()
    if not query.strip():
        raise ToolError(run.prompt("search.empty_query"))
    lines = []
    for page in sorted(_pages(query, run.settings), key=lambda page: page.get("index", 0)):
        if intro := " ".join(page.get("extract", "").split()):
            if len(intro) > _INTRO_CHARACTERS:
                intro = f"{intro[:_INTRO_CHARACTERS]}…"
            line = f"{page['title']}: {intro}"
            url = page.get("fullurl")
            lines.append(f"[{run.cite(page['title'], url)}] {line} <{url}>" if url else line)
    return "\n".join(lines) or run.prompt("search.nothing")


def _pages(query: str, settings: Settings) -> list[dict[str, Any]]:
    site = settings.wikipedia_base_url or f"https://{settings.wikipedia_language}.wikipedia.org"
    search = {"action": "query", "generator": "search", "gsrsearch": query[:300], "gsrlimit": str(_ARTICLES)}
    fields = {"prop": "extracts|info", "inprop": "url", "exintro": "1", "explaintext": "1", "format": "json"}
    contact = f" ({settings.wikipedia_contact})" if settings.wikipedia_contact else ""
    url = site if site.endswith("api.php") else f"{site}/w/api.php"
    headers = {b"User-Agent": f"mrkl-agent/{version('mrkl-agent')}{contact}".encode()}
    status, body = get("Wikipedia", url, params=search | fields, headers=headers)
    if status in (403, 429):
        if not contact:
            context().warn("Wikipedia wants a contact. Set AGENT_WIKIPEDIA_CONTACT to your email address or a URL.")
        raise ToolError(context().prompt("search.wikipedia_limit", has_contact=bool(contact)))
    if status != 200 or body is None:
        raise ToolError(context().prompt("search.failed", service="Wikipedia", status=status, message=""))
    if "error" in body:
        message = body["error"].get("info", "")
        raise ToolError(context().prompt("search.failed", service="Wikipedia", status=status, message=message))
    pages = body.get("query", {}).get("pages", [])
    return list(pages.values() if isinstance(pages, dict) else pages)
