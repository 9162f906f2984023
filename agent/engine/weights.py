"""Loading a network in the format that suits the hardware."""

import hashlib
import os
from functools import partial
from pathlib import Path
from typing import Any

import torch
import transformers

from agent.core.errors import AgentError, UsageError
from agent.core.monitor import Monitor
from agent.engine import cards, kernels
from agent.engine.disk import TensorCache
from agent.engine.hardware import Hardware, give_back_memory, moved
from agent.engine.quantized import MODEL_TYPES, quantized

_CACHE_BYTES = 12 * 2**30


def fingerprint_of(folder: Path, hardware: Hardware) -> str:
    """Changes whenever the same tokens would give other numbers."""
    files = [(file.resolve(), file.stat()) for file in sorted(folder.glob("*.safetensors"))]
    identity = [(str(path), stat.st_size, stat.st_mtime_ns) for path, stat in files]
    described = f"{identity} {_config(folder).to_json_string()} {hardware} {kernels.layout()}"
    if hardware.int8 is kernels.PortableInt8:  # otherwise the CPU decides the kernel
        described += " portable"
    return hashlib.sha256(described.encode()).hexdigest()[:24]


def load_network(folder: Path, hardware: Hardware, cache: Path, key: str, monitor: Monitor) -> Any:
    config = _config(folder)
    give_back_memory(hardware.device)
    if hardware.device.type == "cuda":
        return _open(folder, hardware.dtype, **cards.loading_options(folder, config, hardware, monitor))
    has_experts = getattr(config.get_text_config(), "enable_moe_block", False)  # Gemma 4 gives both kinds one name
    if hardware.int8 and config.model_type in MODEL_TYPES and not has_experts:
        if hardware.int4 and not kernels.works(kernels.Int4):
            raise UsageError(f"torch {torch.__version__} can't run the int4 kernel. Leave out --quantize int4.")
        if hardware.int8 is kernels.PortableInt8:
            monitor.warn_once(f"torch {torch.__version__} can't run the fast int8 kernel. torch 2.13 is faster.")
        prepared = TensorCache(cache, _CACHE_BYTES)
        return quantized(partial(_open, folder, "auto"), hardware.int8, hardware.int4, prepared, key, monitor)
    if hardware.int4:
        monitor.warn_once(f"--quantize int4 does nothing for this {config.model_type} model on {hardware.device}.")
    return moved(_open(folder, hardware.dtype), hardware.device)


def _config(folder: Path) -> Any:
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    return transformers.AutoConfig.from_pretrained(folder, trust_remote_code=False)


def _open(folder: Path, dtype: torch.dtype | str, **options: Any) -> Any:
    os.environ.setdefault("USE_HUB_KERNELS", "NO")  # some quantised formats fetch code in spite of `use_kernels`
    opened: Any = transformers.AutoModelForCausalLM.from_pretrained(
        folder,
        dtype=dtype,
        trust_remote_code=False,
        use_kernels=False,  # on CUDA it would fetch code from the hub, and run it
        use_safetensors=True,
        output_loading_info=True,
        ignore_mismatched_sizes=True,  # reported below, with a remedy
        **options,
    )
    module, report = opened
    # transformers fills these with random numbers.
    if lacking := sorted({*report["missing_keys"], *(name for name, *_ in report["mismatched_keys"])}):
        raise AgentError(
            f"{folder} lacks {len(lacking)} of the weights that its config.json calls for, such as {lacking[0]}. "
            "Download it again, or use a whole checkpoint that was made to write text."
        )
    return module.eval().requires_grad_(False)
