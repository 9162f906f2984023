"""Where tools come from: files, folders, packages, assistants and MCP servers."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cache, cached_property
from importlib.metadata import entry_points
from pathlib import Path

from langchain_core.tools import BaseTool

from agent.config.assistants import PREFIX, find_assistant
from agent.config.paths import bundled, read_text
from agent.config.settings import Settings, is_file_name
from agent.core.errors import AgentError, UsageError
from agent.messages.signature import loose_name
from agent.text.strings import one_line
from agent.toolbox.community import community_tools
from agent.toolbox.declaration import Occasion, declared
from agent.toolbox.modules import module_files, searched_files, tools_in, tools_in_file

ENTRY_POINT_GROUP = "mrkl_agent.tools"
BUNDLED = "bundled"
_ALIASES = {"serpapi": "search"}


@dataclass(frozen=True)
class Entry:
    tool: BaseTool
    origin: str


class Origins:
    """Close it to stop the MCP servers."""

    def __init__(self, settings: Settings, delegate: Callable[[Path], BaseTool], warnings: list[AgentError]) -> None:
        """`delegate` makes a tool of an assistant's file. Whatever is skipped is added to `warnings`."""
        self._settings, self._delegate, self._warnings = settings, cache(delegate), warnings
        self._servers = ExitStack()

    def close(self) -> None:
        self._servers.close()

    def known(self) -> list[Entry]:
        """Those that a bare name can mean."""
        entries = [entry for file in module_files(bundled("tools")) for entry in _from_file(file, BUNDLED)]
        return list({entry.tool.name: entry for entry in (*entries, *self.own)}.values())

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
        own = [entry for entry in self.own if loose_name(entry.tool.name) == wanted]
        own = own or [entry for entry in self.own if loose_name(Path(entry.origin).stem) == wanted]
        if entries := own or bundled_tools(wanted):
            return entries
        folders = [self._settings.home / "tools", *self._settings.tools_dir]
        for file in (file for folder in folders for file in module_files(folder)):
            if loose_name(file.stem) == wanted:
                return self.named(str(file))  # it wasn't searched, failed to import, or is empty
        names = [file.stem.replace("_", "-") for file in module_files(bundled("tools"))]
        known = ", ".join(dict.fromkeys([*names, *(entry.tool.name for entry in self.own)]))
        raise UsageError(f"There is no tool {name!r}. Name a .py file, or one of: {known}.")

    @cached_property
    def own(self) -> list[Entry]:
        """From AGENT_HOME/tools and from installed packages."""
        home = self._settings.home / "tools"
        entries = self.in_folder(home) if home.is_dir() else []
        for point in entry_points(group=ENTRY_POINT_GROUP):
            origin = f"package {point.dist.name if point.dist else point.module}"
            try:
                entries += [Entry(found, origin) for found in tools_in(point.load())]
            except (Exception, SystemExit) as error:
                self._skip(f"{origin}: {type(error).__name__}: {one_line(str(error), 200)}", error)
        return entries

    def in_folder(self, folder: Path) -> list[Entry]:
        if not folder.is_dir():
            raise UsageError(f"--tools-dir: {folder} is not a folder.")
        entries = []
        for file in searched_files(folder):
            try:
                entries += _from_file(file)
            except UsageError as error:
                self._skip(str(error), error)
        return entries

    def served(self, file: Path, is_named: bool) -> list[tuple[str, BaseTool]]:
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
        self._warnings.append(warning)


def _from_file(file: Path, origin: str | None = None) -> list[Entry]:
    return [Entry(found, origin or str(file)) for found in tools_in_file(file)]


def bundled_tools(wanted: str) -> list[Entry]:
    files = [file for file in module_files(bundled("tools")) if loose_name(file.stem) == loose_name(wanted)]
    return [entry for file in files for entry in _from_file(file, BUNDLED)]


def coming_with(occasion: Occasion) -> list[Entry]:
    """Of the bundled tools. Only a module whose source has the word is imported, to ask what it declares."""
    files = [file for file in module_files(bundled("tools")) if f'"{occasion}"' in _source(file)]
    entries = [entry for file in files for entry in _from_file(file, BUNDLED)]
    return [entry for entry in entries if occasion in declared(entry.tool).comes_with]


def _source(file: Path) -> str:
    return read_text(file / "__init__.py" if file.is_dir() else file)
