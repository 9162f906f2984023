"""Fitting a network onto CUDA cards: on one, spread over several, or in 4 bits."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
import transformers
from safetensors import safe_open

from agent.core.errors import require_extra
from agent.core.monitor import Monitor
from agent.engine.hardware import Hardware

_SHARE_FOR_WEIGHTS = 0.85  # the rest is for the KV caches and activations
_SIZE_IN_4_BITS = 0.35  # of that in 16, with the scales and the embeddings


def loading_options(folder: Path, hardware: Hardware, monitor: Monitor) -> dict[str, Any]:
    """For `from_pretrained`. A card that was named by its number is the only one used."""
    named = hardware.device.index
    numbers = range(torch.cuda.device_count()) if named is None else [named]
    room = {number: torch.cuda.mem_get_info(number)[0] * _SHARE_FOR_WEIGHTS for number in numbers}
    size: float = _weight_count(sorted(folder.glob("*.safetensors"))) * hardware.dtype.itemsize
    options: dict[str, Any] = {}
    if hardware.int4 or (hardware.quantize == "auto" and size > sum(room.values())):
        reason = "--quantize int4 on a GPU" if hardware.int4 else "A model too large for the GPU loads in 4 bits, which"
        require_extra("nf4", reason)
        if not hardware.int4:
            monitor.warn_once("The model is too large for the GPU, so it loads in 4 bits and is less exact.")
        options["quantization_config"] = transformers.BitsAndBytesConfig(
            load_in_4bit=True, bnb_4bit_quant_type="nf4", bnb_4bit_compute_dtype=hardware.dtype
        )
        size *= _SIZE_IN_4_BITS
    roomiest = max(room, key=room.__getitem__)
    if size <= room[roomiest] or len(room) == 1:
        return options | {"device_map": {"": roomiest}}
    return options | {"device_map": "balanced", "max_memory": {number: int(free) for number, free in room.items()}}


def _weight_count(files: Sequence[Path]) -> int:
    count = 0
    for file in files:
        with safe_open(file, "pt") as tensors:
            count += sum(math.prod(tensors.get_slice(name).get_shape()) for name in tensors.keys())  # noqa: SIM118
    return count
