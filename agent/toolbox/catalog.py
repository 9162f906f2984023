"""Finding the tools that the settings ask for."""

import hashlib
import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack
from contextvars import copy_context
from dataclasses import dataclass
from functools import cache, cached_property
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any, get_args

from langchain_core.tools import BaseTool

from agent.config.assistants import PREFIX, find_assistant
from agent.config.declaring import Is
from agent.config.fields import settings_with
from agent.config.paths import bundled, read_text
from agent.config.prompts import Prompts
from agent.config.secrets import redact
from agent.config.settings import AttachedTable, Settings, is_file_name
from agent.core.errors import AgentError, UsageError, has_extra, install_command
from agent.events import Event
from agent.messages.signature import loose_name
from agent.text.strings import one_line
from agent.toolbox.community import community_tools
from agent.toolbox.context import Context, current
from agent.toolbox.declaration import Occasion, declared
from agent.toolbox.define import VALID_NAME, callable_by_name, takes_self, tool
from agent.toolbox.modules import module_files, searched_files, tools_in, tools_in_file
from agent.toolbox.results import with_plain_results
from agent.toolbox.state import RunState
from agent.toolbox.toolset import OFF

ENTRY_POINT_GROUP = "mrkl_agent.tools"
BUNDLED = "bundled"
_DEFAULT_TOOLS = ("calculator", "search")
_ALIASES = {"serpapi": "search"}
ToolLike = BaseTool | Callable[..., Any]


@dataclass(frozen=True)
class Entry:
    tool: BaseTool
    origin: str


class Catalog:
    """`chosen` holds the tools of a run. Close it to stop the MCP servers."""

    def __init__(
        self, settings: Settings, prompts: Prompts, given: Sequence[ToolLike], delegate: Callable[[Path], BaseTool]
    ) -> None:
        """`delegate` makes a tool of an assistant's file."""
        self._settings, self._prompts, self._given, self._delegate = settings, prompts, given, cache(delegate)
        self._servers = ExitStack()
        self.warnings: list[AgentError] = []
        self.off: list[BaseTool] = []  # they would be in use, if they were available
        self._waiting: list[Entry] = []  # the person's own that come with something that isn't there yet
        try:
            self._undescribed = self._choose()
            self.chosen = self._prepared(self._undescribed, settings, self.warnings)
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self._servers.close()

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
        waiting = [] if self._settings.no_tools else [*_coming_with(occasion), *self._waiting]
        entries = _theirs_first([*self._undescribed, *waiting])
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
        bundled_tools = [entry for file in module_files(bundled("tools")) for entry in _from_file(file, BUNDLED)]
        known = {entry.tool.name: entry for entry in (*bundled_tools, *self._own)}
        return [entry for name, entry in known.items() if all(name != e.tool.name for e in self.chosen)]

    def why_unavailable(self, entry: Entry, settings: Settings | None = None) -> str | None:
        declaration = declared(entry.tool)
        if (extra := declaration.extra) and not has_extra(extra):
            return f"it needs the '{extra}' extra. Run: {install_command(extra)}"
        return declaration.unavailable(settings or self._settings) if declaration.unavailable else None

    def find(self, name: str) -> BaseTool:
        """One tool, whether or not it is in use."""
        wanted = loose_name(name), loose_name(_name_for_servers(name))
        in_use = [entry for entry in self.chosen if loose_name(entry.tool.name) in wanted]
        entry, *others = in_use or self.named(name)
        if others:
            names = ", ".join(each.tool.name for each in (entry, *others))
            raise UsageError(f"{name} has several tools ({names}). Name one, and add: -t {name}")
        self._check_available(entry)
        return with_plain_results(entry.tool)

    def named(self, name: str) -> list[Entry]:
        if name.lower().startswith("community:"):
            return [Entry(found, "langchain-community") for found in community_tools(name.partition(":")[2])]
        if name.startswith(PREFIX):
            file = find_assistant(name.removeprefix(PREFIX), self._settings.home)
            return [Entry(self._delegate(file), str(file))]
        if is_file_name(name):
            if not (entries := _from_file(Path(name))):
                raise UsageError(f"{name} has no tools. Put @tool, from agent, above a function.")
            return entries
        return self._by_name(name)

    def _by_name(self, name: str) -> list[Entry]:
        wanted = loose_name(_ALIASES.get(name.lower(), name))
        own = [entry for entry in self._own if loose_name(entry.tool.name) == wanted]
        own = own or [entry for entry in self._own if loose_name(Path(entry.origin).stem) == wanted]
        if entries := own or _bundled(wanted):
            return entries
        folders = [self._settings.home / "tools", *self._settings.tools_dir]
        for file in (file for folder in folders for file in module_files(folder)):
            if loose_name(file.stem) == wanted:
                return self.named(str(file))  # it wasn't searched, failed to import, or is empty
        names = [file.stem.replace("_", "-") for file in module_files(bundled("tools"))]
        known = ", ".join(dict.fromkeys([*names, *(entry.tool.name for entry in self._own)]))
        raise UsageError(f"There is no tool {name!r}. Name a .py file, or one of: {known}.")

    def _choose(self) -> list[Entry]:
        asked = _in_force(self._settings)
        is_default_set = asked.tool is None
        occasions = [occasion for occasion in get_args(Occasion) if getattr(asked, occasion, None)]
        named = [entry for name in (*(asked.tool or []), *asked.add_tool) for entry in self.named(name)]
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
        entries = _coming_with(occasion)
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
        found = [entry for folder in asked.tools_dir for entry in self._in_folder(folder)]
        if asked.tool is None:
            found = [*(entry for name in _DEFAULT_TOOLS for entry in _bundled(name)), *self._own, *found]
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
        brought = [entry for name in names for entry in _bundled(name) or self.named(name)]
        if (self._settings.home / "skills").is_dir():
            brought += _coming_with("skills")
        return [entry for entry in brought if not self.why_unavailable(entry)]

    def _prepared(self, entries: list[Entry], settings: Settings, warnings: list[AgentError]) -> list[Entry]:
        described = (self._described(entry, settings, warnings) for entry in _theirs_first(entries))
        return list(filter(self._is_kept, _without_clashes(described)))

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

    @cached_property
    def _own(self) -> list[Entry]:
        """From AGENT_HOME/tools and from installed packages."""
        home = self._settings.home / "tools"
        entries = self._in_folder(home) if home.is_dir() else []
        for point in entry_points(group=ENTRY_POINT_GROUP):
            origin = f"package {point.dist.name if point.dist else point.module}"
            try:
                entries += [Entry(found, origin) for found in tools_in(point.load())]
            except (Exception, SystemExit) as error:
                self._skip(f"{origin}: {type(error).__name__}: {one_line(str(error), 200)}", error)
        return entries

    def _in_folder(self, folder: Path) -> list[Entry]:
        if not folder.is_dir():
            raise UsageError(f"--tools-dir: {folder} is not a folder.")
        entries = []
        for file in searched_files(folder):
            try:
                entries += _from_file(file)
            except UsageError as error:
                self._skip(str(error), error)
        return entries

    def _from_servers(self, files: list[Path], is_default_set: bool, in_use: list[Entry]) -> list[Entry]:
        found = [pair for file in dict.fromkeys(files) for pair in self._served(file, is_named=True)]
        taken = [entry.tool.name for entry in in_use]
        if is_default_set:
            taken += _DEFAULT_TOOLS
            if (file := self._settings.home / "mcp.json").exists() and file not in files:
                found += self._served(file, is_named=False)
        # Servers often share names such as `search`, and a person can't rename their tools.
        taken += [each.name for _, each in found]
        entries = []
        for server_name, each in found:
            if taken.count(each.name) > 1:
                each = each.model_copy(update={"name": f"{loose_name(server_name)}_{each.name}"})
            entries.append(Entry(each, f"MCP server {server_name}"))
        return entries

    def _served(self, file: Path, is_named: bool) -> list[tuple[str, BaseTool]]:
        """Each tool with its server's name."""
        from agent.toolbox.mcp import read_servers, server_tools

        found = []
        for name, server in read_servers(file).items():
            try:
                found += [(name, each) for each in server_tools(name, server, self._settings, self._servers)]
            except AgentError as error:
                if is_named:
                    raise
                self._skip(str(error), error)
        return found

    def _skip(self, what: str, cause: BaseException) -> None:
        warning = AgentError(f"Skipped {what}")
        warning.__cause__ = cause
        self.warnings.append(warning)


