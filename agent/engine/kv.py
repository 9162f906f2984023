"""The KV cache of one sequence, which can be wound back, saved and restored."""

import math
from collections.abc import Callable, Sequence
from copy import deepcopy
from itertools import product
from typing import Any

from torch import Tensor
from transformers import DynamicCache
from transformers.cache_utils import DummyLayer, DynamicLayer, DynamicSlidingWindowLayer, LinearAttentionLayer

from agent.engine.disk import Layers

_ROOM = 512
_MOST_SNAPSHOTS = 8
# Other recurrent networks, such as Mamba 1, ignore their state in a pass of several tokens.
_RESUMING_TYPES = {"falcon_h1", "granitemoehybrid", "lfm2", "mamba2", "qwen3_5_text"}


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


class KVCache:
    """Attention layers keep every token, even where they see only a window of them, so they can be cropped anywhere.
    A recurrent state can only go forward, so copies of it are kept, and it goes back to the nearest."""

    def __init__(self, config: Any, attention_layer: Callable[[], Any] = RoomyLayer) -> None:
        self.tokens: list[int] = []
        self.cache: Any = DynamicCache(config=config)
        layers = self.cache.layers
        kinds = dict(enumerate(map(type, layers)))
        self._attention = [n for n, kind in kinds.items() if kind in (DynamicLayer, DynamicSlidingWindowLayer)]
        self._recurrent = [n for n, kind in kinds.items() if n not in self._attention and kind is not DummyLayer]
        for n in self._attention:
            layers[n] = attention_layer()
        self.is_recurrent = bool(self._recurrent)
        self.adds_several = not self.is_recurrent or config.model_type in _RESUMING_TYPES
        self.can_be_saved = self.adds_several and all(kinds[n] is LinearAttentionLayer for n in self._recurrent)
        self._snapshots: dict[int, dict[int, Any]] = {}
        self.snapshot()

    def snapshot(self) -> None:
        """Makes the present length one that `rewind` can reach."""
        if not self.is_recurrent or len(self.tokens) in self._snapshots:
            return
        self._snapshots[len(self.tokens)] = {n: deepcopy(self.cache.layers[n]) for n in self._recurrent}
        if len(lengths := sorted(self._snapshots)) > _MOST_SNAPSHOTS:
            # They thin out towards the start. The second stays: it is the end of the fixed prompt.
            def missed(n: int) -> float:
                return (lengths[n + 1] - lengths[n - 1]) / math.sqrt(lengths[-1] - lengths[n - 1])

            del self._snapshots[lengths[min(range(2, len(lengths) - 1), key=missed)]]

    def nearest(self, length: int) -> int:
        """The longest that it can be wound back to, up to that length."""
        if length >= len(self.tokens):
            return len(self.tokens)
        return max(at for at in self._snapshots if at <= length) if self.is_recurrent else length

    def rewind(self, length: int) -> None:
        if (length := self.nearest(length)) == len(self.tokens):
            return
        if self.is_recurrent:
            self._snapshots = {at: layers for at, layers in self._snapshots.items() if at <= length}
            for n, layer in self._snapshots[length].items():
                self.cache.layers[n] = deepcopy(layer)
        for n in self._attention:
            self.cache.layers[n].crop(length - len(self.tokens))
        del self.tokens[length:]

    def saved(self, start: int) -> Layers:
        """What the tokens from `start` on have added."""
        states: Layers = {}
        for n in self._attention:
            states[str(n)] = {name: getattr(self.cache.layers[n], name)[:, :, start:] for name in ("keys", "values")}
        for n in self._recurrent:
            kinds = {"conv": self.cache.layers[n].conv_states, "recurrent": self.cache.layers[n].recurrent_states}
            states[str(n)] = {f"{kind} {at}": state for kind in kinds for at, state in kinds[kind].items()}
        # Copies, since a view would be saved with all of its spare room.
        return {
            n: {name: state.to("cpu", copy=True) for name, state in layer.items() if state is not None}
            for n, layer in states.items()
        }

    def restore(self, tokens: list[int], parts: list[Layers], device: Any) -> None:
        """Into a cache that is still empty."""
        for saved, n in product(parts, self._attention):
            self.cache.layers[n].update(saved[str(n)]["keys"].to(device), saved[str(n)]["values"].to(device))
        for n in self._recurrent:
            layer = self.cache.layers[n]
            for name, state in parts[-1][str(n)].items():
                kind, at = name.split()
                update = layer.update_conv_state if kind == "conv" else layer.update_recurrent_state
                update(state.to(device), state_idx=int(at))
            layer.cumulative_length_linear.fill_(len(tokens))
        self.tokens = list(tokens)
        self.snapshot()
