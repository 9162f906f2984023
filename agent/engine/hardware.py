"""Choosing the device and the number format by what the machine supports."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch

from agent.core.errors import AgentError, UsageError
from agent.engine import threads
from agent.engine.kernels import NATIVE_BF16, Kernel, int8_kernel


@dataclass(frozen=True)
class Hardware:
    device: torch.device
    dtype: torch.dtype  # of weights that aren't rounded
    quantize: str

    @property
    def int8(self) -> type[Kernel] | None:
        return int8_kernel() if self.device.type == "cpu" and self.quantize != "none" else None

    @property
    def int4(self) -> bool:
        return self.quantize == "int4"


def choose_hardware(device_name: str, quantize: str = "none") -> Hardware:
    device = _device(device_name)
    if device.type == "cuda":
        with torch.cuda.device(device):
            native_bf16 = torch.cuda.is_bf16_supported(including_emulation=False)
        return Hardware(device, torch.bfloat16 if native_bf16 else torch.float16, quantize)
    if device.type == "mps":
        return Hardware(device, torch.float16, quantize)
    # Emulated bf16 reads a prompt about three times slower than fp32.
    return Hardware(device, torch.bfloat16 if NATIVE_BF16 else torch.float32, quantize)


def _device(name: str) -> torch.device:
    cuda, mps = torch.cuda.is_available(), torch.backends.mps.is_available()
    if name == "auto":
        available = {"cuda": cuda, "mps": mps, "cpu": True}
        return torch.device(next(kind for kind in available if available[kind]))
    device = torch.device(name)
    if device.type == "cuda" and not (cuda and (device.index or 0) < torch.cuda.device_count()):
        cause = "finds no such GPU" if torch.version.cuda else "was built without CUDA"
        raise UsageError(f"--device {name}: this torch {cause}. Use --device cpu, or install a CUDA build.")
    if device.type == "mps" and not mps:
        raise UsageError("--device mps needs a Mac with Apple silicon. Use --device cpu.")
    return device


def moved(module: Any, device: torch.device) -> Any:
    # Weights that are made in inference mode can't be used outside it.
    return threads.on_device(device, torch.inference_mode(False)(partial(module.to, device)))


def give_back_memory(device: torch.device) -> None:
    """torch keeps what a dropped model held, and the driver counts that as used."""
    if device.type != "cpu":
        threads.on_device(device, gc.collect)
        threads.on_device(device, torch.get_device_module(device).empty_cache)


@contextmanager
def memory_errors() -> Iterator[None]:
    try:
        yield
    except (RuntimeError, MemoryError) as error:
        said = str(error).lower()
        if isinstance(error, torch.OutOfMemoryError | MemoryError) or "out of memory" in said or "allocate" in said:
            remedy = "Use a smaller model, --quantize int4, a lower --memory-tokens, or --device cpu."
            raise AgentError(f"Out of memory. {remedy}") from error
        raise
