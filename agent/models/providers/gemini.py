"""Google's Gemini API."""

import logging
import warnings
from functools import partial
from typing import Any

from agent.config.settings import Settings
from agent.core.http import is_this_machine
from agent.core.monitor import Monitor
from agent.models.backend import Backend, Options, hosted_backend, with_profile
from agent.models.boundary.gemini_schemas import for_gemini
from agent.models.boundary.http import request_hooks
from agent.models.endpoint import endpoint_of

_THINKING_TOKENS = {"none": 0, "low": 1024, "medium": 8192, "high": 24_576}
_SHORTEST_DEADLINE_SECONDS = 10


def load(settings: Settings, monitor: Monitor) -> Backend:
    endpoint = endpoint_of(settings)
    from agent.models.boundary.gemini_chat import GeminiChat

    for library in ("google_genai", "langchain_google_genai"):  # they remark on every schema and every key
        logging.getLogger(library).setLevel(logging.WARNING if settings.debug else logging.ERROR)
    warnings.filterwarnings("ignore", module=r"langchain_google_genai\..*", category=UserWarning)
    server: dict[str, Any] = {
        "base_url": endpoint.base,
        "api_key": endpoint.secret,
        "timeout": settings.request_timeout,
        "client_args": {
            "trust_env": not is_this_machine(endpoint.url),
            "event_hooks": {"request": [*request_hooks(endpoint.url), _lengthen_deadline]},
        },
        "vertexai": False,
        "use_interactions_api": False,  # it stores conversations
        "temperature": None,
        "max_retries": 1,  # counts the first try
        "require_finish_signal": True,
    }
    chat = with_profile(lambda name: GeminiChat(model=name, **server), settings.model_name, endpoint)
    levels: Any = (chat.profile or {}).get("reasoning_effort_levels") or []
    translate = partial(_translate, "gemini-2" in settings.model_name, "minimal" if "minimal" in levels else "low")
    return hosted_backend(chat, settings, endpoint, translate=translate, schema_options=_schema_options)


def describe(settings: Settings) -> str:
    return f"{settings.model_name} at {endpoint_of(settings).url}"


def _lengthen_deadline(request: Any) -> None:
    """The SDK tells the server its timeout, and the server refuses a short one. The client still waits no longer."""
    if seconds := request.headers.get("X-Server-Timeout"):
        request.headers["X-Server-Timeout"] = str(max(int(seconds), _SHORTEST_DEADLINE_SECONDS))


def _schema_options(schema: dict[str, Any], has_tools: bool) -> Options:
    return {} if has_tools else {"response_mime_type": "application/json", "response_json_schema": for_gemini(schema)}


def _translate(takes_a_budget: bool, least_effort: str, options: Options) -> Options:
    options = {"max_output_tokens" if name == "max_tokens" else name: value for name, value in options.items()}
    if not (effort := options.pop("reasoning_effort", None)):
        return options
    if takes_a_budget:
        return options | {"thinking_budget": _THINKING_TOKENS[effort]}
    return options | {"thinking_level": least_effort if effort == "none" else effort}
