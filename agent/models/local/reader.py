"""Running the network over tokens, reading only those that its KV cache doesn't hold yet."""

import hashlib
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from transformers.cache_utils import Cache, DynamicCache, DynamicLayer

from agent.core.monitor import Monitor
from agent.events import Progress
from agent.models.local.disk import TensorCache
from agent.models.local.weights import Network

# A long prompt is read in pieces, which bounds memory and lets Ctrl-C through.
_PIECE = {"cpu": 128, "mps": 1024, "cuda": 4096}
_ROOM = 512
_ATTENTION_LAYERS = {"full_attention", "sliding_attention", "chunked_attention"}


def shared_length(first: Sequence[int], second: Sequence[int]) -> int:
    pairs = enumerate(zip(first, second, strict=False))
    return next((n for n, (a, b) in pairs if a != b), min(len(first), len(second)))


class RoomyLayer(DynamicLayer):
    """Writes into spare room. The stock layer copies all of the cache for every token."""

    _buffers: Sequence[Tensor] = ()

    def update(self, key_states: Tensor, value_states: Tensor, *args: Any, **kwargs: Any) -> Any:
        if not self.is_initialized:
            self.lazy_initialization(key_states, value_states)
        states = key_states, value_states
        start = self.get_seq_length()
        end = start + key_states.shape[-2]
        if not self._buffers or end > self._buffers[0].shape[-2]:
            larger = [new.new_empty((*new.shape[:2], end + _ROOM, new.shape[-1])) for new in states]
            for buffer, old in zip(larger, self._buffers, strict=False):
                buffer[:, :, :start] = old[:, :, :start]
            self._buffers = larger
        for buffer, new in zip(self._buffers, states, strict=True):
            buffer[:, :, start:end] = new
        self.keys, self.values = (buffer[:, :, :end] for buffer in self._buffers)
        return self.keys, self.values


class Reader:
    def __init__(self, network: Network, prefixes: TensorCache) -> None:
        self._network, self._prefixes = network, prefixes
        self._config = network.module.config.get_text_config()
        self._device = network.module.device
        kinds = getattr(self._config, "layer_types", None) or []
        # A recurrent state can only go forward.
        self.can_rewind = set(kinds) <= _ATTENTION_LAYERS and not getattr(network.module, "_is_stateful", False)
        self.clear()

    def clear(self) -> None:
        self._tokens: list[int] = []
        self._cache: Any = (
            Cache(layer_class_to_replicate=RoomyLayer) if self.can_rewind else DynamicCache(config=self._config)
        )

    @torch.inference_mode()
    def logits(self, tokens: list[int], count: int, monitor: Monitor) -> Tensor:
        """The scores of the token after each of the last `count` tokens."""
        self._rewind(min(shared_length(self._tokens, tokens), len(tokens) - count))
        piece = _PIECE[self._device.type]
        while len(tokens) - len(self._tokens) > piece + count:
            self._read(tokens[len(self._tokens) :][:piece], 1, monitor)
        return self._read(tokens[len(self._tokens) :], count, monitor)

    @torch.inference_mode()
    def start_with(self, prefix: list[int], monitor: Monitor) -> None:
        """Hold the fixed part of a prompt, from disk if any process has read it before."""
        if not (prefix and self.can_rewind) or self._device.type == "cuda":  # a GPU outruns the disk
            return
        if shared_length(self._tokens, prefix) == len(prefix):
            return
        key = hashlib.sha256(f"{self._network.fingerprint} {prefix}".encode()).hexdigest()[:24]
        if saved := self._prefixes.get(key):
            self.clear()
            for n in range(len(saved) // 2):
                self._cache.update(saved[f"keys{n}"].to(self._device), saved[f"values{n}"].to(self._device), n)
            self._tokens = list(prefix)
            return
        monitor.emit(Progress("Reading the instructions (once)"))
        self.logits(prefix, 1, monitor)
        layers = list(enumerate(self._cache.layers))
        parts = ("keys", "values")
        self._prefixes.put(key, {f"{part}{n}": getattr(layer, part) for n, layer in layers for part in parts})

    def _rewind(self, length: int) -> None:
        if length == len(self._tokens):
            return
        if self.can_rewind:
            self._cache.crop(length - len(self._tokens))
            del self._tokens[length:]
        else:
            self.clear()

    def _read(self, tokens: list[int], count: int, monitor: Monitor) -> Tensor:
        monitor.check()
        ids = torch.tensor([tokens], device=self._device)
        try:
            output = self._network.module(input_ids=ids, cache=self._cache, use_cache=True, logits_to_keep=count)
        except BaseException:
            self.clear()  # some layers have taken these tokens and some haven't
            raise
        self._tokens += tokens
        logits: Tensor = output.logits[0, -count:].float()
        return logits
