"""Several sequences in one pass. A CPU spends a pass fetching the weights, so the others' tokens come nearly free.

Their tokens are laid end to end, with no padding, and only attention takes them apart.
"""

from dataclasses import dataclass, field
from itertools import accumulate, pairwise
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention
from transformers import AttentionInterface

from agent.engine.network import Network, Part

# In these, tokens meet nowhere but in plain attention.
MODEL_TYPES = {"gemma", "gemma3_text", "granite", "llama", "mistral", "olmo2", "qwen2", "qwen3", "smollm3"}
_FEW_TOKENS = 8  # for more, the fused kernel in bf16 takes up to three times as long as other ways
_NAME = "agent_packed"


@dataclass(frozen=True)
class _Span:
    part: Part
    place: slice  # in the pass
    stored: torch.dtype  # in the cache
    computed: torch.dtype
    masks: dict[int | None, Tensor | None] = field(default_factory=dict)  # by window: all layers use the same few


class PackedNetwork(Network):
    shares_passes = True

    def __init__(self, module: Any, fingerprint: str, stored: torch.dtype, native: torch.dtype) -> None:
        """The KV caches are in `stored`. Many tokens at once are multiplied in `native`, which the CPU is fast at."""
        super().__init__(module, f"{fingerprint} {stored}")
        self._stored, self._native = stored, native
        AttentionInterface.register(_NAME, _attend)
        module.set_attn_implementation(_NAME)

    def run(self, parts: list[Part]) -> list[Tensor]:
        places = pairwise(accumulate((len(part.tokens) for part in parts), initial=0))
        spans = [
            _Span(part, slice(*place), self._stored, self._native if len(part.tokens) > _FEW_TOKENS else self._stored)
            for part, place in zip(parts, places, strict=True)
        ]
        scored = [n for span in spans for n in range(span.place.stop - span.part.count, span.place.stop)]
        output = self.module(
            input_ids=torch.tensor([[token for part in parts for token in part.tokens]]),
            position_ids=torch.tensor([[len(part.kv.tokens) + n for part in parts for n in range(len(part.tokens))]]),
            logits_to_keep=torch.tensor(scored),
            use_cache=False,
            spans=spans,
        )
        return list(output.logits[0].split([part.count for part in parts]))


def _attend(
    layer: Any,
    queries: Tensor,
    keys: Tensor,
    values: Tensor,
    mask: None,
    *,
    spans: list[_Span],
    scaling: float,
    sliding_window: int | None = None,
    **others: Any,
) -> tuple[Tensor, None]:
    outputs, heads = [], queries.shape[1]
    for span in spans:
        query = queries[:, :, span.place].to(span.computed)
        key, value = (states[:, :, span.place].to(span.stored) for states in (keys, values))
        key, value = span.part.kv.cache.layers[layer.layer_idx].update(key, value)
        count, sharing = query.shape[2], heads // key.shape[1]
        if sliding_window:
            key, value = (states[:, :, -(sliding_window + count - 1) :] for states in (key, value))
        if sliding_window not in span.masks:
            span.masks[sliding_window] = _mask(count, key.shape[2], sliding_window, sharing, span.computed)
        # Heads that share their keys go as more queries of one head, so that those keys are fetched once.
        query = query.reshape(1, key.shape[1], sharing * count, -1)
        hidden, key, value = span.masks[sliding_window], key.to(span.computed), value.to(span.computed)
        if hidden is not None and count > _FEW_TOKENS and span.computed == torch.bfloat16:
            output = torch.baddbmm(hidden, query[0], key[0].mT, alpha=scaling).softmax(-1) @ value[0]
        else:
            output = scaled_dot_product_attention(query, key, value, hidden, scale=scaling)
        outputs.append(output.reshape(1, heads, count, -1).transpose(1, 2))
    return torch.cat(outputs, dim=1).to(queries.dtype), None


def _mask(count: int, length: int, window: int | None, sharing: int, dtype: torch.dtype) -> Tensor | None:
    if count == 1:
        return None
    age = torch.arange(length - count, length)[:, None] - torch.arange(length)
    hidden = (age < 0) | (age >= (window or length))
    return torch.zeros(count, length, dtype=dtype).masked_fill_(hidden, -torch.inf).repeat(sharing, 1)
