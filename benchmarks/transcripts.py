"""Asking the local model questions, and keeping the tokens of each prompt and reply for other benchmarks to replay."""

import json
import os
import tempfile
import time
from collections.abc import Iterator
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
from agent.engine.reader import Readers
from agent.models.local.model import LocalModel
from agent.models.local.opening import open_model
from benchmarks.standins import search_engine, serve

WARM_UP = "How tall is Mount Orvane?"
_SNIPPET_CHARACTERS = 320
# Not the user's own store, but one that lasts, so that the weights are prepared once.
os.environ.setdefault("AGENT_HOME", str(Path(tempfile.gettempdir()) / "agent-benchmarks"))


@dataclass
class Call:
    question: int  # 0 is the warm-up
    cache: str
    prompt: list[int]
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
    with serve(search_engine(results, most=5)) as url:
        os.environ.update(SERPAPI_BASE_URL=url, SERPAPI_API_KEY="stand-in-0123456789")
        yield [task["question"] for task in lines(folder / "tasks.jsonl")]


def record(questions: list[str]) -> tuple[list[Call], float]:
    """The calls, and the seconds that a question took."""
    calls: list[Call] = []
    seconds: list[float] = []
    lend, kinds = Readers.lend, []

    def lending(readers: Readers, kind: str, *others: Any) -> Any:
        kinds.append(kind)
        return lend(readers, kind, *others)

    def decoding(logits: Logits, prompt: list[int], how: Decoding) -> Iterator[int]:
        calls.append(call := Call(len(seconds), kinds[-1], list(prompt)))
        for token in decode(logits, prompt, how):
            call.reply.append(token)
            yield token

    with (
        patch.object(Readers, "lend", lending),
        patch("agent.models.local.writer.decode", decoding),
        Agent(
            LOCAL_MODEL, ["search", "calculator"], device="cpu", max_steps=6, max_tokens=400, keep_warm_minutes=0
        ) as agent,
    ):
        for question in [WARM_UP, *questions]:
            start = time.perf_counter()
            agent.ask(question)
            seconds.append(time.perf_counter() - start)
    return [call for call in calls if call.reply], sum(seconds[1:]) / len(questions)


def save(calls: list[Call], path: Path) -> None:
    path.write_text("".join(f"{json.dumps(asdict(call))}\n" for call in calls), encoding="utf-8")


def load(path: Path) -> list[Call]:
    return [Call(**call) for call in lines(path)]
