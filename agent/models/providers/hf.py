"""The provider of `hf:` models, which run in this process. Only `load` imports torch."""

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
from agent.events import Progress
from agent.models.abilities import UNKNOWN_CONTEXT_WINDOW, Abilities
from agent.models.backend import Backend, sampling
from agent.models.prices import FREE

_ANY_MODEL = Abilities(native_tools=False, grammar=True, images=False, most_memory_tokens=2048, calls_at_once=4)


def load(settings: Settings, monitor: Monitor) -> Backend:
    require_extra("local", "With no provider's key, or with hf:, a local model")
    monitor.emit(Progress("Starting torch"))
    from agent.models.local.chat_model import LocalChatModel

    chat = LocalChatModel.load(settings, Prompts(settings), monitor)
    if settings.protocol == "native" and not chat.template.call_format:
        raise UsageError(f"The chat template of {settings.model} has no tool calls. Leave out --protocol native.")
    if settings.reasoning_effort not in (None, "none") and not chat.template.thinking:
        monitor.warn_once(f"{settings.model} has no thinking mode, so --reasoning-effort does nothing.")
    found = replace(
        _ANY_MODEL,
        native_tools=chat.template.call_format is not None,
        grammar="\n" in chat.loaded.decode(chat.loaded.encode("a\nb")),  # ours all have lines
        chat=chat.template.is_chat,
        context_window=chat.context_window,
        count_tokens=lambda text: len(chat.loaded.encode(text)),
    )
    options = sampling(settings)
    return Backend(chat, settings.model, found, options, rates=FREE, in_process=True, release=chat.readers.clear)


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
