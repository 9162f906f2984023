"""Accuracy of a local model, by `agent eval`.

python -m benchmarks.accuracy held_out --per-family 20
python -m benchmarks.accuracy tuning --without examples --without plans
python -m benchmarks.accuracy path/to/svamp -- --no-tools

A part is a file in wordings/, or a folder with tasks.jsonl and pages.jsonl. Options after `--` go to
`agent eval`. Replies are greedy, so they are cached, and the seconds that it prints mean nothing.
"""

import argparse
import hashlib
import json
import os
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import fields
from functools import partial
from pathlib import Path
from typing import Any
from unittest.mock import patch

from langchain_core.messages import AIMessageChunk, BaseMessage
from langchain_core.outputs import ChatGenerationChunk

from agent.cli.main import run
from agent.loop.equipment import Equipment
from agent.models.backend import Backend, load_backend
from agent.models.local.chat_model import DEFAULT_MAX_TOKENS, LocalChatModel
from agent.paths import writing
from agent.react.guidance import Guidance
from agent.settings import LOCAL_MODEL, Settings
from benchmarks import own_tools
from benchmarks.standins import search_engine, serve
from benchmarks.tasks import Task, World, write_tasks

TODAY = "Monday, 2026-03-02"
CACHE = Path(tempfile.gettempdir()) / "agent-accuracy"
_stream = LocalChatModel._stream
_backends: dict[tuple[str, str], Backend] = {}


def read_part(part: str, per_family: int) -> tuple[list[Task], list[dict[str, str]]]:
    if not Path(part).is_dir():
        world = World(part)
        return world.tasks(per_family), world.pages
    tasks, pages = (
        [json.loads(line) for line in (Path(part) / name).read_text(encoding="utf-8").splitlines() if line]
        for name in ("tasks.jsonl", "pages.jsonl")
    )
    return [Task(task["family"], task["question"], task["expected"]) for task in tasks], pages


def evaluate(tasks: list[Task], pages: list[dict[str, str]], guidance: Guidance, options: list[str]) -> None:
    (CACHE / "replies").mkdir(parents=True, exist_ok=True)
    environment = {"SERPAPI_API_KEY": "stand-in", "AGENT_MODEL": LOCAL_MODEL, "AGENT_HOME": str(CACHE)}
    with (
        tempfile.TemporaryDirectory() as folder,
        serve(search_engine(pages)) as search,
        patch.dict(os.environ, environment, SERPAPI_BASE_URL=search),
        patch("agent.models.provider.load_backend", _loaded_once),
        patch.object(LocalChatModel, "_stream", _cached_stream),
        patch("agent.loop.runner.Equipment", partial(Equipment, guidance=guidance)),
        patch("agent.loop.runner.today", lambda: TODAY),
    ):
        common = [task for task in tasks if task.family != "own_tool"]
        own = [task for task in tasks if task.family == "own_tool"]
        for group, tools in ((common, []), (own, ["--add-tool", own_tools.__file__])):
            if group:
                file = write_tasks(group, Path(folder) / "tasks.jsonl")
                if code := run(["eval", str(file), "-q", "--max-steps", "6", *tools, *options]):
                    sys.exit(code)


def _loaded_once(settings: Settings, *others: Any) -> Backend:
    if (key := (settings.model, settings.quantize)) not in _backends:
        _backends[key] = load_backend(settings, *others)
    return _backends[key]


def _cached_stream(
    chat: LocalChatModel, messages: list[BaseMessage], *arguments: Any, **options: Any
) -> Iterator[ChatGenerationChunk]:
    """An ablation repeats most of the calls of the run before it."""
    request = chat.network.fingerprint, chat.template.tokens(messages), options.get("grammar")
    file = CACHE / "replies" / hashlib.sha256(repr(request).encode()).hexdigest()
    limit = options.get("max_tokens") or DEFAULT_MAX_TOKENS
    if file.exists() and len(kept := json.loads(file.read_bytes())) < limit:
        yield from (ChatGenerationChunk(message=AIMessageChunk(**chunk)) for chunk in kept)
        return
    chunks = list(_stream(chat, messages, *arguments, **options))
    if len(chunks) < limit:
        with writing(file) as partial_file:
            partial_file.write_text(json.dumps([chunk.message.model_dump() for chunk in chunks]))
    yield from chunks


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="+")
    parser.add_argument("--per-family", type=int, default=20)
    parser.add_argument("--every", type=int, default=1, metavar="N", help="ask only every Nth question")
    switches = [field.name for field in fields(Guidance)]
    parser.add_argument("--without", action="append", choices=switches, default=[], help="also run without this")
    split = sys.argv.index("--") if "--" in sys.argv else len(sys.argv)
    arguments = parser.parse_args(sys.argv[1:split])
    for part in arguments.parts:
        for switch in [None, *arguments.without]:
            print(f"\n{part}{f', without {switch}' if switch else ''}", flush=True)
            guidance = Guidance(**({switch: False} if switch else {}))
            tasks, pages = read_part(part, arguments.per_family)
            evaluate(tasks[:: arguments.every], pages, guidance, sys.argv[split + 1 :])


if __name__ == "__main__":
    main()
