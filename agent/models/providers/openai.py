"""OpenAI, over Responses. With --base-url, any compatible server."""

import os
from urllib.parse import urlsplit

from langchain_openai import ChatOpenAI

from agent.config.settings import Settings
from agent.core.errors import UsageError
from agent.core.monitor import Monitor
from agent.models.backend import Backend, hosted_backend, with_profile
from agent.models.endpoint import Endpoint, endpoint_of
from agent.models.providers.compatible import chat_options, compatible_backend


def is_openai(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    return host == "api.openai.com" or host.endswith(".api.openai.com")


def openai_endpoint(settings: Settings) -> Endpoint:
    endpoint = endpoint_of(settings, "openai", needs_key=False)
    if is_openai(endpoint.url) and not endpoint.key:
        raise UsageError("OpenAI needs a key. Set OPENAI_API_KEY, or give another server's --base-url.")
    return endpoint


def load(settings: Settings, monitor: Monitor) -> Backend:
    endpoint, proxy = openai_endpoint(settings), os.environ.get("OPENAI_PROXY") or None
    if not is_openai(endpoint.url):
        return compatible_backend(settings, endpoint, proxy)
    # Unless it is told not to store it, OpenAI keeps the conversation.
    server = chat_options(endpoint, settings, proxy, use_responses_api=True, store=False)
    chat = with_profile(lambda name: ChatOpenAI(model=name, **server), settings.model_name, endpoint)
    backend = hosted_backend(chat, settings, endpoint)
    backend.schema_options = lambda schema, has_tools: {
        "text": {"format": {"type": "json_schema", "name": "answer", "schema": schema, "strict": False}}
    }
    if (chat.profile or {}).get("reasoning_output", True):  # with nothing stored, reasoning must travel with its call
        backend.options["include"] = ["reasoning.encrypted_content"]
    return backend


def describe(settings: Settings) -> str:
    url = openai_endpoint(settings).url
    return f"{settings.model_name} at {url}, over {'Responses' if is_openai(url) else 'Chat Completions'}"
