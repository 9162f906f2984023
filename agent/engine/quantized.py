"""Replacing a network's linear layers with rounded ones, which are prepared once and then mapped from disk."""

import ctypes
import platform
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

from agent.core.monitor import Monitor
from agent.engine.disk import TensorCache
from agent.engine.kernels import Int4, Kernel
from agent.events import Progress

# These only ever call their linear layers. Some other architectures read the weights directly.
MODEL_TYPES = {
    "gemma", "gemma2", "gemma3", "gemma3_text", "gemma4", "gemma4_text", "gpt_neox", "granite", "lfm2", "llama",
    "mistral", "olmo2", "phi3", "qwen2", "qwen3", "qwen3_5", "qwen3_5_text", "smollm3",
}  # fmt: skip
# Neighbours that are given the same input are multiplied as one, which saves rounding it again.
_TOGETHER = {"k_proj": "q_proj", "v_proj": "q_proj", "up_proj": "gate_proj"}
_WEIGHTS_IN_A_FILE = 200_000_000


@dataclass(frozen=True)
class _Group:
    layers: list[str]
    kernel: type[Kernel]
    size: int


class _Product:
    """Holds a group's output until each of its layers has taken its columns."""

    def __init__(self, kernel: Kernel, widths: list[int]) -> None:
        self._kernel, self._widths = kernel, widths
        self._waiting: dict[int, tuple[Tensor, Tensor]] = {}

    def part(self, place: int, hidden: Tensor) -> Tensor:
        if place not in self._waiting or self._waiting[place][0] is not hidden:
            parts = self._kernel(hidden).view(*hidden.shape[:-1], -1).split_with_sizes(self._widths, -1)
            self._waiting = {n: (hidden, part) for n, part in enumerate(parts)}
        return self._waiting.pop(place)[1]


class RoundedLinear(nn.Module):
    def __init__(self, product: _Product, place: int, exact: nn.Linear) -> None:
        super().__init__()
        self._product, self._place = product, place
        self.in_features, self.out_features = exact.in_features, exact.out_features
        self._bias = None if exact.bias is None else exact.bias.detach().to(torch.float32, copy=True)

    def forward(self, hidden: Tensor) -> Tensor:
        output = self._product.part(self._place, hidden)
        return output if self._bias is None else output.add_(self._bias)


def quantized(
    mapped: Callable[[], Any], int8: type[Kernel], int4: bool, cache: TensorCache, key: str, monitor: Monitor
) -> Any:
    """`mapped` opens the network in its stored format, which reads no weight until it is used."""
    module = mapped()
    groups = _groups(module, int8, int4)
    done, total = 0, sum(group.size for group in groups)
    for number, file in enumerate(_files(groups)):
        if (saved := cache.get(f"{key}.{number}")) is None:
            source, saved = mapped(), {}  # a mapping of its own, so that the pages that were read go with it
            for group in file:
                monitor.check()
                monitor.emit(Progress("Quantising the weights (once)", done, total))
                weights = [source.get_submodule(name).weight for name in group.layers]
                saved[group.layers[0]] = group.kernel.prepare(torch.cat(weights) if weights[1:] else weights[0])
                done += group.size
            saved = cache.put(f"{key}.{number}", saved)
            del source, weights
            _return_freed_memory()
        else:
            done += sum(group.size for group in file)
        for group in file:
            _replace(module, group.layers, group.kernel(saved[group.layers[0]]))
    _compute_in_fp32(module)
    return module


def _groups(module: Any, int8: type[Kernel], int4: bool) -> list[_Group]:
    found: dict[tuple[str, str], dict[str, nn.Linear]] = {}
    for name, layer in module.named_modules():
        if isinstance(layer, nn.Linear):
            parent, _, own = name.rpartition(".")
            found.setdefault((parent, _TOGETHER.get(own, own)), {})[name] = layer
    head, groups = module.get_output_embeddings(), []
    for layers in found.values():
        first, outputs = next(iter(layers.values())), sum(layer.out_features for layer in layers.values())
        # The head's errors go straight into the choice of token.
        narrow = int4 and first is not head and Int4.fits(outputs, first.in_features)
        groups.append(_Group(list(layers), Int4 if narrow else int8, outputs * first.in_features))
    return groups


def _files(groups: list[_Group]) -> Iterator[list[_Group]]:
    file: list[_Group] = []
    for group in groups:
        if file and sum(each.size for each in [*file, group]) > _WEIGHTS_IN_A_FILE:
            yield file
            file = []
        file.append(group)
    yield file


def _replace(module: Any, names: list[str], kernel: Kernel) -> None:
    layers = [module.get_submodule(name) for name in names]
    product = _Product(kernel, [layer.out_features for layer in layers])
    for place, (name, layer) in enumerate(zip(names, layers, strict=True)):
        module.set_submodule(name, RoundedLinear(product, place, layer))


def _compute_in_fp32(module: Any) -> None:
    for part in module.modules():
        if isinstance(part, nn.Embedding):  # large, and little of it is read, so it stays in its file
            part.register_forward_hook(lambda layer, ids, rows: rows.float())
        else:
            for parameter in part.parameters(recurse=False):
                parameter.data = parameter.data.float()


def _return_freed_memory() -> None:
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)
