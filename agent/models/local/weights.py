"""Loading a network in the format that suits the hardware."""

import ctypes
import hashlib
import platform
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
import transformers
from torch import Tensor, nn

from agent.core.monitor import Monitor
from agent.events import Progress
from agent.models.local import int8
from agent.models.local.disk import TensorCache
from agent.models.local.hardware import Hardware

# These only ever call their linear layers. Some other architectures read the weights directly.
_INT8_MODEL_TYPES = {"llama", "mistral", "qwen2", "qwen3", "smollm3", "granite", "olmo2"}
_CACHE_BYTES = 12 * 2**30


@dataclass(frozen=True)
class Network:
    module: Any
    fingerprint: str  # changes whenever the same tokens would give other numbers


def fingerprint_of(folder: Path, hardware: Hardware, quantize: bool) -> str:
    config = _config(folder)
    files = [(file.resolve(), file.stat()) for file in sorted(folder.glob("*.safetensors"))]
    identity = [(str(path), stat.st_size, stat.st_mtime_ns) for path, stat in files]
    number_format = f"{hardware.dtype} {hardware.device.type}"
    if _uses_int8(config, hardware, quantize):
        number_format = f"int8 {int8.FORMAT} {int8.LEVELS}"
    return hashlib.sha256(f"{identity} {config.to_json_string()} {number_format}".encode()).hexdigest()


def _config(folder: Path) -> Any:
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    return transformers.AutoConfig.from_pretrained(folder, trust_remote_code=False)


def _uses_int8(config: Any, hardware: Hardware, quantize: bool) -> bool:
    return quantize and hardware.int8 and config.model_type in _INT8_MODEL_TYPES


def load_network(folder: Path, hardware: Hardware, quantize: bool, cache: Path, monitor: Monitor) -> Network:
    use_int8, fingerprint = _uses_int8(_config(folder), hardware, quantize), fingerprint_of(folder, hardware, quantize)
    # In its stored format the file is only mapped, so layers that int8 replaces are never read.
    module: Any = transformers.AutoModelForCausalLM.from_pretrained(
        folder, dtype="auto" if use_int8 else hardware.dtype, trust_remote_code=False, use_safetensors=True
    )
    module.eval().requires_grad_(False)
    if use_int8:
        _convert(module, TensorCache(cache / "weights", _CACHE_BYTES), fingerprint[:24], monitor)
    return Network(module.to(hardware.device), fingerprint)


def _convert(module: Any, cache: TensorCache, key: str, monitor: Monitor) -> None:
    layers = {name: layer for name, layer in module.named_modules() if isinstance(layer, nn.Linear)}
    tensors = cache.get(key)
    if tensors is None:
        tensors = _quantized(layers, monitor)
        cache.put(key, tensors)
    int8.select_kernel()

    def replace(name: str) -> None:
        monitor.check()
        packed = int8.pack(tensors.pop(f"{name}.weight"), tensors.pop(f"{name}.scale"))
        module.set_submodule(name, int8.Int8Linear(packed, layers[name].bias))

    with ThreadPoolExecutor(torch.get_num_threads()) as pool:
        list(pool.map(replace, sorted(layers, key=lambda name: -layers[name].weight.numel())))
    # Copies let go of the mapped file. The embedding table is large, so it keeps its stored format.
    embedding = module.get_input_embeddings()
    for parameter in module.parameters():
        dtype = parameter.dtype if parameter is embedding.weight else torch.float32
        parameter.data = parameter.data.to(dtype, copy=True)
    embedding.register_forward_hook(lambda layer, ids, rows: rows.float())
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)  # it would keep gigabytes of freed scratch space


def _quantized(layers: dict[str, nn.Linear], monitor: Monitor) -> dict[str, Tensor]:
    tensors = {}
    done, total = 0, sum(layer.weight.numel() for layer in layers.values())
    for name, layer in layers.items():
        monitor.check()
        tensors[f"{name}.weight"], tensors[f"{name}.scale"] = int8.quantize(layer.weight)
        done += layer.weight.numel()
        monitor.emit(Progress("Quantising the weights (once)", done, total))
    return tensors
