"""Any server of Chat Completions: a row with a URL and a key's variable, or `[providers.NAME]`."""

import os
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import httpx2

from agent.config.settings import Settings
from agent.core.monitor import Monitor
from agent.models.backend import Backend, Options, hosted_backend, with_profile
from agent.models.boundary.completions import CompatibleChat
from agent.models.boundary.http import http_client, look_up
from agent.models.endpoint import Endpoint, endpoint_of
from agent.models.prices import Rates

# In a server's list of models: vLLM's word, llama.cpp's, OpenRouter's, Groq's and Mistral's.
_WINDOW_KEYS = ("max_model_len", "n_ctx", "context_length", "context_window", "max_context_length")


def load(settings: Settings, monitor: Monitor) -> Backend:
    return compatible_backend(settings, endpoint_of(settings))


def describe(settings: Settings) -> str:
    return f"{settings.model_name} at {endpoint_of(settings).url}, over Chat Completions"


def connection(endpoint: Endpoint, settings: Settings, proxy: str | None = None) -> dict[str, Any]:
    """For OpenAI's client."""
    return {
        "base_url": endpoint.base.removesuffix("/chat/completions"),
        "api_key": endpoint.secret,
        "timeout": settings.request_timeout,
        "http_client": http_client(endpoint.url, settings.request_timeout, proxy),
    }


def chat_options(endpoint: Endpoint, settings: Settings, proxy: str | None, **more: Any) -> dict[str, Any]:
    """For LangChain's model around that client."""
    # LangChain would build this one from the proxy variables, and fail on a kind of proxy that it doesn't know.
    unused = httpx2.AsyncClient(transport=httpx2.AsyncBaseTransport())
    fixed = {"require_finish_signal": True, "max_retries": 0, "openai_proxy": None, "http_async_client": unused}
    return connection(endpoint, settings, proxy) | fixed | more


def compatible_backend(settings: Settings, endpoint: Endpoint, proxy: str | None = None, **more: Any) -> Backend:
    # Usage is asked for in the options, where it can be dropped if refused.
    server = chat_options(endpoint, settings, proxy, use_responses_api=False, stream_usage=False, **more)
    if settings.provider != "openai":
        server["http_client"].event_hooks["request"].append(partial(_without_openais_headers, endpoint))
    chat = with_profile(lambda name: CompatibleChat(model=name, **server), settings.model_name, endpoint)
    backend = hosted_backend(chat, settings, endpoint, learn=chat.learn, may_cut_prompts=True)
    backend.options["stream_options"] = {"include_usage": True}
    backend.schema_options = partial(_schema_options, bool((chat.profile or {}).get("structured_output")), chat)
    if not chat.profile or chat.profile.get("open_weights"):  # whoever serves it chooses its context
        _take_from_listing(backend, settings, _listed(backend.name, server))
    return backend


def _without_openais_headers(endpoint: Endpoint, request: Any) -> None:
    """The SDK takes them from the environment, whichever server it calls."""
    custom = [line.partition(":")[0].strip() for line in os.environ.get("OPENAI_CUSTOM_HEADERS", "").splitlines()]
    had_a_key = "authorization" in request.headers  # a redirect to another host has none
    for name in ("OpenAI-Organization", "OpenAI-Project", *custom):
        request.headers.pop(name, None)
    if had_a_key:
        request.headers["Authorization"] = f"Bearer {endpoint.secret}"


def _schema_options(is_openais: bool, chat: CompatibleChat, schema: dict[str, Any], has_tools: bool) -> Options:
    """Other servers would hold a tool call to it too. In `extra_body`, since the SDK would demand strict tools."""
    if chat.use_responses_api or (has_tools and not is_openais):
        return {}
    response_format = {"type": "json_schema", "json_schema": {"name": "answer", "schema": schema}}
    return {"extra_body": {"response_format": response_format}}


def _listed(name: str, server: dict[str, Any]) -> dict[str, Any]:
    """What the server's list of models says of this one."""
    url, headers = f"{server['base_url'].rstrip('/')}/models", {"Authorization": f"Bearer {server['api_key']}"}
    listing = look_up(server["http_client"], url, headers).get("data")
    models = [model for model in listing if isinstance(model, dict)] if isinstance(listing, list) else []
    named = [model for model in models if model.get("id") == name] or models  # a server of one takes any name
    return named[0] if len(named) == 1 else {}


def _take_from_listing(backend: Backend, settings: Settings, about: dict[str, Any]) -> None:
    if isinstance(about.get("meta"), dict):
        about |= about["meta"]
    windows = (about[key] for key in _WINDOW_KEYS if isinstance(about.get(key), int) and about[key] > 0)
    if not settings.context_window and (window := next(windows, None)):
        backend.abilities = replace(backend.abilities, context_window=window)
    with suppress(KeyError, TypeError, ValueError):  # OpenRouter's
        read, written = (float(about["pricing"][kind]) for kind in ("prompt", "completion"))
        cached = (float(about["pricing"].get(f"input_cache_{kind}", read)) for kind in ("read", "write"))
        backend.rates = Rates(read, written, *cached) if read >= 0 else None
