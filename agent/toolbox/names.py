"""Giving each tool of a run a name of its own, which servers accept."""

import hashlib
import re
from collections.abc import Iterable

from agent.core.errors import UsageError
from agent.toolbox.define import VALID_NAME, callable_by_name
from agent.toolbox.origins import BUNDLED, Entry


def name_for_servers(name: str) -> str:
    """They refuse names such as "Current Search" or 天気. A hash stands for the letters that are lost."""
    if VALID_NAME.fullmatch(name):
        return name
    allowed = re.sub(r"[^A-Za-z0-9_-]+", "_", name)
    if name.isascii() and len(allowed) <= 64 and allowed.strip("_"):
        return allowed
    return f"{allowed.strip('_')[:55] or 'tool'}_{hashlib.sha256(name.encode(errors='replace')).hexdigest()[:8]}"


def theirs_first(entries: list[Entry]) -> list[Entry]:
    """A person's own tool, or a server's, keeps its name. One that is there twice is there once."""
    theirs = {entry.tool.name for entry in entries if entry.origin != BUNDLED}
    remaining = [entry for entry in entries if entry.origin != BUNDLED or entry.tool.name not in theirs]
    return list({id(entry.tool): entry for entry in remaining}.values())


def without_clashes(entries: Iterable[Entry]) -> list[Entry]:
    by_name: dict[str, Entry] = {}
    for entry in entries:
        if (name := name_for_servers(entry.tool.name)) != entry.tool.name:
            changes = {"name": name}
            if not entry.tool.name.isascii():  # the new name says less
                changes["description"] = f"{entry.tool.name}: {entry.tool.description}"
            entry = Entry(entry.tool.model_copy(update=changes), entry.origin)
        first = by_name.setdefault(name, entry)
        if first.tool is not entry.tool and first != entry:
            origins = f"from {first.origin} and from {entry.origin}"
            raise UsageError(f"Two tools are called {name}: {origins}. Rename one, or choose the tools with -t.")
    return [Entry(callable_by_name(entry.tool), entry.origin) for entry in by_name.values()]
