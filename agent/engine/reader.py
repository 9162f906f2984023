"""Scoring tokens, reading only those that a KV cache doesn't hold yet."""

import hashlib
import math
import threading
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import pairwise
from typing import Any
from weakref import WeakValueDictionary

import torch
from torch import Tensor

from agent.core.errors import AgentError
from agent.core.monitor import Monitor
from agent.engine import threads
from agent.engine.disk import Layers, TensorCache
from agent.engine.network import Network, Part
from agent.events import Progress

# A long prompt is read in pieces, which bounds memory and lets Ctrl-C through.
_PIECE = {"cpu": 128, "mps": 1024, "cuda": 4096}
_MOST_READ_AGAIN = 16  # tokens, by a recurrent network after a wrong draft, or one at a time
_BETWEEN_REPORTS = 256  # tokens
_TELLING_LENGTH = 32  # prompts that share fewer tokens than this may do so by chance
_reading: WeakValueDictionary[str, threading.Lock] = WeakValueDictionary()  # by the key of a fixed part


def shared_length(first: Sequence[int], second: Sequence[int]) -> int:
    pairs = enumerate(zip(first, second, strict=False))
    return next((n for n, (a, b) in pairs if a != b), min(len(first), len(second)))


def rope_threshold(config: Any) -> int | None:
    """With long RoPE (Phi-3), all positions are encoded anew once the sequence is longer than this."""
    rope = getattr(config, "rope_parameters", None) or {}
    return int(rope["original_max_position_embeddings"]) if rope.get("rope_type") == "longrope" else None


class Reader:
    def __init__(self, network: Network, prefixes: TensorCache) -> None:
        self._network, self._prefixes = network, prefixes
        self._threshold = rope_threshold(network.config)
        self.kv = network.new_cache()

    @torch.inference_mode()
    def logits(self, tokens: list[int], count: int, monitor: Monitor) -> Tensor:
        """The scores of the token after each of the last `count` tokens."""
        first_scored, least = len(tokens) - count, 0
        if threshold := self._threshold:
            if first_scored < threshold < len(tokens):
                early = self.logits(tokens[:threshold], threshold - first_scored, monitor)
                return torch.cat([early, self.logits(tokens, len(tokens) - threshold, monitor)])
            if (len(tokens) > threshold) != (len(self.kv.tokens) > threshold):
                self._rewind(0)
            # The network goes by the last position in a pass, so even the first must reach past the threshold.
            least = threshold + 1 if len(tokens) > threshold else 0
        self._rewind(min(shared_length(self.kv.tokens, tokens), first_scored))
        if not self.kv.adds_several:
            return self._whole_or_singly(tokens, count, monitor)
        piece = _PIECE[self._network.device.type]
        while (end := max(len(self.kv.tokens) + piece, least)) < first_scored:
            self._read(tokens[:end], 1, monitor)
        if self.kv.is_recurrent and count > 1 and first_scored >= max(len(self.kv.tokens) + _MOST_READ_AGAIN, least):
            self._read(tokens[:first_scored], 1, monitor)
        return self._read(tokens, count, monitor)

    @torch.inference_mode()
    def start_with(self, prompt: list[int], ends: list[int], monitor: Monitor) -> None:
        """Hold the fixed parts of a prompt, each from disk if any process has read it before."""
        if self._threshold:  # a later part may change how the earlier ones are encoded
            ends = ends[:1]
        if not ends or self.kv.nearest(shared_length(self.kv.tokens, prompt)) >= ends[-1]:
            return
        # A GPU outruns the disk.
        if self._network.device.type == "cuda" or self._network.longest or not self.kv.can_be_saved:
            return
        parts: list[Layers] = []
        for start, end in pairwise([0, *ends]):
            key = hashlib.sha256(f"{self._network.fingerprint} {start} {prompt[:end]}".encode()).hexdigest()[:24]
            # Replies that begin at once would each read it. This way one does, and the others find it on disk.
            with monitor.holding(_reading.setdefault(key, threading.Lock())):
                if (saved := self._prefixes.get(key, verify=True)) is None:
                    if parts:
                        self._restore(prompt[:start], parts)
                    # With long RoPE, what was read in a shorter pass might have to be read again.
                    stride = end if self._threshold else _BETWEEN_REPORTS
                    for done in range(start, end, stride):
                        monitor.emit(Progress("Reading the instructions (once)", done - start, end - start))
                        self.logits(prompt[: min(done + stride, end)], 1, monitor)
                    saved = self._prefixes.put(key, threads.submit(partial(self.kv.saved, start)).result())
            parts.append(saved)
        self._restore(prompt[: ends[-1]], parts)

    def _restore(self, tokens: list[int], parts: list[Layers]) -> None:
        self.kv = self._network.new_cache()
        threads.submit(partial(self.kv.restore, tokens, parts, self._network.device)).result()

    def _rewind(self, length: int) -> None:
        if length < len(self.kv.tokens):
            threads.on_device(self._network.device, partial(self.kv.rewind, length))

    def _whole_or_singly(self, tokens: list[int], count: int, monitor: Monitor) -> Tensor:
        if len(tokens) - len(self.kv.tokens) > _MOST_READ_AGAIN:
            self._rewind(0)
        if not self.kv.tokens:
            return self._read(tokens, count, monitor)
        ends = range(len(self.kv.tokens) + 1, len(tokens) + 1)
        return torch.cat([self._read(tokens[:end], 1, monitor) for end in ends])[-count:]

    def _read(self, tokens: list[int], count: int, monitor: Monitor) -> Tensor:
        monitor.check()
        new = tokens[len(self.kv.tokens) :]
        if len(new) > 1 and self.kv.is_recurrent:
            threads.on_device(self._network.device, self.kv.snapshot)
        try:
            scores = self._network.read(Part(self.kv, new, count))
            if not math.isfinite(scores.numpy().max()):
                raise AgentError(f"The model's scores are not numbers. {_remedy(self._network.module)}")
        except BaseException:
            self.kv = self._network.new_cache()  # some layers may have taken these tokens, and some not
            raise
        self.kv.tokens += new
        return scores


