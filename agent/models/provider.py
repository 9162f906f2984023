"""A runner's models, each loaded on first use by the provider that its name begins with."""

import threading
from importlib import import_module
from typing import Protocol, cast

from langchain_core.language_models import BaseChatModel

from agent.config.prompts import Prompts
from agent.config.settings import Settings
from agent.core.monitor import Monitor
from agent.models.abilities import Abilities
from agent.models.backend import Backend, own_backend
from agent.models.embeddings import Embedder, load_embedder


class Provider(Protocol):
    """A module in `providers/` with these functions."""

    def load(self, settings: Settings, prompts: Prompts, monitor: Monitor) -> Backend: ...

    def abilities(self, settings: Settings) -> Abilities:
        """As far as they are known with no download and no weights."""

    def describe(self, settings: Settings) -> str:
        """For `agent doctor`."""


def provider_of(settings: Settings) -> Provider:
    return cast(Provider, import_module(f"agent.models.providers.{settings.provider}"))


class Models:
    def __init__(self, settings: Settings, prompts: Prompts, given: BaseChatModel | Backend | None = None) -> None:
        self._settings, self._prompts = settings, prompts
        self._backend = own_backend(given, settings) if isinstance(given, BaseChatModel) else given
        self._embedders: dict[str, Embedder] = {}
        self._loading = threading.Lock()

    def under(self, settings: Settings) -> "Models":
        """For other settings. The model stays loaded if they name the same one."""
        return Models(settings, self._prompts, self._backend if settings.model == self._settings.model else None)

    def backend(self, monitor: Monitor) -> Backend:
        with self._loading:
            self._backend = self._backend or provider_of(self._settings).load(self._settings, self._prompts, monitor)
            return self._backend

    def embedder(self, name: str, monitor: Monitor) -> Embedder:
        with self._loading:
            if name not in self._embedders:
                self._embedders[name] = load_embedder(name, self._settings, monitor)
            return self._embedders[name]

    def abilities(self) -> Abilities:
        """This loads no weights, and downloads nothing."""
        if self._backend:
            return self._backend.abilities
        return provider_of(self._settings).abilities(self._settings)
