"""Opening a web page.

A page can try to talk the model into sending the conversation away in a URL. So none that it made up is opened.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import Any
from urllib.parse import quote, unquote, urlsplit

from langchain_core.messages import AIMessage, ToolCall, ToolMessage

from agent import ToolError, context, tool
from agent.documents import Document, Link, part_of, passages_of

_BEST_PASSAGES, _PASSAGE_CHARACTERS = 3, 300
_BEST_LINKS, _LEAST_ROOM_FOR_LINKS, _MOST_ROOM_FOR_LINKS = 3, 600, 3000
_STARTS = r"(?<![A-Za-z0-9_./@=-])"
_ENDS = r"(?![A-Za-z0-9_~%=&/+@-]|[.?:,;][A-Za-z0-9])"


@tool(kind="fetch", find_argument="find", extra="web", idempotent=True)
def fetch(url: str, find: str = "", start: int = 1, column: int = 0) -> str:
    """Read a web page or PDF whose URL the person gave or a result held. With `find`, only the passages about that."""
    run = context()
    if not (url := _as_given(url)):
        raise ToolError(run.prompt("files.not_given"))
    if (fetch.name, url) not in run.state:
        try:
            run.state[fetch.name, url] = run.page(url)
        except ToolError as cause:
            raise ToolError(run.prompt("files.unreadable", name=url, cause=cause)) from None
    page: Document = run.state[fetch.name, url]
    if not (text := page.text.strip()):
        raise ToolError(run.prompt("files.no_text"))
    number = run.cite(text.partition("\n")[0].lstrip("# ")[:100], url)
    if not find.strip():
        part = f"[{number}] {part_of(run, text, 'fetch', {'url': url}, start, column=column)}"
        return _with_links(part, _links_in(part, page), len(page.links))
    passages = [passage.text for passage in passages_of(text, _PASSAGE_CHARACTERS)]
    lines = [f"[{number}] {passage}".replace("\n", "\n  ") for passage in run.rank(find, passages)[:_BEST_PASSAGES]]
    if not any(run.scores(find, passages)):
        lines.append(run.prompt("files.no_passage"))
    elif len(lines) < len(passages):
        lines.append(run.prompt("files.best_passages", shown=len(lines), total=len(passages)))
    return _with_links("\n".join(lines), _links_about(find, "\n".join(lines), page))


def _links_in(part: str, page: Document) -> list[Link]:
    """Those in its text. With the page's end, also those that its main text left out, such as "Next"."""
    part, whole = " ".join(part.split()), " ".join(page.text.split())
    links = [link for link in page.links if not link.is_in_a_menu]
    others = [link for link in links if link.text.rstrip("…") not in whole] if whole[-200:] in part else []
    return [*(link for link in links if link.text.rstrip("…") in part), *others]


def _links_about(words: str, passages: str, page: Document) -> list[Link]:
    """From anywhere on the page, and then those in the passages."""
    scores = dict(zip(page.links, context().scores(words, [link.text for link in page.links]), strict=True))
    best = sorted(filter(scores.get, page.links), key=lambda link: -scores[link])
    return [*best, *(link for link in page.links if link.text in passages and not link.is_in_a_menu)][:_BEST_LINKS]


def _with_links(text: str, links: Sequence[Link], total: int = 0) -> str:
    """As many as there is room for. They are remarks in brackets, which aren't quoted or shown to a guided model."""
    run = context()
    lines = list(dict.fromkeys(run.prompt("search.link", text=link.text, url=link.url) for link in links))
    room = len(run.first_part("\n".join([text, *lines]))) - len(text)
    room = min(max(room, _LEAST_ROOM_FOR_LINKS), _MOST_ROOM_FOR_LINKS)
    shown = [line for line, end in zip(lines, accumulate(len(line) + 1 for line in lines), strict=True) if end <= room]
    if len(shown) < total:
        shown.append(run.prompt("search.more_links"))
    return "\n".join([text, *shown])


def _as_given(url: str) -> str:
    """In the spelling of whoever gave it, since even a choice of spelling can carry a message. Empty if nobody did."""
    url = url.strip().strip("<>").partition("#")[0]
    url = url if "://" in url else f"https://{url}"
    if not context().messages:  # `agent tools run`: the person typed it
        return url
    scheme, _, place = url.rstrip("/").partition("://")
    spellings = {place, unquote(place), quote(unquote(place), safe="/:?=&@+,;()~!*'$")}
    pattern = re.compile(rf"(https?://|{_STARTS})(?:{'|'.join(map(re.escape, spellings))})/?{_ENDS}")
    for text, is_the_persons in _trusted_texts(context(), urlsplit(url).hostname or ""):
        for found in pattern.finditer(text):
            if found[1] or (is_the_persons and "." in place):
                return found[0] if found[1] else f"{scheme}://{found[0]}"
    return ""


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, unquote(text))).lower()


def _trusted_texts(run: Any, host: str) -> Iterator[tuple[str, bool]]:
    """Not a result that may only repeat what the model wrote, as an error or the output of its code can."""
    calls = {}
    yield run.settings.system or "", True
    if run.asker:
        yield from _trusted_texts(run.asker, host)
    is_given = not (run.asker and _has_written(run.asker, host))  # a delegate's question may be a model's words
    if is_given:
        yield from ((text, False) for text in run.attachments.values())
    for message in run.messages:
        if message.type == "human" and is_given:
            yield message.text, True
        elif isinstance(message, AIMessage):
            calls = {call["id"]: call for call in message.tool_calls}
        elif isinstance(message, ToolMessage) and message.status != "error" and message.tool_call_id in calls:
            yield _trusted_part(message.text, calls[message.tool_call_id], run, host), False


def _trusted_part(result: str, call: ToolCall, run: Any, host: str) -> str:
    if call["name"] not in run.tools or (kind := run.kind_of(call["name"])) in ("code", "sql", "chart"):
        return ""
    if kind == "fetch" or not _names(call, host):
        return result
    return "\n".join(re.findall(r"(?m)^[^(].* <(\S+)>$", result))


def _has_written(run: Any, host: str) -> bool:
    """Whether its model, or one above it, has put the host in a call."""
    calls = (call for message in run.messages if isinstance(message, AIMessage) for call in message.tool_calls)
    return any(_names(call, host) for call in calls) or bool(run.asker and _has_written(run.asker, host))


def _names(call: ToolCall, host: str) -> bool:
    return "%" in host or _letters(host) in _letters("".join(map(str, call["args"].values())))
