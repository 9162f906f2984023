"""The provider of `hf:` models, which run on this machine. Only `load` may import torch."""

import json
from dataclasses import replace
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from agent.config.prompts import Prompts
from agent.config.settings import Settings
from agent.core.errors import UsageError, require_extra
from agent.core.monitor import Monitor
from agent.models.abilities import UNKNOWN_CONTEXT_WINDOW, Abilities
from agent.models.backend import Backend, sampling
from agent.models.local.chat_model import LocalChatModel
from agent.models.prices import FREE

_ANY_MODEL = Abilities(native_tools=False, grammar=True, images=False, most_memory_tokens=2048, calls_at_once=4)


def load(settings: Settings, monitor: Monitor) -> Backend:
    require_extra("local", "With no provider's key, or with hf:, a local model")
    chat = LocalChatModel.load(settings, Prompts(settings), monitor)
    found = replace(_ANY_MODEL, **chat.local.abilities(), count_tokens=chat.local.count_tokens)
    if settings.protocol == "native" and not found.native_tools:
        raise UsageError(f"The chat template of {settings.model} has no tool calls. Leave out --protocol native.")
    if settings.reasoning_effort not in (None, "none") and not chat.local.can_think():
        monitor.warn_once(f"{settings.model} has no thinking mode, so --reasoning-effort does nothing.")
    options = sampling(settings)
    return Backend(chat, settings.model, found, options, rates=FREE, in_process=True, release=chat.local.release)


def abilities(settings: Settings) -> Abilities:
    folder = _folder(settings)
    if not folder or not (folder / "tokenizer.json").exists():
        return replace(_ANY_MODEL, context_window=settings.context_window or UNKNOWN_CONTEXT_WINDOW)
    config = json.loads((folder / "config.json").read_bytes())
    config = config.get("text_config", config)
    window = config.get("max_position_embeddings") or config.get("n_positions") or UNKNOWN_CONTEXT_WINDOW

    @cache
    def tokenizer() -> Any:
        from tokenizers import Tokenizer

        return Tokenizer.from_file(str(folder / "tokenizer.json"))

    def count_tokens(text: str) -> int:
        return len(tokenizer().encode(text, add_special_tokens=False))

    return replace(_ANY_MODEL, context_window=settings.context_window or window, count_tokens=count_tokens)


def describe(settings: Settings) -> str:
    require_extra("local", "A local model")
    return f"{settings.model_name}: {_folder(settings) or 'the first run downloads it'}"


def _folder(settings: Settings) -> Path | None:
    if not (find_spec("huggingface_hub") and find_spec("tokenizers")):
        return None
    from agent.engine.download import cached_folder

    return cached_folder(settings.model_name)
