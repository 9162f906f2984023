"""What the first screen says can be asked, from what the tools at hand declare."""

from contextlib import suppress
from dataclasses import dataclass

from agent.core.errors import ToolError
from agent.documents.data import load_tables
from agent.loop.runner import Runner
from agent.text.strings import one_line

_WITH_EXAMPLES = ("docs", "sql", "chart", "calculator", "search", "fetch")  # kinds, each a table of words/


@dataclass(frozen=True)
class Offer:
    kinds: dict[str, list[str]]  # each with the names of what it works on
    others: dict[str, str]  # the remaining tools' descriptions


def offer_of(runner: Runner) -> Offer:
    tools, settings = runner.tools.signatures.values(), runner.settings
    subjects = {"docs": [path.name for path in settings.docs]}
    if settings.data and any(tool.kind == "sql" for tool in tools):
        with suppress(ToolError):
            subjects["sql"] = subjects["chart"] = list(dict.fromkeys(load_tables(settings).files.values()))
    kinds = {kind: subjects.get(kind, []) for kind in _WITH_EXAMPLES if any(tool.kind == kind for tool in tools)}
    others = [tool for tool in tools if tool.kind not in kinds and not tool.reads]
    return Offer(kinds, {tool.name: one_line(tool.description, 200) for tool in others})
