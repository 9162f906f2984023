"""Ollama, over its own API. Only that one can be told the context's length."""

import re
from dataclasses import replace
from functools import partial
from typing import Any
from urllib.parse import urlsplit

from agent.config.settings import Settings
from agent.core.errors import UsageError
from agent.core.monitor import Monitor
from agent.models.abilities import UNKNOWN_CONTEXT_WINDOW, Abilities
from agent.models.backend import Backend, Options, sampling
from agent.models.boundary.http import http_client, look_up
from agent.models.endpoint import Endpoint, endpoint_of
from agent.models.prices import FREE

_PORT = 11434
_LONGEST_BY_DEFAULT = 32_768  # Ollama sets aside memory for all of it


def load(settings: Settings, monitor: Monitor) -> Backend:
    endpoint, name = _endpoint(settings), settings.model_name
    from agent.models.boundary.ollama_chat import OllamaChat

    client = http_client(endpoint.url, settings.request_timeout)
    about = look_up(client, f"{endpoint.base}/api/show", _headers(endpoint), json={"model": name})
    can, window = about.get("capabilities"), settings.context_window or _window(about)
    takes_tools = can is None or "tools" in can
    abilities = Abilities(native_tools=takes_tools, images=can and "vision" in can, context_window=window)
    options = sampling(settings)
    if can and "thinking" not in can and options.pop("reasoning_effort", "none") != "none":
        monitor.warn_once(f"{settings.model} has no thinking mode, so --reasoning-effort does nothing.")
    client.headers.update(_headers(endpoint))
    chat = OllamaChat(model=name, base_url=endpoint.base, http=client, num_ctx=window)
    has_levels = about.get("details", {}).get("family") == "gptoss"
    backend = Backend(chat, name, abilities, options, endpoint, translate=partial(_translate, window, has_levels))
    backend.rates = None if about.get("remote_host") or endpoint.key else FREE
    backend.schema_options = lambda schema, has_tools: {} if has_tools else {"format": schema}
    backend.how_to_get_it = f"Run `ollama pull {name}`, or see `agent models`."
    return backend


def describe(settings: Settings) -> str:
    return f"{settings.model_name} at {_endpoint(settings).url}"


def installed(settings: Settings) -> list[str]:
    endpoint = _endpoint(settings)
    with http_client(endpoint.url, settings.request_timeout) as client:
        listing = look_up(client, f"{endpoint.base}/api/tags", _headers(endpoint))
    if "models" not in listing:
        raise UsageError(f"Ollama doesn't answer at {endpoint.url}. Start it, or set OLLAMA_HOST.")
    return [model["name"] for model in listing["models"] or []]


def _endpoint(settings: Settings) -> Endpoint:
    """OLLAMA_HOST is also where the server listens, so it may lack a scheme, a host or a port."""
    host = (settings.variable(settings.provider_rows["ollama"].url_variable or "") or "").strip()
    if host and "://" not in host:
        address, slash, path = host.partition("/")
        port = "" if re.search(r":\d+$", address) else f":{_PORT}"
        machine = "127.0.0.1" if address.startswith(":") else ""
        host = f"http://{machine}{address}{port}{slash}{path}"
    endpoint = endpoint_of(settings, url=host)
    url = re.sub(r"/(?:v1|api)$", "", endpoint.url)
    is_everywhere = urlsplit(url).hostname == "0.0.0.0"
    return replace(endpoint, url=url.replace("0.0.0.0", "127.0.0.1", 1) if is_everywhere else url)


def _headers(endpoint: Endpoint) -> dict[str, str]:
    return {"Authorization": f"Bearer {endpoint.secret}"} if endpoint.key else {}


def _window(about: dict[str, Any]) -> int:
    if in_modelfile := re.search(r"(?m)^num_ctx\s+(\d+)", about.get("parameters") or ""):
        return int(in_modelfile[1])
    details = about.get("model_info") or {}
    trained = details.get(f"{details.get('general.architecture')}.context_length") or UNKNOWN_CONTEXT_WINDOW
    return int(trained if about.get("remote_host") else min(trained, _LONGEST_BY_DEFAULT))


def _translate(window: int, has_levels: bool, options: Options) -> Options:
    effort, cap = options.pop("reasoning_effort", None), options.pop("max_tokens", None)
    translated: Options = {"options": {"num_ctx": window, **({"num_predict": cap} if cap else {}), **options}}
    if effort:
        translated["reasoning"] = effort.replace("none", "low") if has_levels else effort != "none"
    return translated
