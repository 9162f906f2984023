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
    send_back: dict[str, Any] = field(default_factory=dict)  # the server's own fields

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
        if value is None:
            return {}
        return value if isinstance(value, dict) else None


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
            return self._owner_of_unnamed(piece, with_its_id)
        if call is None or not call.name or self._continues(call, piece, with_its_id):
            return call
        return None

    def _owner_of_unnamed(self, piece: ToolCallChunk, with_its_id: list[RawCall]) -> RawCall | None:
        at_its_index = self._by_index.get(piece["index"])
        if with_its_id:
            return at_its_index if at_its_index in with_its_id else with_its_id[-1]
        if at_its_index or not self.found:
            return at_its_index
        last = self.found[-1]
        return None if piece["id"] and last.parts and last.arguments is not None else last

    def _continues(self, call: RawCall, piece: ToolCallChunk, with_its_id: list[RawCall]) -> bool:
        """For a piece that has a name, at the index of a call that has one."""
        repeats_name = piece["name"] == call.name
        if call.parts and call.arguments is None:  # some servers repeat the name, under a new id, with every piece
            return repeats_name or call in with_its_id
        if piece["id"] and call.id not in (None, "", piece["id"]):
            return False
        if not repeats_name:  # a name may come in pieces too, before any argument
            return not call.parts and not (call.name in self._tools and piece["name"] in self._tools)
        is_echo = piece["args"] == call.text or (bool(with_its_id) and not piece["args"])
        return is_echo or not call.parts
