"""A runner's models, each loaded on first use by the provider that its name begins with."""

import threading
from importlib import import_module
from typing import Protocol, cast

from langchain_core.language_models import BaseChatModel

from agent.config.declaring import Is
from agent.config.fields import settings_with
from agent.config.settings import Settings
from agent.core.monitor import Monitor
from agent.models.abilities import Abilities
from agent.models.backend import Backend, own_backend
from agent.models.embeddings import Embedder, load_embedder
from agent.models.prices import stated_rates


class ProviderModule(Protocol):
    """A module in `providers/`. It imports its extra's packages only in `load`."""

    def load(self, settings: Settings, monitor: Monitor) -> Backend: ...

    def describe(self, settings: Settings) -> str:
        """Where the model is, with no request. Raises `UsageError` if a key or an extra is missing."""


def provider_of(settings: Settings) -> ProviderModule:
    module = settings.provider_rows[settings.provider].module
    return cast(ProviderModule, import_module(f"agent.models.providers.{module}"))


class Models:
    def __init__(self, settings: Settings, given: BaseChatModel | Backend | None = None) -> None:
        self._settings = settings
        self._backend = own_backend(given, settings) if isinstance(given, BaseChatModel) else given
        self._embedders: dict[str, Embedder] = {}
        self._loading = threading.Lock()
        self.fallback: Models | None = None
        if settings.fallback:
            spare = settings.model_copy(update={"model": settings.fallback, "fallback": None, "context_window": None})
            provider_of(spare).describe(spare)  # a missing key shows now, and not when the fallback is needed
            self.fallback = Models(spare)

    def under(self, settings: Settings) -> "Models":
        """For other settings. The model stays loaded if they name the same one."""
        if all(getattr(settings, name) == getattr(self._settings, name) for name in settings_with(Is.MODEL_CHOICE)):
            return Models(settings, self._backend)
        provider_of(settings).describe(settings)
        self.close()  # or a warm model's process would be held beside its successor
        return Models(settings)

    @property
    def is_free(self) -> bool:
        """Known without loading it."""
        return self._settings.provider_rows[self._settings.provider].is_free

    def backend(self, monitor: Monitor) -> Backend:
        with self._loading:
            if not self._backend:
                settings = self._settings
                self._backend = provider_of(settings).load(settings, monitor)
                self._backend.rates = stated_rates(settings, settings.model, self._backend.name) or self._backend.rates
            return self._backend

    def embedder(self, name: str, monitor: Monitor) -> Embedder:
        with self._loading:
            if name not in self._embedders:
                self._embedders[name] = load_embedder(name, self._settings, monitor)
            return self._embedders[name]

    def close(self) -> None:
        """A KV cache can be gigabytes, and the collector may not come round to it for a long time."""
        if self._backend:
            self._backend.release()
        self._embedders.clear()  # a warm one's process stays for as long as it is referred to
        if self.fallback:
            self.fallback.close()

    def abilities(self) -> Abilities:
        """This loads no weights, and downloads nothing: a provider that would has an `abilities` function."""
        if not self._backend and (without_loading := getattr(provider_of(self._settings), "abilities", None)):
            return cast(Abilities, without_loading(self._settings))
        return self.backend(Monitor()).abilities
