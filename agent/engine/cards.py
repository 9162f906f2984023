"""Fitting a network onto CUDA cards: on one, spread over several, or in 4 bits."""

from pathlib import Path
from typing import Any

import torch
import transformers
from rich.filesize import decimal
from transformers.pytorch_utils import Conv1D
from transformers.utils.quantization_config import FineGrainedFP8Config, Mxfp4Config

from agent.core.errors import AgentError, require_extra
from agent.core.monitor import Monitor
from agent.engine.hardware import Hardware

_SHARE_FOR_WEIGHTS = 0.85  # the rest is for the KV caches and activations
_NF4_BYTES = 0.5 + 4 / 64  # of a weight, with its share of a scale
# To multiply in these formats, transformers fetches code from the hub. So they are unpacked as they load.
_UNPACKED: dict[str, Any] = {"fp8": FineGrainedFP8Config, "mxfp4": Mxfp4Config}


def loading_options(folder: Path, config: Any, hardware: Hardware, monitor: Monitor) -> dict[str, Any]:
    """For `from_pretrained`. A card that was named by its number is the only one used."""
    named = hardware.device.index
    numbers = range(torch.cuda.device_count()) if named is None else [named]
    free = {number: torch.cuda.mem_get_info(number)[0] for number in numbers}
    room = {number: int(free[number] * _SHARE_FOR_WEIGHTS) for number in numbers}
    size, rounding = _format(folder, config, hardware, sum(room.values()))
    if size > sum(free.values()):
        needs = f"The weights need {decimal(size)}, and {decimal(sum(free.values()))} of GPU memory is free."
        raise AgentError(f"Out of memory. {needs} Use a smaller model, or --device cpu.")
    if isinstance(rounding, transformers.BitsAndBytesConfig):
        reason = "--quantize int4 on a GPU" if hardware.int4 else "A model too large for the GPU loads in 4 bits, which"
        require_extra("nf4", reason)
        if not hardware.int4:
            monitor.warn_once("The model is too large for the GPU, so it loads in 4 bits and is less exact.")
    elif hardware.int4:
        monitor.warn_once("--quantize int4 does nothing for a checkpoint that is already quantised.")
    options = {"quantization_config": rounding} if rounding else {}
    roomiest = max(room, key=room.__getitem__)
    if size <= room[roomiest] or len(room) == 1:
        return options | {"device_map": {"": roomiest}}
    return options | {"device_map": "balanced", "max_memory": room}


def _format(folder: Path, config: Any, hardware: Hardware, room: int) -> tuple[int, Any]:
    """The bytes that the weights will take, and the quantisation config that makes it so."""
    stored = vars(config).get("quantization_config") or vars(config.get_text_config()).get("quantization_config") or {}
    method = stored.get("quant_method", "")
    if stored and method not in _UNPACKED:
        return sum(file.stat().st_size for file in folder.glob("*.safetensors")), None
    count, roundable = _weight_counts(config)
    size = count * hardware.dtype.itemsize
    if stored:
        return size, _UNPACKED[method](dequantize=True)
    if hardware.int4 or (hardware.quantize == "auto" and size > room):
        nf4 = transformers.BitsAndBytesConfig(
            load_in_4bit=True, bnb_4bit_quant_type="nf4", bnb_4bit_compute_dtype=hardware.dtype
        )
        return size - int(roundable * (hardware.dtype.itemsize - _NF4_BYTES)), nf4
    return size, None


def _weight_counts(config: Any) -> tuple[int, int]:
    """All of them, and those that NF4 rounds. It leaves the embeddings, the head, and the experts of a mixture."""
    with torch.device("meta"):
        module: Any = transformers.AutoModelForCausalLM.from_config(config, trust_remote_code=False)
    head = module.get_output_embeddings()
    linear = [layer for layer in module.modules() if type(layer) in (torch.nn.Linear, Conv1D) and layer is not head]
    return module.num_parameters(), sum(layer.weight.numel() for layer in linear)
