"""Multiplying by rounded weights on a CPU. A kernel prepares tensors to be saved, and runs on them as they are."""

from functools import cache

import torch
from torch import Tensor

from agent.engine import onednn, threads
from agent.engine.rounding import ROWS_AT_ONCE, TINY, block_size, rotate, to_int4, to_int8

FORMAT = 4  # part of the cache's key: raise it when a `prepare` changes
Tensors = dict[str, Tensor]
_CPU = torch.cpu.get_capabilities()
_HAS_VNNI = _CPU.get("avx512_vnni") or _CPU.get("avx_vnni")
# Without VNNI, pairs of products are added in 16 bits. At 85 levels few overflow, and little is rounded away.
_LEVELS = 127 if _HAS_VNNI else 85
_ZERO = torch.tensor(_LEVELS + 1.5)  # the cast to a byte drops the fraction, so half a level is added
NATIVE_BF16 = any(_CPU.get(feature) for feature in ("avx512_bf16", "amx_bf16", "bf16"))
_FEW = 20_000  # numbers: for fewer, bf16 takes longer to set up than it saves
_MOST_ERROR = 0.2  # relative: twice what rounding to 4 bits loses
_POINTWISE = [1, 1], [0, 0], [1, 1], 1  # stride, padding, dilation and groups


class Kernel:
    def __init__(self, tensors: Tensors) -> None:
        self._tensors = tensors

    @staticmethod
    def prepare(weight: Tensor) -> Tensors:
        raise NotImplementedError

    def __call__(self, hidden: Tensor) -> Tensor:
        """A row for each token, in fp32."""
        raise NotImplementedError


class Int8(Kernel):
    """For x86. The activations are rounded too, each token with its own scale."""

    def __init__(self, tensors: Tensors) -> None:
        super().__init__(tensors)
        self._weight = onednn.put_together(tensors), tensors["scale"], torch.zeros(1, dtype=torch.long)

    @staticmethod
    def prepare(weight: Tensor) -> Tensors:
        levels, scale = to_int8(weight)
        return onednn.taken_apart(torch.ops.onednn.qlinear_prepack(levels, [1, levels.shape[1]])) | {"scale": scale}

    def __call__(self, hidden: Tensor) -> Tensor:
        rotated = rotate(hidden.bfloat16()).float() if NATIVE_BF16 and hidden.numel() > _FEW else rotate(hidden)
        if len(rotated) == 1:  # with a plain number there are fewer operations, and each has a fixed cost
            step = max(float(rotated.abs().max()), TINY) / _LEVELS
            return self._multiply(torch.add(_ZERO, rotated, alpha=1 / step).to(torch.uint8), step)
        steps = torch.maximum(rotated.amax(1, True), rotated.amin(1, True).neg_()).clamp_(min=TINY).div_(_LEVELS)
        # In place and by way of 16 bits, this takes a third of the time of `addcdiv` and one cast.
        levels = rotated.mul_(steps.reciprocal()).add_(_ZERO).short().to(torch.uint8)
        return self._multiply(levels, 1.0).mul_(steps)

    def _multiply(self, levels: Tensor, step: float) -> Tensor:
        output: Tensor = torch.ops.onednn.qlinear_pointwise.default(
            levels, step, _LEVELS + 1, *self._weight, None, 1.0, 0, torch.float32, "none", [], ""
        )
        return output


class Int8Convolution(Int8):
    """For AVX2 alone, where oneDNN's 1x1 convolution is two to three times as fast as its matrix product."""

    @staticmethod
    def prepare(weight: Tensor) -> Tensors:
        levels, scale = to_int8(weight)
        packed = torch.ops.onednn.qconv_prepack(levels[..., None, None], scale, 1.0, 0, *_POINTWISE)
        # Told of the activations' zero, oneDNN would add up the weights again at every call.
        sums = torch.cat([rows.sum(dim=1) for rows in levels.split(ROWS_AT_ONCE)])
        return onednn.taken_apart(packed) | {"scale": scale, "offset": -(_LEVELS + 1) * sums * scale}

    def _multiply(self, levels: Tensor, step: float) -> Tensor:
        picture = levels[None, None].permute(0, 3, 1, 2)  # one row, with a pixel for each token
        output: Tensor = torch.ops.onednn.qconv_pointwise.default(
            picture, 1.0, 0, *self._weight, self._tensors["offset"], *_POINTWISE, 1.0, 0, torch.float32, "none", [], ""
        )
        return output[0, :, 0].T.mul_(step)


class PortableInt8(Kernel):
    """The fallback, on torch's public API alone. It widens a few rows at a time, so the weights stay small."""

    @staticmethod
    def prepare(weight: Tensor) -> Tensors:
        return dict(zip(("weight", "scale"), to_int8(weight), strict=True))

    def __call__(self, hidden: Tensor) -> Tensor:
        rotated = rotate(hidden).to(torch.bfloat16 if NATIVE_BF16 else torch.float32)
        products = [rotated @ rows.to(rotated.dtype).T for rows in self._tensors["weight"].split(ROWS_AT_ONCE)]
        return torch.cat(products, dim=1) * self._tensors["scale"]


class Int8Weights(PortableInt8):
    """For ARM, where torch vectorises it. Elsewhere it is slow."""

    def __call__(self, hidden: Tensor) -> Tensor:
        return torch._weight_int8pack_mm(rotate(hidden), self._tensors["weight"], self._tensors["scale"])


class Int4(Kernel):
    @staticmethod
    def fits(outputs: int, inputs: int) -> bool:
        return outputs % 16 == 0 and block_size(inputs) >= 32

    @staticmethod
    def prepare(weight: Tensor) -> Tensors:
        levels, scale = to_int4(weight)
        packed = torch._convert_weight_to_int4pack_for_cpu(levels.add_(8).int(), 1)
        return {"weight": packed, "scale": torch.stack([scale.T, torch.zeros_like(scale.T)], dim=-1).bfloat16()}

    def __call__(self, hidden: Tensor) -> Tensor:
        # Only bf16 is vectorised on x86, whether or not the CPU has instructions for it.
        rows, weight, scale = rotate(hidden).bfloat16(), self._tensors["weight"], self._tensors["scale"]
        return torch._weight_int4pack_mm_for_cpu(rows, weight, block_size(rows.shape[1]), scale).float()


@cache
def int8_kernel() -> type[Kernel] | None:
    """The one that is fast on this CPU, if there is one, or the fallback if this torch can't run it."""
    if _CPU.get("neon"):
        fastest: type[Kernel] = Int8Weights
    elif _CPU.get("avx2") and torch.backends.mkldnn.is_available():
        fastest = Int8 if _HAS_VNNI or _CPU.get("avx512_bw") else Int8Convolution
    else:
        return None
    return fastest if works(fastest) else PortableInt8


def works(kernel: type[Kernel]) -> bool:
    """The fast kernels use private parts of torch, which any release may drop or change. A small product tries all."""

    def is_right(tokens: int) -> bool:
        numbers = torch.randn(64 + tokens, 128, dtype=torch.float32, generator=torch.Generator().manual_seed(0))
        weight, hidden = numbers.split(64)
        exact = hidden @ weight.T
        return bool((kernel(kernel.prepare(weight))(hidden) - exact).norm() < _MOST_ERROR * exact.norm())

    trial = threads.submit(lambda: is_right(1) and is_right(3))  # here, it would start a second team of threads
    return trial.exception() is None and trial.result()


def layout() -> str:
    """All that the prepared tensors depend on, apart from the weights."""
    return f"{FORMAT} {torch.__version__} {sorted(name for name, has in _CPU.items() if has is True)}"
