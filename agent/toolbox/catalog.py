"""Choosing the tools that join a run."""

from collections.abc import Callable, Sequence
from contextvars import copy_context
from pathlib import Path
from typing import Any, get_args

from langchain_core.tools import BaseTool

from agent.config.declaring import Is
from agent.config.fields import settings_with
from agent.config.prompts import Prompts
from agent.config.secrets import redact
from agent.config.settings import AttachedTable, Settings
from agent.core.errors import AgentError, UsageError, has_extra, install_command
from agent.events import Event
from agent.messages.signature import loose_name
from agent.toolbox.context import Context, current
from agent.toolbox.declaration import Occasion, declared
from agent.toolbox.define import takes_self, tool
from agent.toolbox.names import name_for_servers, theirs_first, without_clashes
from agent.toolbox.origins import BUNDLED, Entry, Origins, bundled_tools, coming_with
from agent.toolbox.results import with_plain_results
from agent.toolbox.state import RunState
from agent.toolbox.toolset import OFF

_DEFAULT_TOOLS = ("calculator", "search")
ToolLike = BaseTool | Callable[..., Any]


class Catalog:
    """`chosen` holds the tools of a run. Close it to stop the MCP servers."""

    def __init__(
        self, settings: Settings, prompts: Prompts, given: Sequence[ToolLike], delegate: Callable[[Path], BaseTool]
    ) -> None:
        """`delegate` makes a tool of an assistant's file."""
        self._settings, self._prompts, self._given = settings, prompts, given
        self.warnings: list[AgentError] = []
        self._origins = Origins(settings, delegate, self.warnings)
        self.off: list[BaseTool] = []  # they would be in use, if they were available
        self._waiting: list[Entry] = []  # the person's own that come with something that isn't there yet
        try:
            self._undescribed = self._choose()
            self.chosen = self._prepared(self._undescribed, settings, self.warnings)
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self._origins.close()

    def tools(self) -> list[BaseTool]:
        return [with_plain_results(entry.tool) for entry in self.chosen]

    def file_tools(self) -> list[BaseTool]:
        """Those that aren't in use yet, for a conversation with attachments."""
        in_use = {entry.tool.name for entry in self.chosen}
        wanted = self._prepared(self._joining("attachments", self._settings), self._settings, self.warnings)
        return [with_plain_results(entry.tool) for entry in wanted if entry.tool.name not in in_use]

    def table_tools(self, tables: tuple[AttachedTable, ...]) -> tuple[list[BaseTool], list[str]]:
        """Those that come with --data, told of these tables too, and what they would have the person know."""
        settings, warnings = self._settings.model_copy(update={"attached_tables": tables}), list[AgentError]()
        wanted = self._prepared(self._joining("data", settings), settings, warnings)
        return [with_plain_results(entry.tool) for entry in wanted], list(map(str, warnings))

    def takes_tables(self) -> bool:
        return any(self._candidates("data"))

    def _candidates(self, occasion: Occasion) -> list[Entry]:
        waiting = [] if self._settings.no_tools else [*coming_with(occasion), *self._waiting]
        entries = theirs_first([*self._undescribed, *waiting])
        return [entry for entry in entries if occasion in declared(entry.tool).comes_with and self._is_kept(entry)]

    def _joining(self, occasion: Occasion, settings: Settings) -> list[Entry]:
        """The bundled tools for attachments say that they are off only because there is no --docs."""
        return [
            entry
            for entry in self._candidates(occasion)
            if (occasion == "attachments" and entry.origin == BUNDLED) or not self.why_unavailable(entry, settings)
        ]

    def others(self) -> list[Entry]:
        """Tools that -t could name, and that aren't in use."""
        return [entry for entry in self._origins.known() if all(entry.tool.name != e.tool.name for e in self.chosen)]

    def why_unavailable(self, entry: Entry, settings: Settings | None = None) -> str | None:
        declaration = declared(entry.tool)
        if (extra := declaration.extra) and not has_extra(extra):
            return f"it needs the '{extra}' extra. Run: {install_command(extra)}"
        return declaration.unavailable(settings or self._settings) if declaration.unavailable else None

    def find(self, name: str) -> BaseTool:
        """One tool, whether or not it is in use."""
        wanted = loose_name(name), loose_name(name_for_servers(name))
        in_use = [entry for entry in self.chosen if loose_name(entry.tool.name) in wanted]
        entry, *others = in_use or self._origins.named(name)
        if others:
            names = ", ".join(each.tool.name for each in (entry, *others))
            raise UsageError(f"{name} has several tools ({names}). Name one, and add: -t {name}")
        self._check_available(entry)
        return with_plain_results(entry.tool)

    def _choose(self) -> list[Entry]:
        asked = _in_force(self._settings)
        is_default_set = asked.tool is None
        occasions = [occasion for occasion in get_args(Occasion) if getattr(asked, occasion, None)]
        named = [entry for name in (*(asked.tool or []), *asked.add_tool) for entry in self._origins.named(name)]
        named += [entry for occasion in occasions for entry in self._needed_or_available(occasion)]
        named = [entry for entry in named if not self._waits_for_a_table(entry)]
        for entry in named:
            self._check_available(entry)
        given = [Entry(each if isinstance(each, BaseTool) else tool(each), "Python") for each in self._given]
        entries = list(map(_with_an_instance, [*self._found(asked, occasions), *named, *given]))
        if is_default_set:
            entries += self._brought_by(entries)
        return [*entries, *self._from_servers(asked.mcp, is_default_set, entries)]

    def _needed_or_available(self, occasion: Occasion) -> list[Entry]:
        """Of those that come with it, one that another brings is an addition, and is left out if it is off."""
        entries = coming_with(occasion)
        brought = {name for entry in entries for name in declared(entry.tool).brings}
        additions = [entry for entry in entries if entry.tool.name in brought]
        needed = [entry for entry in entries if entry.tool.name not in brought]
        return [*needed, *(entry for entry in additions if not self.why_unavailable(entry))]

    def _waits_for_a_table(self, entry: Entry) -> bool:
        """One that is named with no --data isn't refused, since a question may come with a table attached."""
        declaration = declared(entry.tool)
        if self._settings.data or "data" not in declaration.comes_with:
            return False
        if (declaration.extra and not has_extra(declaration.extra)) or self._is_available(entry):
            return False
        self._waiting.append(entry)
        return True

    def _found(self, asked: Settings, occasions: list[Occasion]) -> list[Entry]:
        """Those that nobody named, less any that come with something that isn't there."""
        found = [entry for folder in asked.tools_dir for entry in self._origins.in_folder(folder)]
        if asked.tool is None:
            found = [*(entry for name in _DEFAULT_TOOLS for entry in bundled_tools(name)), *self._origins.own, *found]
        wanted = []
        for entry in found:
            needs = declared(entry.tool).comes_with
            if not needs or set(needs) & set(occasions):
                wanted.append(entry)
            else:
                self._waiting.append(entry)
        return list(filter(self._is_available, wanted))

    def _brought_by(self, entries: list[Entry]) -> list[Entry]:
        """And by the home's skills. Nobody asked for them, so nothing is said of one that is off."""
        names = [name for entry in entries for name in declared(entry.tool).brings]
        brought = [entry for name in names for entry in bundled_tools(name) or self._origins.named(name)]
        if (self._settings.home / "skills").is_dir():
            brought += coming_with("skills")
        return [entry for entry in brought if not self.why_unavailable(entry)]

    def _prepared(self, entries: list[Entry], settings: Settings, warnings: list[AgentError]) -> list[Entry]:
        described = (self._described(entry, settings, warnings) for entry in theirs_first(entries))
        return list(filter(self._is_kept, without_clashes(described)))

    def _is_kept(self, entry: Entry) -> bool:
        return loose_name(entry.tool.name) not in map(loose_name, self._settings.drop_tool)

    def _described(self, entry: Entry, settings: Settings, warnings: list[AgentError]) -> Entry:
        if not (describe := declared(entry.tool).describe):
            return entry

        def listen(notice: Event) -> None:
            warnings.append(AgentError(getattr(notice, "text", "")))

        def more() -> str:
            current.set(Context(RunState(listener=listen, settings=settings, prompts=self._prompts)))
            return redact(describe(settings))

        description = f"{entry.tool.description}\n{copy_context().run(more)}"
        return Entry(entry.tool.model_copy(update={"description": description}), entry.origin)

    def _check_available(self, entry: Entry) -> None:
        if reason := self.why_unavailable(entry):
            raise UsageError(f"The tool {entry.tool.name} is off: {reason}")

    def _is_available(self, entry: Entry) -> bool:
        if reason := self.why_unavailable(entry):
            self.off.append(entry.tool.model_copy(update={"metadata": {**(entry.tool.metadata or {}), OFF: reason}}))
        return not reason

    def _from_servers(self, files: list[Path], is_default_set: bool, in_use: list[Entry]) -> list[Entry]:
        found = [pair for file in dict.fromkeys(files) for pair in self._origins.served(file, is_named=True)]
        taken = [entry.tool.name for entry in in_use]
        if is_default_set:
            taken += _DEFAULT_TOOLS
            if (file := self._settings.home / "mcp.json").exists() and file not in files:
                found += self._origins.served(file, is_named=False)
        # Servers often share names such as `search`, and a person can't rename their tools.
        taken += [each.name for _, each in found]
        entries = []
        for server_name, each in found:
            if taken.count(each.name) > 1:
                each = each.model_copy(update={"name": f"{loose_name(server_name)}_{each.name}"})
            entries.append(Entry(each, f"MCP server {server_name}"))
        return entries


def _in_force(settings: Settings) -> Settings:
    """--no-tools also turns off what the configuration adds, but not what is added beside it."""
    origins = settings.origins
    if settings.no_tools and settings.tool and origins.get("tool") == origins.get("no_tools"):
        raise UsageError("--no-tools and --tool contradict each other. Leave one out.")
    if not settings.no_tools or origins.get("tool") == "flag":
        return settings
    off = [name for name in settings_with(Is.ADDITIVE) if origins.get(name) not in ("flag", origins.get("no_tools"))]
    return settings.model_copy(update={name: [] for name in ("tool", *off)})


def _with_an_instance(entry: Entry) -> Entry:
    if not isinstance(entry.tool, BaseTool) or takes_self(getattr(entry.tool, "func", None)):
        remedy = "Give the method of an instance, as in Shop().stock, with no decorator or with the @tool of agent."
        raise UsageError(f"{entry.origin}: a tool takes `self`, and has no instance. {remedy}")
    return entry