def _remedy(module: Any) -> str:
    head = module.get_output_embeddings()  # a rounded network computes in fp32, whatever its embeddings are
    if isinstance(head, torch.nn.Linear) and head.weight.dtype == torch.float16:
        return "It overflows in fp16: use --device cpu, or a GPU that has bf16."
    return "Its weights may be damaged: delete AGENT_HOME/cache, and if that doesn't help, download it again."


class Readers:
    """Each kind of prompt has its own KV caches, so that none evicts the conversation's:
    as many of each kind as there have been replies written at once."""

    def __init__(self, network: Network, prefixes: TensorCache) -> None:
        self._network, self._prefixes = network, prefixes
        self._lock = threading.Lock()
        self._lent: list[str] = []
        self.clear()

    def clear(self) -> None:
        with self._lock:
            self._idle: dict[str, list[Reader]] = defaultdict(list)  # the least recently used first
            self._most_lent = 0

    @contextmanager
    def lend(self, kind: str, prompt: list[int], fixed: int = 0) -> Iterator[Reader]:
        """The one that holds most of the prompt beyond its fixed part, which any of them can get from disk."""
        with self._lock:
            self._lent.append(kind)
            self._most_lent = max(self._most_lent, len(self._lent))
            idle = self._idle[kind]
            if len(idle) + self._lent.count(kind) <= self._most_lent:
                idle.insert(0, Reader(self._network, self._prefixes))
            reader = max(idle, key=lambda one: max(0, shared_length(one.kv.tokens, prompt) - fixed) // _TELLING_LENGTH)
            idle.remove(reader)
        try:
            with self._network.expecting():
                yield reader
        finally:
            with self._lock:
                self._lent.remove(kind)
                idle.append(reader)
