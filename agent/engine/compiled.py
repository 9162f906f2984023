"""Short passes through `torch.compile`, over a cache of fixed size. On a GPU they are replayed as CUDA graphs,
since launching each kernel from Python takes longer than the kernel does."""

from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch._dynamo.exc import TorchDynamoException
from transformers.cache_utils import StaticLayer

from agent.core.errors import AgentError
from agent.engine.kv import KVCache
from agent.engine.network import Network, Part
from agent.text.strings import one_line

DEFAULT_LONGEST = 8192  # every pass attends to all of the cache, used or not
_WIDTHS = (1, 8)  # each is compiled apart, so a pass is padded to the next


class CompiledNetwork(Network):
    def __init__(self, module: Any, fingerprint: str, longest: int) -> None:
        super().__init__(module, fingerprint)
        self.longest, self._room = longest, longest + _WIDTHS[-1]
        mode = "reduce-overhead" if self.device.type == "cuda" else None
        self._compiled = torch.compile(module.__call__, mode=mode, dynamic=False)

    def new_cache(self) -> KVCache:
        return KVCache(self.config, partial(StaticLayer, self._room))

    def run(self, parts: list[Part]) -> list[Tensor]:
        (part,) = parts
        size, cache = len(part.tokens), part.kv.cache
        if size > _WIDTHS[-1] or not cache.is_initialized:  # its buffers must be made outside the graph
            return super().run(parts)
        padding = next(width for width in _WIDTHS if width >= size) - size
        ids = torch.tensor([part.tokens + part.tokens[-1:] * padding], device=self.device)
        torch.compiler.cudagraph_mark_step_begin()
        try:
            logits = self._compiled(input_ids=ids, cache=cache, use_cache=True).logits
        except TorchDynamoException as error:
            cause = one_line(str(error), 160)
            raise AgentError(f"Can't compile. Install a C++ compiler, or leave out --compile. {cause}") from error
        if padding:
            cache.crop(-padding)
        return [logits[0, size - part.count : size].clone()]  # the next replay overwrites it
