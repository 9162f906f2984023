"""OpenAI, over Responses, and compatible servers, over Chat Completions."""

from typing import Any
from urllib.parse import urlsplit

from langchain_openai import ChatOpenAI

from agent.config.prompts import Prompts
from agent.config.settings import Settings
from agent.core.errors import UsageError
from agent.core.monitor import Monitor
from agent.models.abilities import Abilities
from agent.models.backend import Backend, abilities_in_profile, sampling

OPENAI_URL = "https://api.openai.com/v1"


def is_openai(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    return host == "api.openai.com" or host.endswith(".api.openai.com")


def connection(settings: Settings) -> dict[str, Any]:
    """Always explicit, so that the libraries take no URL or key from variables of their own."""
    url = settings.base_url or OPENAI_URL
    if is_openai(url) and not settings.openai_api_key:
        raise UsageError("OpenAI needs a key. Set OPENAI_API_KEY, or give another server's --base-url.")
    key = settings.openai_api_key.get_secret_value() if settings.openai_api_key else "none"
    return {"base_url": url, "api_key": key, "timeout": settings.request_timeout}


def load(settings: Settings, prompts: Prompts, monitor: Monitor) -> Backend:
    return _backend(settings)


def abilities(settings: Settings) -> Abilities:
    return _backend(settings).abilities


def describe(settings: Settings) -> str:
    url = connection(settings)["base_url"]
    return f"{settings.model_name} at {url}, over {'Responses' if is_openai(url) else 'Chat Completions'}"


def _backend(settings: Settings) -> Backend:
    server = connection(settings)
    official = is_openai(server["base_url"])
    chat = ChatOpenAI(
        model=settings.model_name,
        use_responses_api=official,
        require_finish_signal=True,
        max_retries=0,
        stream_usage=False,  # asked for in the options, where it can be dropped if refused
        **server,
    )
    backend = Backend(chat, settings.model_name, abilities_in_profile(chat, settings), sampling(settings))
    backend.url = server["base_url"]
    if not official:
        backend.options["stream_options"] = {"include_usage": True}
        backend.spell = _with_old_max_tokens
    return backend


def _with_old_max_tokens(options: dict[str, Any]) -> dict[str, Any]:
    """LangChain would rename it to max_completion_tokens, which several servers ignore."""
    options = dict(options)
    if limit := options.pop("max_tokens", None):
        options["extra_body"] = {**options.get("extra_body", {}), "max_tokens": limit}
    return options
