"""Accuracy of a local model, by `agent eval`.

python -m benchmarks.accuracy held_out --per-family 24
python -m benchmarks.accuracy tuning --without examples --without known_numbers
python -m benchmarks.accuracy path/to/svamp -- --no-tools

A part is a file in wordings/, or a folder with tasks.jsonl and pages.jsonl. Options after `--` go to
`agent eval`. Many questions are decoded in one batch, so the seconds that it prints mean nothing.
"""

import argparse
import json
import os
import sys
import tempfile
from dataclasses import fields
from functools import partial
from pathlib import Path
from typing import Any, cast
from unittest.mock import patch

from langchain_core.messages import BaseMessage

from agent.models.local.reader import shared_length
from agent.cli.main import run
from agent.loop.equipment import Equipment
from agent.models.backend import Backend, load_backend
from agent.react.guidance import Guidance
from agent.settings import LOCAL_MODEL, Settings
from benchmarks import own_tools
from benchmarks.batched import BatchedReader
from benchmarks.standins import search_engine, serve
from benchmarks.tasks import Task, World, write_tasks

TODAY = "Monday, 2026-03-02"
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
    with (
        tempfile.TemporaryDirectory() as folder,
        serve(search_engine(pages)) as search,
        patch.dict(os.environ, SERPAPI_BASE_URL=search, SERPAPI_API_KEY="stand-in", AGENT_MODEL=LOCAL_MODEL),
        patch("agent.models.provider.load_backend", _batched_backend),
        patch("agent.loop.runner.Equipment", partial(Equipment, guidance=guidance)),
        patch("agent.loop.runner.today", lambda: TODAY),
        patch("agent.models.local.chat_model.LocalChatModel._fixed_part", _through_the_date),
    ):
        common = [task for task in tasks if task.family != "own_tool"]
        own = [task for task in tasks if task.family == "own_tool"]
        for group, tools in ((common, []), (own, ["--add-tool", own_tools.__file__])):
            if group:
                file = write_tasks(group, Path(folder) / "tasks.jsonl")
                run(["eval", str(file), "-q", "--jobs", "40", "--max-steps", "6", *tools, *options])


def _through_the_date(chat: Any, messages: list[BaseMessage], prompt: list[int]) -> list[int]:
    """Here the date never changes, so it belongs to the part that all runs share."""
    dated = next((n + 1 for n, message in enumerate(messages) if TODAY in message.text), 0)
    return prompt[: shared_length(prompt[:-1], chat.template.tokens(messages[:dated]))] if dated else []


def _batched_backend(settings: Settings, *others: Any) -> Backend:
    if (key := (settings.model, settings.quantize)) not in _backends:
        _backends[key] = load_backend(settings, *others)
        if settings.is_local:
            chat = cast(Any, _backends[key].chat)
            chat.turn = BatchedReader(chat.network.module)
            chat.readers = dict.fromkeys((False, True), chat.turn)
    return _backends[key]


def main() -> None:
    switches = [field.name for field in fields(Guidance)]
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="+")
    parser.add_argument("--per-family", type=int, default=24)
    parser.add_argument("--without", action="append", choices=switches, default=[], help="also run without this")
    split = sys.argv.index("--") if "--" in sys.argv else len(sys.argv)
    arguments = parser.parse_args(sys.argv[1:split])
    with tempfile.TemporaryDirectory() as home:
        os.environ["AGENT_HOME"] = home
        for part in arguments.parts:
            for switch in [None, *arguments.without]:
                print(f"\n{part}{f', without {switch}' if switch else ''}", flush=True)
                guidance = Guidance(**({switch: False} if switch else {}))
                evaluate(*read_part(part, arguments.per_family), guidance, sys.argv[split + 1 :])


if __name__ == "__main__":
    main()
