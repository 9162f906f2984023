"""A model in memory. Every agent in a process that names it gets the same copy."""

import json
import re
import threading
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any
from weakref import WeakValueDictionary

import torch
from safetensors import SafetensorError

from agent.core.errors import AgentError
from agent.core.monitor import Monitor
from agent.engine import packed
from agent.engine.compiled import DEFAULT_LONGEST, CompiledNetwork
from agent.engine.hardware import Hardware, choose_hardware, memory_errors
from agent.engine.kv import KVCache
from agent.engine.network import Network
from agent.engine.quantized import RoundedLinear
from agent.engine.reader import rope_threshold
from agent.engine.vocabulary import Vocabulary, load_tokenizer
from agent.engine.weights import fingerprint_of, load_network
from agent.events import Progress
from agent.text.strings import one_line


@dataclass(frozen=True)
class LoadOptions:
    name: str  # as the person gave it
    folder: Path
    weights_cache: Path
    device: str = "auto"
    quantize: str = "auto"
    compile: bool = False
    context_window: int | None = None


class LoadedModel:
    def __init__(self, network: Network, tokenizer: Any) -> None:
        self.network, self.tokenizer = network, tokenizer
        self.config = network.config
        ends = network.module.generation_config.eos_token_id
        self.end_tokens: set[int] = {tokenizer.eos_token_id, *(ends if isinstance(ends, list) else [ends])} - {None}
        self._added: dict[str, int] = tokenizer.get_added_vocab()
        markers = sorted((token for token in self._added if len(token.strip()) > 1), key=len, reverse=True)
        self._markers = re.compile(f"({'|'.join(map(re.escape, markers)) or '(?!)'})")

    def encode(self, text: str) -> list[int]:
        return list(self.tokenizer.encode(text, add_special_tokens=False))

    def decode(self, tokens: list[int]) -> str:
        """With the special tokens."""
        return str(self.tokenizer.decode(tokens, clean_up_tokenization_spaces=False))

    def terminals(self, text: str) -> str:
        """A text in a grammar, where a special token can be matched only by its number."""
        return " ".join(
            f"<[{self._added[piece]}]>" if piece in self._added else json.dumps(piece, ensure_ascii=False)
            for piece in filter(None, self._markers.split(text))
        )

    @cached_property
    def vocabulary(self) -> Vocabulary:
        size = max(self.config.vocab_size, len(self.tokenizer))
        ends = [self.tokenizer.eos_token_id, *sorted(self.end_tokens - {self.tokenizer.eos_token_id})]
        return Vocabulary(self.tokenizer, size, ends)


_in_use: WeakValueDictionary[tuple[Path, str, int | None], LoadedModel] = WeakValueDictionary()
# The latest outlives its agents, for programs that make an agent for each question.
_latest: list[LoadedModel] = []
_loading = threading.Lock()


@memory_errors()
def shared_model(options: LoadOptions, monitor: Monitor) -> LoadedModel:
    hardware = choose_hardware(options.device, options.quantize)
    compiled_size = (options.context_window or DEFAULT_LONGEST) if options.compile else None
    folder = options.folder
    try:
        with monitor.holding(_loading):
            fingerprint = fingerprint_of(folder, hardware)
            key = folder, fingerprint, compiled_size
            if (model := _in_use.get(key)) is None:
                _latest.clear()
                monitor.emit(Progress(f"Loading {options.name}"))
                module = load_network(folder, hardware, options.weights_cache, fingerprint, monitor)
                network = _fastest(module, fingerprint, hardware, compiled_size, monitor)
                model = _in_use[key] = LoadedModel(network, load_tokenizer(folder))
            _latest[:] = [model]
            return model
    except SafetensorError as error:
        raise AgentError(f"The weights in {folder} are damaged. Delete them, and download again.") from error
    except (OSError, ValueError, ImportError) as error:
        raise AgentError(f"Can't load hf:{options.name}: {one_line(str(error), 200)}") from error


def _fastest(module: Any, fingerprint: str, hardware: Hardware, compiled_size: int | None, monitor: Monitor) -> Network:
    config = module.config.get_text_config()
    is_rounded = getattr(module, "is_quantized", False) or RoundedLinear in map(type, module.modules())
    if compiled_size:
        on_one_device = len({parameter.device for parameter in module.parameters()}) == 1
        if is_rounded:
            monitor.warn_once("--compile does nothing for a quantised model. Add --quantize none, or leave it out.")
        elif not on_one_device or KVCache(config).is_recurrent or rope_threshold(config):
            monitor.warn_once("--compile does nothing for a model that is recurrent, has long RoPE, or spans GPUs.")
        else:
            return CompiledNetwork(module, fingerprint, compiled_size)
    if hardware.device.type == "cpu" and module.config.model_type in packed.MODEL_TYPES and not rope_threshold(config):
        stored = torch.bfloat16 if is_rounded else hardware.dtype  # the weights' rounding loses more than this
        return packed.PackedNetwork(module, fingerprint, stored, hardware.dtype)
    return Network(module, fingerprint)
