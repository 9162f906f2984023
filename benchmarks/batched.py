"""Decoding many runs in one pass of a local model, which makes accuracy runs on a CPU affordable.

It stands in for `Reader`, with the same weights and the same greedy choices, up to rounding.
Nothing that is timed uses it.
"""

import threading
import time
from concurrent.futures import Future
from dataclasses import dataclass, field
from itertools import accumulate
from queue import SimpleQueue
from typing import Any

import torch
import transformers
from torch import Tensor

from agent.models.local.hardware import choose_hardware
from agent.models.local.reader import shared_length
from agent.scope import Scope

_GATHER_SECONDS = 0.05
_PASS_TOKENS = 160  # more would fall out of the CPU's cache
_attend: Any = torch.ops.aten._scaled_dot_product_flash_attention_for_cpu


@dataclass
class _Held:
    """Tokens, and each layer's keys and values for them."""

    tokens: list[int] = field(default_factory=list)
    layers: dict[int, Tensor] = field(default_factory=dict)
    room: int = 128

    def write(self, layer: int, states: Tensor) -> Tensor:
        start, end = len(self.tokens), len(self.tokens) + states.shape[-2]
        old = self.layers.get(layer, states[..., :0, :])
        if end > old.shape[-2]:
            self.layers[layer] = states.new_empty((*states.shape[:-2], end + self.room, states.shape[-1]))
            self.layers[layer][..., :start, :] = old[..., :start, :]
        self.layers[layer][..., start:end, :] = states
        return self.layers[layer][..., :end, :]


@dataclass(eq=False)
class _Request:
    prefix: _Held
    own: _Held
    tokens: list[int]
    scores: "Future[Tensor]" = field(default_factory=Future)


class BatchedReader:
    can_rewind = False  # turns drafts off: in a full batch they only add work

    def __init__(self, module: Any) -> None:
        self._module, self._dtype = module, choose_hardware("cpu").dtype
        self._requests: SimpleQueue[_Request] = SimpleQueue()
        self._prefixes: dict[tuple[int, ...], _Held] = {(): _Held()}
        self._known: dict[int, Tensor] = {}  # an ablation repeats most of what was read before
        self._thread, self._lock = threading.local(), threading.Lock()
        transformers.AttentionInterface.register("batched", self._attention)
        module.config._attn_implementation = "batched"
        threading.Thread(target=self._work, daemon=True).start()

    def acquire(self, timeout: float) -> bool:
        return True  # also stands in for the model's lock: no run has to wait its turn

    def release(self) -> None:
        pass

    def start_with(self, prefix: list[int], scope: Scope) -> None:
        with self._lock:
            if tuple(prefix) not in self._prefixes:
                held = _Held(room=len(prefix))
                for start in range(0, len(prefix), _PASS_TOKENS):
                    self._read(self._prefixes[()], held, prefix[start : start + _PASS_TOKENS])
                self._prefixes[tuple(prefix)] = held
        if getattr(self._thread, "prefix", None) is not self._prefixes[tuple(prefix)]:
            self._thread.prefix, self._thread.own = self._prefixes[tuple(prefix)], _Held()

    def logits(self, tokens: list[int], count: int, scope: Scope) -> Tensor:
        if (key := hash(tuple(tokens))) not in self._known:
            prefix, own = self._thread.prefix, self._thread.own
            rest = tokens[len(prefix.tokens) :]
            del own.tokens[min(shared_length(own.tokens, rest), len(rest) - 1) :]
            self._known[key] = self._read(prefix, own, rest[len(own.tokens) :]).half()
        return self._known[key].float()

    def _read(self, prefix: _Held, own: _Held, tokens: list[int]) -> Tensor:
        self._requests.put(request := _Request(prefix, own, tokens))
        return request.scores.result()

    @torch.inference_mode()
    def _work(self) -> None:
        while True:
            batch = [self._requests.get()]
            time.sleep(_GATHER_SECONDS)
            batch += [self._requests.get() for _ in range(self._requests.qsize())]
            while batch:
                alike = [request for request in batch if request.prefix is batch[0].prefix]
                totals = accumulate(len(request.tokens) for request in alike)
                self._batch = alike[: max(1, sum(total <= _PASS_TOKENS for total in totals))]
                batch = [request for request in batch if request not in self._batch]
                self._forward()

    def _forward(self) -> None:
        starts = [len(r.prefix.tokens) + len(r.own.tokens) for r in self._batch]
        sizes = [len(request.tokens) for request in self._batch]
        logits = self._module(
            input_ids=torch.tensor([[token for request in self._batch for token in request.tokens]]),
            position_ids=torch.cat([torch.arange(a, a + n) for a, n in zip(starts, sizes, strict=True)])[None],
            logits_to_keep=torch.tensor(sizes).cumsum(0) - 1,
            use_cache=False,
        ).logits[0]
        for request, scores in zip(self._batch, logits, strict=True):
            request.own.tokens += request.tokens
            request.scores.set_result(scores[None])

    def _attention(self, layer: Any, query: Tensor, key: Tensor, value: Tensor, *args: Any, **options: Any) -> Any:
        """Each run attends to its own tokens, and all of them at once to the prefix that they share."""
        query, dtype = query.to(self._dtype), query.dtype
        states = torch.stack([key, value]).to(self._dtype).repeat_interleave(layer.num_key_value_groups, dim=2)
        sizes = [len(request.tokens) for request in self._batch]
        parts = []
        for request, asked, new in zip(self._batch, query.split(sizes, -2), states.split(sizes, -2), strict=True):
            held = request.own.write(layer.layer_idx, new)
            mask = query.new_full((asked.shape[-2], held.shape[-2]), -torch.inf).triu(len(request.own.tokens) + 1)
            parts.append(_attend(asked, *held, attn_mask=mask))
        output, weight = (torch.cat(part, dim=2) for part in zip(*parts, strict=True))
        if (prefix := self._batch[0].prefix).tokens:
            shared, shared_weight = _attend(query, *prefix.layers[layer.layer_idx][..., : len(prefix.tokens), :])
            output = output.lerp(shared, torch.sigmoid(shared_weight - weight)[..., None].to(output.dtype))
        return output.transpose(1, 2).to(dtype), None
