"""Rounding a linear layer's weights to 8 or 4 bits.

A few channels of a language model's activations are hundreds of times larger than the rest, and
rounding to 8 bits would erase the others. So activations and weights are both rotated by a Hadamard
matrix, which spreads those channels out and leaves the product unchanged.
"""

import math
from collections.abc import Callable
from functools import cache

import torch
from torch import Tensor

TINY = 1e-12  # the least scale, so that zeros can be divided by theirs
_LARGEST_BLOCK = 128
ROWS_AT_ONCE = 256
_INT4_REACHES = (7.5, 8, 8.5, 9, 9.5, 10)  # how many levels from zero a block's extreme value may lie


def block_size(width: int) -> int:
    return math.gcd(width, _LARGEST_BLOCK)


def rotate(rows: Tensor) -> Tensor:
    """The matrix holds only ±1, which any format has exactly. Weights are divided by its size to make up for that."""
    width = rows.shape[-1]
    block = block_size(width)
    return (rows.reshape(-1, block) @ _hadamard(block, rows.dtype)).view(-1, width)


def to_int8(weight: Tensor) -> tuple[Tensor, Tensor]:
    """The rotated weight from -127 to 127, and the scale of each row."""

    def rounded(rows: Tensor) -> tuple[Tensor, Tensor]:
        scale = rows.abs().amax(dim=1).clamp_(min=TINY) / 127
        return rows.div_(scale[:, None]).round_(), scale

    return _in_pieces(weight, rounded)


def to_int4(weight: Tensor) -> tuple[Tensor, Tensor]:
    """The rotated weight from -8 to 7, and for each block the scale that loses least: it pays to clip a little."""

    def rounded(rows: Tensor) -> tuple[Tensor, Tensor]:
        blocks = rows.view(len(rows), -1, block_size(rows.shape[1]))
        extreme = blocks.gather(-1, blocks.abs().argmax(dim=-1, keepdim=True))
        extreme = extreme.masked_fill(extreme == 0, TINY)

        def levels(scale: Tensor) -> Tensor:
            return (blocks / scale).round_().clamp_(-8, 7)

        scales = torch.stack([extreme / -reach for reach in _INT4_REACHES])
        losses = torch.stack([levels(scale).mul_(scale).sub_(blocks).norm(dim=-1, keepdim=True) for scale in scales])
        scale = scales.gather(0, losses.argmin(dim=0, keepdim=True))[0]
        return levels(scale).flatten(1), scale[..., 0]

    return _in_pieces(weight, rounded)


def _in_pieces(weight: Tensor, rounded: Callable[[Tensor], tuple[Tensor, Tensor]]) -> tuple[Tensor, Tensor]:
    """All of a large layer in fp32 would take a gigabyte."""
    levels, scales = torch.empty(weight.shape, dtype=torch.int8), []
    for rows, place in zip(weight.split(ROWS_AT_ONCE), levels.split(ROWS_AT_ONCE), strict=True):
        place[:], scale = rounded(rotate(rows.float()).div_(block_size(rows.shape[1])))
        scales.append(scale)
    return levels, torch.cat(scales)


@cache
def _hadamard(size: int, dtype: torch.dtype) -> Tensor:
    matrix = torch.ones(1, 1)
    while len(matrix) < size:
        matrix = torch.kron(torch.tensor([[1.0, 1.0], [1.0, -1.0]]), matrix)
    return matrix.to(dtype)
