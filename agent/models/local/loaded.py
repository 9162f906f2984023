"""A model in memory. Every agent in a process that names it gets the same copy."""

import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any
from weakref import WeakValueDictionary

import llguidance.hf
import transformers
from llguidance import LLMatcher, LLTokenizer

from agent.config.settings import Settings
from agent.core.errors import AgentError
from agent.core.monitor import POLL_SECONDS, Monitor
from agent.events import Progress
from agent.models.grammar import literal
from agent.models.local.download import model_folder
from agent.models.local.hardware import choose_hardware, memory_errors
from agent.models.local.weights import Network, fingerprint_of, load_network
from agent.text.strings import one_line


class LoadedModel:
    def __init__(self, network: Network, tokenizer: Any) -> None:
        self.network, self.tokenizer = network, tokenizer
        self.config = network.module.config.get_text_config()
        ends = network.module.generation_config.eos_token_id
        self.end_tokens: set[int] = {tokenizer.eos_token_id, *(ends if isinstance(ends, list) else [ends])} - {None}
        self.busy = threading.Lock()
        self._added: dict[str, int] = tokenizer.get_added_vocab()
        markers = sorted((token for token in self._added if len(token.strip()) > 1), key=len, reverse=True)
        self._markers = re.compile(f"({'|'.join(map(re.escape, markers)) or '(?!)'})")

    def encode(self, text: str) -> list[int]:
        return list(self.tokenizer.encode(text, add_special_tokens=False))

    def decode(self, tokens: list[int]) -> str:
        """With the special tokens."""
        return str(self.tokenizer.decode(tokens, clean_up_tokenization_spaces=False))

    def spell(self, text: str) -> str:
        """A text in a grammar, where a special token can be matched only by its number."""
        pieces = filter(None, self._markers.split(text))
        return " ".join(f"<[{self._added[piece]}]>" if piece in self._added else literal(piece) for piece in pieces)

    def matcher(self, grammar: str) -> LLMatcher:
        matcher = LLMatcher(self._vocabulary, grammar, log_level=0)
        if matcher.is_error():
            raise AgentError(f"A schema can't be made into a grammar: {one_line(matcher.get_error(), 200)}")
        return matcher

    @cached_property
    def _vocabulary(self) -> LLTokenizer:
        size = max(self.config.vocab_size, len(self.tokenizer))
        ends = [self.tokenizer.eos_token_id, *sorted(self.end_tokens - {self.tokenizer.eos_token_id})]
        return llguidance.hf.from_tokenizer(self.tokenizer, size, ends)


_in_use: WeakValueDictionary[tuple[Path, str, str], LoadedModel] = WeakValueDictionary()
# The latest outlives its agents, for programs that make an agent for each question.
_latest: list[LoadedModel] = []
_loading = threading.Lock()


def shared_model(settings: Settings, monitor: Monitor) -> LoadedModel:
    hardware, quantize = choose_hardware(settings.device), settings.quantize == "auto"
    folder = model_folder(settings.model_name, monitor)
    with holding(_loading, monitor), memory_errors():
        try:
            key = folder, str(hardware.device), fingerprint_of(folder, hardware, quantize)
            if (model := _in_use.get(key)) is None:
                _latest.clear()
                monitor.emit(Progress(f"Loading {settings.model_name}"))
                network = load_network(folder, hardware, quantize, settings.home / "cache", monitor)
                tokenizer = transformers.AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
                model = _in_use[key] = LoadedModel(network, tokenizer)
        except (OSError, ValueError) as error:
            raise AgentError(f"Can't load {settings.model}: {one_line(str(error), 200)}") from error
        _latest[:] = [model]
        return model


@contextmanager
def holding(lock: threading.Lock, monitor: Monitor) -> Iterator[None]:
    """A wait that ends when the run does."""
    while not lock.acquire(timeout=POLL_SECONDS):
        monitor.check()
    try:
        yield
    finally:
        lock.release()
