"""A fingerprint of all that shapes an answer, so that an old answer is never served after a change."""

import hashlib
import inspect
import json
from collections.abc import Iterator
from importlib.metadata import version
from pathlib import Path
from typing import Any, cast

from langchain_core.tools import BaseTool

from agent.config.declaring import Is
from agent.config.fields import settings_with
from agent.config.settings import Settings
from agent.loop.delegation import delegates_among
from agent.loop.runner import Runner
from agent.store.facts import Facts
from agent.toolbox.mcp import read_servers
from agent.toolbox.modules import imported_beside

_SHAPING = set(settings_with(Is.FINGERPRINTED, Is.RECORDED, Is.APPROVAL))
_SCRIPTS = (".py", ".js", ".mjs", ".cjs", ".ts", ".sh")
_PARTS = ("release", "model", "prompts", "tools", "options")


def fingerprint_of(runner: Runner) -> str:
    """A hash of each part, over the agent and its delegates. Contents count and places don't, so machines can agree."""
    parts = zip(*map(_parts, _with_delegates(runner)), strict=True)
    return "-".join(hash_of(part)[:10] for part in parts)


def differing_parts(fingerprint: str, other: str) -> list[str]:
    pairs = zip(_PARTS, fingerprint.split("-"), other.split("-"), strict=False)
    return [part for part, ours, theirs in pairs if ours != theirs]


def hash_of(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=str).encode()).hexdigest()[:32]


def _with_delegates(runner: Runner) -> Iterator[Runner]:
    yield runner
    for delegate in delegates_among(runner.tools):
        yield from _with_delegates(cast(Runner, delegate))


def _parts(runner: Runner) -> list[Any]:
    settings = runner.settings
    facts = Facts.for_a_run(runner.store.database, settings)
    prompts = [[file.name, _contents([file])] for file in runner.prompts.files()]
    options = [settings.model_dump(mode="json", include=_SHAPING), facts and [fact.text for fact in facts.all()]]
    return [version("mrkl-agent"), _model(settings), prompts, _tools(runner), options]


def _model(settings: Settings) -> list[Any]:
    folder = Path(settings.model_name)
    if folder.is_absolute() and folder.is_dir():
        return [_listing(folder), settings.fallback]
    url = settings.base_url if settings.provider == "openai" else settings.provider_rows[settings.provider].url
    return [settings.model, url, settings.fallback]


def _tools(runner: Runner) -> list[Any]:
    settings, origins = runner.settings, [entry.origin for entry in runner.catalog.chosen]
    read = [*settings.docs, *settings.data, *settings.skills]
    read += [Path(f"{file}-wal") for file in settings.data]  # SQLite's newest rows may be there alone
    if any(tool.kind == "skill" for tool in runner.tools.signatures.values()):
        read.append(settings.home / "skills")
    files = [Path(origin) for origin in origins if origin.endswith(".toml")]
    if any(origin.startswith("MCP server") for origin in origins):
        files += _files_of_servers(settings)
    return [
        [[str(each), each.description, each.schema] for each in runner.tools.signatures.values()],
        [_source(tool) for tool in runner.tools.by_name.values()],
        [_listing(path) for path in read],
        _contents(files),
    ]


def _files_of_servers(settings: Settings) -> list[Path]:
    """Those that name the MCP servers, and the scripts that they start. Any other argument may be what they write."""
    files = [*settings.mcp, settings.home / "mcp.json"] if settings.tool is None else list(settings.mcp)
    servers = [server for file in files if file.is_file() for server in read_servers(file).values()]
    named = [Path(server.cwd or "", str(word)) for server in servers for word in (server.command, *server.args)]
    return [*files, *(file for file in named if file.suffix in _SCRIPTS)]


def _contents(files: list[Path]) -> list[str]:
    return [hashlib.sha256(file.read_bytes()).hexdigest() for file in files if file.is_file()]


def _source(tool: BaseTool) -> list[str]:
    code = getattr(tool, "coroutine", None) or getattr(tool, "func", None) or tool._run
    file = getattr(getattr(inspect.unwrap(code), "__code__", None), "co_filename", "")
    files = [Path(file), *imported_beside(Path(file))] if Path(file).is_file() else []
    return _contents(files)


def _listing(path: Path) -> list[tuple[str, int, int]]:
    """Too large to read, so the size and time of each file stand for it."""
    files = [file for file in (sorted(path.rglob("*")) if path.is_dir() else [path]) if file.is_file()]
    return [(file.name, size, int(file.stat().st_mtime)) for file in files if (size := file.stat().st_size)]
