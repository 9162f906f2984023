"""A fingerprint of all that shapes an answer, so that an old answer is never served after a change."""

import hashlib
import inspect
import json
from importlib.metadata import version
from pathlib import Path
from typing import Any

from langchain_core.tools import BaseTool

from agent.loop.runner import Runner
from agent.store.facts import Facts
from agent.toolbox.modules import imported_beside

_SHAPING = {
    "protocol", "system", "temperature", "max_tokens", "context_window", "answer_schema", "quantize",
    "max_steps", "timeout", "tool_timeout", "yes", "serpapi_base_url", "search_language", "search_country",
    "wikipedia_language", "wikipedia_base_url", "guidance", "reasoning_effort", "allow", "encoding",
    "search_engine", "searxng_base_url", "fetch_host",
}  # fmt: skip
_PARTS = ("release", "model", "prompts", "tools", "options")


def fingerprint_of(runner: Runner) -> str:
    """A hash of each part. Contents count and places don't, so machines can agree on it."""
    settings = runner.settings
    folder = Path(settings.model_name)
    model: list[Any] = [settings.model, settings.base_url]
    if settings.provider != "openai":
        model = [settings.model, settings.provider_rows[settings.provider].url]
    if folder.is_absolute() and folder.is_dir():
        model = _listing(folder)
    model += filter(None, [settings.fallback])
    facts = Facts.for_a_run(runner.store.database, settings)
    tools = [[str(s), s.description, s.schema] for s in runner.tools.signatures.values()]
    assistants = [Path(entry.origin) for entry in runner.catalog.chosen if entry.origin.endswith(".toml")]
    parts = [
        version("mrkl-agent"),
        model,
        [[file.name, hash_of(file.read_bytes().hex())] for file in runner.prompts.files()],
        [
            tools,
            [_source(tool) for tool in runner.tools.by_name.values()],
            [_listing(path) for path in (*settings.docs, *settings.data, *settings.skills, *assistants)],
        ],
        [settings.model_dump(mode="json", include=_SHAPING), facts and [fact.text for fact in facts.all()]],
    ]
    return "-".join(hash_of(part)[:10] for part in parts)


def differing_parts(fingerprint: str, other: str) -> list[str]:
    pairs = zip(_PARTS, fingerprint.split("-"), other.split("-"), strict=False)
    return [part for part, ours, theirs in pairs if ours != theirs]


def hash_of(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=str).encode()).hexdigest()[:32]


def _source(tool: BaseTool) -> str:
    code = getattr(tool, "coroutine", None) or getattr(tool, "func", None) or tool._run
    file = getattr(getattr(inspect.unwrap(code), "__code__", None), "co_filename", "")
    files = [Path(file), *imported_beside(Path(file))] if Path(file).is_file() else []
    return hash_of([each.read_bytes().hex() for each in files])


def _listing(path: Path) -> list[tuple[str, int, int]]:
    """Too large to read, so the size and time of each file stand for it."""
    files = [file for file in (sorted(path.rglob("*")) if path.is_dir() else [path]) if file.is_file()]
    return [(file.name, file.stat().st_size, int(file.stat().st_mtime)) for file in files]
