"""Joining the pieces of streamed tool calls. Their indexes and ids can't be relied on."""

import json
from collections.abc import Collection
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

from langchain_core.messages import ToolCallChunk


@dataclass(eq=False)
class RawCall:
    name: str = ""
    id: str | None = None
    parts: list[str] = field(default_factory=list)
    kept: dict[str, Any] = field(default_factory=dict)  # what must go back with it

    @property
    def text(self) -> str:
        return "".join(self.parts)

    @property
    def arguments(self) -> dict[str, Any] | None:
        """None if they aren't a whole object. LangChain would complete {"x": "12 to {"x": "12"}."""
        is_cumulative = len(self.parts) > 1 and all(later.startswith(part) for part, later in pairwise(self.parts))
        try:
            value = json.loads((self.parts[-1] if is_cumulative else self.text) or "{}", strict=False)
            value = json.loads(value, strict=False) if isinstance(value, str) else value  # encoded twice
        except (ValueError, RecursionError):
            return None
        return value if isinstance(value, dict) else {} if value is None else None


class Calls:
    def __init__(self, tools: Collection[str]) -> None:
        self._tools = tools
        self.found: list[RawCall] = []
        self._by_index: dict[int | None, RawCall] = {}

    def add(self, piece: ToolCallChunk) -> RawCall:
        call = self._owner(piece)
        if call is None:
            self.found.append(call := RawCall())
        self._by_index[piece["index"]] = call
        call.id = call.id or piece["id"]
        if (name := piece["name"]) and name != call.name:
            call.name += name
        if (more := piece["args"]) and more.lstrip().startswith("{") and call.parts and call.arguments is not None:
            call.parts = [more] if call.text in ("{}", more) else [*call.parts, more]  # a placeholder, or an echo
        elif more:
            call.parts.append(more)
        return call

    def _owner(self, piece: ToolCallChunk) -> RawCall | None:
        """None if the piece begins a call."""
        call = self._by_index.get(piece["index"])
        with_its_id = [each for each in self.found if piece["id"] and each.id == piece["id"]]
        if not piece["name"]:
            if call and (call in with_its_id or not with_its_id):
                return call
            begins = piece["id"] and not with_its_id and self.found and self.found[-1].arguments is not None
            return None if begins and self.found[-1].parts else next(reversed(with_its_id or self.found), None)
        if call is None or not call.name:
            return call
        if call.parts and call.arguments is None:  # some servers repeat the name, under a new id, with every piece
            return call if piece["name"] == call.name or call in with_its_id else None
        if piece["id"] and call.id and piece["id"] != call.id:
            return None
        if call.name in self._tools and piece["name"] in self._tools and piece["name"] != call.name:
            return None
        is_echo = piece["name"] == call.name and (piece["args"] == call.text or (with_its_id and not piece["args"]))
        return call if is_echo or not call.parts else None