def _from_file(file: Path, origin: str | None = None) -> list[Entry]:
    return [Entry(found, origin or str(file)) for found in tools_in_file(file)]


def _bundled(wanted: str) -> list[Entry]:
    files = [file for file in module_files(bundled("tools")) if loose_name(file.stem) == loose_name(wanted)]
    return [entry for file in files for entry in _from_file(file, BUNDLED)]


def _coming_with(occasion: Occasion) -> list[Entry]:
    """Of the bundled tools. Only a module whose source has the word is imported, to ask what it declares."""
    files = [file for file in module_files(bundled("tools")) if f'"{occasion}"' in _source(file)]
    entries = [entry for file in files for entry in _from_file(file, BUNDLED)]
    return [entry for entry in entries if occasion in declared(entry.tool).comes_with]


def _source(file: Path) -> str:
    return read_text(file / "__init__.py" if file.is_dir() else file)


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


def _name_for_servers(name: str) -> str:
    """They refuse names such as "Current Search" or 天気. A hash stands for the letters that are lost."""
    if VALID_NAME.fullmatch(name):
        return name
    allowed = re.sub(r"[^A-Za-z0-9_-]+", "_", name)
    if name.isascii() and len(allowed) <= 64 and allowed.strip("_"):
        return allowed
    return f"{allowed.strip('_')[:55] or 'tool'}_{hashlib.sha256(name.encode(errors='replace')).hexdigest()[:8]}"


def _theirs_first(entries: list[Entry]) -> list[Entry]:
    """A person's own tool, or a server's, keeps its name. One that is there twice is there once."""
    theirs = {entry.tool.name for entry in entries if entry.origin != BUNDLED}
    remaining = [entry for entry in entries if entry.origin != BUNDLED or entry.tool.name not in theirs]
    return list({id(entry.tool): entry for entry in remaining}.values())


def _without_clashes(entries: Iterable[Entry]) -> list[Entry]:
    by_name: dict[str, Entry] = {}
    for entry in entries:
        if (name := _name_for_servers(entry.tool.name)) != entry.tool.name:
            changes = {"name": name}
            if not entry.tool.name.isascii():  # the new name says less
                changes["description"] = f"{entry.tool.name}: {entry.tool.description}"
            entry = Entry(entry.tool.model_copy(update=changes), entry.origin)
        first = by_name.setdefault(name, entry)
        if first.tool is not entry.tool and first != entry:
            origins = f"from {first.origin} and from {entry.origin}"
            raise UsageError(f"Two tools are called {name}: {origins}. Rename one, or choose the tools with -t.")
    return [Entry(callable_by_name(entry.tool), entry.origin) for entry in by_name.values()]
