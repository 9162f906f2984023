"""Opening a local model: in the process that keeps it warm, or else in this one. Only the latter imports torch."""

import os
import pkgutil
from contextlib import suppress
from typing import Any

from agent.config.paths import prefix_cache, private_folder, warm_sockets
from agent.config.settings import Settings
from agent.core.errors import AgentError, has_extra
from agent.core.monitor import Monitor
from agent.engine.remote import Remote
from agent.events import Progress

_MODEL, _EMBEDDER = "agent.models.local.model:LocalModel", "agent.engine.embedder:LocalEmbedder"


def open_model(settings: Settings, monitor: Monitor) -> Any:
    with suppress(OSError):  # the model runs without its caches, too
        private_folder(settings.home / "cache")
    return _open(settings, monitor, _MODEL, settings.model_name, _options(settings))


def open_embedder(name: str, settings: Settings, monitor: Monitor) -> Any:
    return _open(settings, monitor, _EMBEDDER, name, {"device": settings.device})


def start_early(settings: Settings) -> None:
    """Before a command imports LangChain. If it fails, `open_model` says why."""
    with suppress(OSError, AgentError):
        if settings.provider == "hf" and has_extra("local") and _is_kept_warm(settings):
            _remote(settings, _MODEL, settings.model_name, _options(settings)).start()


def _open(settings: Settings, monitor: Monitor, maker: str, name: str, options: dict[str, Any]) -> Any:
    if _is_kept_warm(settings):
        try:
            remote = _remote(settings, maker, name, options)
            remote.open(monitor)
            return remote
        except OSError as error:
            remedy = "keep_warm_minutes = 0 in config.toml hides this."
            monitor.warn_once(f"The model can't be kept warm, so it runs in this process: {error}. {remedy}")
    from agent.engine.download import model_folder

    folder = model_folder(name, monitor)
    monitor.emit(Progress("Starting torch"))
    return pkgutil.resolve_name(maker)(name, folder, monitor, **options)


def _is_kept_warm(settings: Settings) -> bool:
    return settings.keep_warm_minutes > 0 and os.name == "posix"


def _remote(settings: Settings, maker: str, name: str, options: dict[str, Any]) -> Remote:
    sockets = private_folder(warm_sockets(settings.home))
    marks = prefix_cache(settings.home)  # the store deletes it with any session, whoever asks
    return Remote(sockets, marks, 60 * settings.keep_warm_minutes, maker, name, options)


def _options(settings: Settings) -> dict[str, Any]:
    caches = {"weights_cache": settings.home / "cache" / "weights", "prefix_cache": prefix_cache(settings.home)}
    return caches | settings.model_dump(include={"device", "quantize", "compile", "context_window"})
