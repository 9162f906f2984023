"""Boiling a SerpAPI response down to a line for each result. Every block gets a share, so none hides another."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

_ITEMS = 3
_DIRECT_CHARACTERS, _ITEM_CHARACTERS, _VALUE_CHARACTERS = 900, 400, 350
_DIRECT = ("answer_box", "answer_box_list", "sports_results", "knowledge_graph", "ai_overview")
_NOT_RESULTS = re.compile(
    r"search_|serpapi_|related_searches|pagination|refine|filter|ads$|menu|local_map|error|inline_images"
)
_FOOTNOTE = re.compile(r"(?<=[.,。、)）])(?:\[\d+\])+")  # a model would copy it as a citation
_MOST_BLOCKS, _MOST_VALUES = 8, 25
_NOISE = re.compile(
    r"(?<![a-z])(?:link|url|thumbnail|image|(?:fav)?icon|logo|token|serpapi|kgmid|stick|id|gps|lsig|chart|sitelink)s?"
    r"(?![a-z])|entity_type|highlighted|people_also|cached|about_this|hourly|_forecast|reference_indexes|redirect"
)
# Said first, so that a long block is never cut before its answer.
_PLAIN = ("title", "question", "name", "answer", "result", "snippet", "description", "list")
_LEADING = (*_PLAIN, "price", "temperature")
_UNLABELLED = {*_PLAIN, "stories", "text"}


@dataclass(frozen=True)
class Line:
    text: str
    title: str
    url: str | None


def lines_of(response: dict[str, Any]) -> list[Line]:
    direct = [(item, _DIRECT_CHARACTERS) for name in _DIRECT for item in _items(response.get(name))[:_ITEMS]]
    organic = _items(response.get("organic_results"))
    names = [name for name in response if name not in (*_DIRECT, "organic_results") and not _NOT_RESULTS.match(name)]
    others = [item for name in names for item in _items(response[name])[: _items_each(len(names))]]
    lines = [_line(*pair) for pair in (*direct, *((item, _ITEM_CHARACTERS) for item in (*organic, *others)))]
    return list({line.text: line for line in lines if line.text}.values())


def _items_each(blocks: int) -> int:
    if blocks <= _MOST_BLOCKS // 2:
        return _ITEMS
    return 2 if blocks <= _MOST_BLOCKS else 1


def _cut(text: str, limit: int) -> str:
    if len(text) <= limit:
        return text
    return re.sub(r"(?:[\d,.]|(?<=\d)\s)*$", "", text[:limit]) + "…"  # half a number misleads


def _items(block: Any) -> list[dict[str, Any]]:
    if isinstance(block, list):
        return [item for part in block for item in _items(part if isinstance(part, dict) else {"text": part})]
    if not isinstance(block, dict):
        return []
    # Some blocks only wrap a list: {"stories": [...]}, {"places": [...]}.
    values = [value for key, value in block.items() if not _is_noise(key, value)]
    wraps = len(values) == 1 and isinstance(values[0], list) and all(isinstance(part, dict) for part in values[0])
    return _items(values[0]) if wraps else [block]


def _line(item: dict[str, Any], limit: int) -> Line:
    title = _text(item.get("title") or item.get("question") or item.get("name") or "")
    rest = {key: value for key, value in item.items() if _text(value) != title and key != "date"}
    text = _FOOTNOTE.sub("", ": ".join(filter(None, [title, _text(rest)])))
    source = item["source"] if isinstance(item.get("source"), dict) else {}
    url = item.get("link") or source.get("link") or item.get("website")
    dated = [_cut(text, limit), _text({"date": item.get("date")})]  # after the cut, so that it is never lost
    return Line(
        "; ".join(filter(None, dated)), title or _text(source.get("name") or url), url if isinstance(url, str) else None
    )


def _text(value: Any, depth: int = 0) -> str:
    if isinstance(value, dict):
        return "; ".join(_fields(value, depth)) if depth < 5 else ""
    if isinstance(value, list):
        texts = [_text(part, depth + 1) for part in value[:_MOST_VALUES]]
        if len(value) > _MOST_VALUES:
            texts.append("…")
        if all(isinstance(part, str) for part in value):  # an empty cell keeps its place in a table's row
            return ", ".join(text or "-" for text in texts) if any(texts) else ""
        return " | ".join(filter(None, texts))
    text = "" if value is None else " ".join(str(value).split())
    return "" if text.startswith(("http://", "https://", "data:")) else text


def _is_noise(key: str, value: Any, depth: int = 0) -> bool:
    if key == "position":  # a result's rank, unless it is a player's position or a place in the standings
        return depth == 0 and isinstance(value, int)
    if key == "type":  # SerpAPI's own are in lower case
        return str(value).islower()
    return bool(_NOISE.search(key))


def _fields(item: dict[str, Any], depth: int) -> Iterator[str]:
    def order(key: str) -> tuple[int, bool]:
        return _LEADING.index(key) if key in _LEADING else len(_LEADING), isinstance(item[key], dict | list)

    for key in sorted((key for key in item if not _is_noise(key, item[key], depth)), key=order):
        is_answer = key in ("answer", "result") and isinstance(item[key], str)  # it may be a URL
        if text := " ".join(item[key].split()) if is_answer else _text(item[key], depth + 1):
            if key == "description":
                text = _cut(text, _VALUE_CHARACTERS)
            yield text if key in _UNLABELLED else f"{key.replace('_', ' ')}: {text}"
