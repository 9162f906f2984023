"""Passes through a network. Replies that are being written at once wait for each other, to share one."""

import threading
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor

from agent.core.errors import AgentError
from agent.engine import threads
from agent.engine.kv import KVCache

_WAIT_FOR_OTHERS = 0.02  # seconds: enough for them to choose a token


@dataclass(frozen=True)
class Part:
    """Tokens to be added to a cache, and how many of the last ones need scores."""

    kv: KVCache
    tokens: list[int]
    count: int
    scores: Future[Tensor] = field(default_factory=Future)


class Network:
    """Runs the module as transformers does, a part at a time. Subclasses are faster, for the modules that allow it."""

    shares_passes = False
    longest: int | None = None  # the most tokens that a cache can hold

    def __init__(self, module: Any, fingerprint: str) -> None:
        self.module, self.fingerprint = module, fingerprint
        self.config, self.device = module.config.get_text_config(), module.device
        self._waiting: list[Part] = []
        self._writers = 0
        self._changed = threading.Condition()

    def new_cache(self) -> KVCache:
        return KVCache(self.config)

    @contextmanager
    def expecting(self) -> Iterator[None]:
        """While a reply is being written, a pass waits a moment for its next tokens."""
        self._count_writers(1)
        try:
            yield
        finally:
            self._count_writers(-1)

    def is_crowded(self) -> bool:
        return self.shares_passes and self._writers > 1

    def read(self, part: Part) -> Tensor:
        with self._changed:
            self._waiting.append(part)
            self._changed.notify()
            threads.submit(self._read_waiting)
        return part.scores.result()

    def run(self, parts: list[Part]) -> list[Tensor]:
        (part,) = parts
        ids = torch.tensor([part.tokens], device=self.device)
        output = self.module(input_ids=ids, cache=part.kv.cache, use_cache=True, logits_to_keep=part.count)
        if output.get("cache") is None:  # it would have forgotten these tokens by the next pass
            raise AgentError(f"{self.config.model_type} models keep no standard cache. Serve it, and use --base-url.")
        return [output.logits[0, -part.count :]]

    def _count_writers(self, change: int) -> None:
        with self._changed:
            self._writers += change
            self._changed.notify()

    def _read_waiting(self) -> None:
        with self._changed:
            if not self._waiting:
                return
            if self.shares_passes:
                self._changed.wait_for(lambda: len(self._waiting) >= self._writers, _WAIT_FOR_OTHERS)
            parts = self._waiting[: None if self.shares_passes else 1]
            del self._waiting[: len(parts)]
        try:
            scores = [each.float().cpu() for each in self.run(parts)]
        except BaseException as error:
            for part in parts:
                part.scores.set_exception(error)
        else:
            for part, each in zip(parts, scores, strict=True):
                part.scores.set_result(each)
