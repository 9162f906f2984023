"""Asking the local model questions, and keeping the tokens of each prompt and reply for other benchmarks to replay."""

import json
import os
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any
from unittest.mock import patch

from agent import Agent
from agent.config.loading import load_settings
from agent.config.providers import LOCAL_MODEL
from agent.core.monitor import Monitor
from agent.engine.decode import Decoding, Logits, decode
from agent.engine.reader import Reader, Readers
from agent.models.local.model import LocalModel
from agent.models.local.opening import open_model
from benchmarks.standins import search_engine, serve

WARM_UP = "Hi"
_SNIPPET_CHARACTERS = 320
# Not the user's own store, but one that lasts, so that the weights are prepared once.
os.environ.setdefault("AGENT_HOME", str(Path(tempfile.gettempdir()) / "agent-benchmarks"))
os.environ.pop("SERPAPI_API_KEY", None)  # only a stand-in is searched


@dataclass
class Call:
    question: int  # 0 is the warm-up
    cache: str
    prompt: list[int]
    fixed: int  # how many of its tokens are the instructions
    reply: list[int] = field(default_factory=list)


def local_model(**options: Any) -> LocalModel:
    settings = load_settings({"model": LOCAL_MODEL, "device": "cpu", "keep_warm_minutes": 0, **options})
    model: LocalModel = open_model(settings, Monitor())
    return model


def lines(path: Path) -> list[Any]:
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]


@contextmanager
def questions_in(folder: Path) -> Iterator[list[str]]:
    """Those of tasks.jsonl, while a stand-in for SerpAPI serves each title and text in pages.jsonl, if any."""
    pages = lines(folder / "pages.jsonl") if (folder / "pages.jsonl").exists() else []
    results = [{"title": page["title"], "snippet": page["text"][:_SNIPPET_CHARACTERS]} for page in pages]
    with serve(search_engine(results, most=5)) as url, patch.dict(os.environ):
        if pages:
            os.environ.update(SERPAPI_BASE_URL=url, SERPAPI_API_KEY="stand-in-0123456789")
        yield [task["question"] for task in lines(folder / "tasks.jsonl")]


def record(questions: list[str], setups: Sequence[dict[str, Any]] = ()) -> tuple[list[Call], list[float]]:
    """The calls, and each question's seconds. `setups` has each question's options for `Agent`.

    Instructions that every user's prompts begin with are read once in the life of an installation, so that isn't timed.
    """
    calls: list[Call] = []
    seconds: list[float] = []
    lend, start_with, seen, untimed = Readers.lend, Reader.start_with, set(), 0.0
    kind, fixed = "", 0

    def lending(readers: Readers, name: str, *others: Any) -> Any:
        nonlocal kind
        kind = name
        return lend(readers, name, *others)

    def starting(reader: Reader, prompt: list[int], ends: list[int], monitor: Monitor) -> None:
        nonlocal fixed, untimed
        fixed, start = min(ends, default=0), time.perf_counter()
        if (instructions := tuple(prompt[:fixed])) not in seen:
            seen.add(instructions)
            start_with(reader, prompt, ends[:1], monitor)
            untimed += time.perf_counter() - start
        start_with(reader, prompt, ends, monitor)

    def decoding(logits: Logits, prompt: list[int], how: Decoding) -> Iterator[int]:
        calls.append(call := Call(len(seconds), kind, list(prompt), fixed))
        for token in decode(logits, prompt, how):
            call.reply.append(token)
            yield token

    tools = ["search", "calculator"] if "SERPAPI_API_KEY" in os.environ else None
    common: dict[str, Any] = {"tools": tools, "device": "cpu", "max_steps": 6, "max_tokens": 400}
    with (
        patch.object(Readers, "lend", lending),
        patch.object(Reader, "start_with", starting),
        patch("agent.models.local.writer.decode", decoding),
        # Each agent would have KV caches of its own, where commands share those of the warm process.
        patch("agent.models.local.chat_model.open_model", return_value=local_model()),
    ):
        for question, setup in zip([WARM_UP, *questions], [{}, *(setups or [{}] * len(questions))], strict=True):
            start, untimed = time.perf_counter(), 0.0
            with Agent(LOCAL_MODEL, **(common | setup)) as agent:
                agent.ask(question)
            seconds.append(time.perf_counter() - start - untimed)
    return [call for call in calls if call.reply], seconds[1:]


def save(calls: list[Call], path: Path) -> None:
    path.write_text("".join(f"{json.dumps(asdict(call))}\n" for call in calls), encoding="utf-8")


def load(path: Path) -> list[Call]:
    return [Call(**call) for call in lines(path)]
