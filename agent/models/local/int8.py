"""Linear layers in int8, on torch's fbgemm kernel.

A few channels of a language model's activations are hundreds of times larger than the rest, and
rounding to 8 bits would erase the others. So activations and weights are both rotated by a Hadamard
matrix, which spreads those channels out and leaves the product unchanged, and each token gets its
own scale.
"""

import math
import warnings
from functools import cache

import torch
from torch import Tensor, nn

FORMAT = 1  # part of the cache key: raise it when `quantize` changes
_LARGEST_BLOCK = 128
# Without VNNI the kernel adds pairs of products in 16 bits. At 85 levels few overflow, and little is rounded away.
LEVELS = 127 if torch.cpu.get_capabilities().get("avx512_vnni") else 85


@cache
def _hadamard(size: int) -> Tensor:
    matrix = torch.ones(1, 1)
    while len(matrix) < size:
        matrix = torch.kron(torch.tensor([[1.0, 1.0], [1.0, -1.0]]), matrix)
    return matrix / math.sqrt(size)


def _rotate(rows: Tensor) -> Tensor:
    width = rows.shape[-1]
    block = math.gcd(width, _LARGEST_BLOCK)
    return (rows.reshape(-1, block) @ _hadamard(block)).view(-1, width)


def quantize(weight: Tensor) -> tuple[Tensor, Tensor]:
    """The rotated weight in int8, and the scale of each row."""
    rotated = _rotate(weight.float())
    scale = rotated.abs().amax(dim=1).clamp_(min=1e-12) / 127
    return rotated.div_(scale[:, None]).round_().to(torch.int8), scale


def pack(weight: Tensor, scale: Tensor) -> object:
    """Lay the weight out for the kernel. The layout depends on the CPU, and can't be saved."""
    zeros = torch.zeros(len(scale), dtype=torch.long)
    quantized = torch._make_per_channel_quantized_tensor(weight, scale.double(), zeros, 0)
    return torch.ops.quantized.linear_prepack(quantized, None)


def select_kernel() -> None:
    warnings.filterwarnings("ignore", message=".*quantiz.*deprecated.*")
    torch.backends.quantized.engine = "fbgemm"


class Int8Linear(nn.Module):
    def __init__(self, packed: object, bias: Tensor | None) -> None:
        super().__init__()
        self._packed = packed
        self._bias = None if bias is None else bias.detach().float()
        self._multiply = torch.ops.quantized.linear_with_input_q_dq_qweight_dq_output_fp32.default

    def forward(self, hidden: Tensor) -> Tensor:
        rotated = _rotate(hidden)
        scale = rotated.abs().amax(dim=1, keepdim=True).clamp_(min=1e-12)
        output: Tensor = self._multiply(rotated.div_(scale), 1 / LEVELS, LEVELS + 1, self._packed).mul_(scale)
        if self._bias is not None:
            output += self._bias
        return output.view(*hidden.shape[:-1], -1)
