"""A runner's models, each loaded on first use."""

import json
import threading
from collections.abc import Callable
from dataclasses import dataclass
from importlib.util import find_spec

from langchain_core.language_models import BaseChatModel

from agent.models.backend import UNKNOWN_CONTEXT_WINDOW, Backend, load_backend, own_backend
from agent.models.embeddings import Embedder, load_embedder
from agent.prompts import Prompts
from agent.scope import Scope
from agent.settings import Settings
from agent.text import estimate_tokens


@dataclass(frozen=True)
class Ruler:
    context_window: int
    count: Callable[[str], int]


class Models:
    def __init__(self, settings: Settings, prompts: Prompts, given: BaseChatModel | Backend | None = None) -> None:
        self._settings, self._prompts = settings, prompts
        self._backend = own_backend(given, settings) if isinstance(given, BaseChatModel) else given
        self._embedders: dict[str, Embedder] = {}
        self._loading = threading.Lock()

    def under(self, settings: Settings) -> "Models":
        """For other settings. The model stays loaded if they name the same one."""
        return Models(settings, self._prompts, self._backend if settings.model == self._settings.model else None)

    def backend(self, scope: Scope) -> Backend:
        with self._loading:
            self._backend = self._backend or load_backend(self._settings, self._prompts, scope)
            return self._backend

    def embedder(self, name: str, scope: Scope) -> Embedder:
        with self._loading:
            if name not in self._embedders:
                self._embedders[name] = load_embedder(name, self._settings, scope)
            return self._embedders[name]

    def ruler(self, scope: Scope) -> Ruler:
        """How the model counts. This loads no weights, and downloads nothing."""
        if self._backend or not self._settings.is_local:
            backend = self.backend(scope)
            return Ruler(backend.context_window, backend.count_tokens)
        return _local_ruler(self._settings) or Ruler(
            self._settings.context_window or UNKNOWN_CONTEXT_WINDOW, estimate_tokens
        )


def _local_ruler(settings: Settings) -> Ruler | None:
    if not (find_spec("huggingface_hub") and find_spec("tokenizers")):
        return None
    from tokenizers import Tokenizer

    from agent.models.local.download import cached_folder

    folder = cached_folder(settings.model_name)
    if not folder or not (folder / "tokenizer.json").exists():
        return None
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    config = json.loads((folder / "config.json").read_bytes())
    config = config.get("text_config", config)
    window = config.get("max_position_embeddings") or config.get("n_positions") or UNKNOWN_CONTEXT_WINDOW
    return Ruler(settings.context_window or window, lambda text: len(tokenizer.encode(text, add_special_tokens=False)))
