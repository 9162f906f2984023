"""Anthropic, with prompt caching."""

import re
from functools import partial
from typing import Any

import httpx2

from agent.config.settings import Settings
from agent.core.monitor import Monitor
from agent.models.backend import Backend, Options, hosted_backend, with_profile
from agent.models.boundary.http import http_client
from agent.models.endpoint import Endpoint, endpoint_of

_THINKING_TOKENS = {"low": 1024, "medium": 4096, "high": 16_384}
_LONGEST_REPLY = 32_000  # for a model with no profile
_OLDER = re.compile(r"claude-3|-4(?:-[0-5])?(?:-\d{8})?$")  # these take a budget for thinking


def load(settings: Settings, monitor: Monitor) -> Backend:
    endpoint = endpoint_of(settings)
    from agent.models.boundary.anthropic_chat import AnthropicChat

    client = http_client(endpoint.url, settings.request_timeout)
    client.event_hooks["request"].append(partial(_with_one_credential, endpoint))
    server: dict[str, Any] = {
        "base_url": endpoint.base.removesuffix("/v1"),
        "api_key": endpoint.secret,
        "timeout": settings.request_timeout,
        "http_client": client,
        "anthropic_proxy": None,
        "max_retries": 0,
        "require_finish_signal": True,
    }
    chat = with_profile(lambda name: AnthropicChat(model_name=name, **server), settings.model_name, endpoint)
    profile: Any = chat.profile or {}
    chat.max_tokens = profile.get("max_output_tokens", _LONGEST_REPLY)
    may_be_older = "reasoning_output" in profile or _OLDER.search(settings.model_name)
    takes_effort = "reasoning_effort_levels" in profile or not may_be_older
    backend = hosted_backend(chat, settings, endpoint)
    backend.translate = partial(_translate, takes_effort, chat.max_tokens or 0)
    backend.options["cache_control"] = {"type": "ephemeral"}  # the server moves the mark along as the prompt grows
    if profile.get("structured_output"):
        backend.schema_options = _schema_options
    return backend


def describe(settings: Settings) -> str:
    return f"{settings.model_name} at {endpoint_of(settings).url}"


def _with_one_credential(endpoint: Endpoint, request: httpx2.Request) -> None:
    """Some gateways refuse two. The SDK sends any key as a token, and adds whatever ANTHROPIC_CUSTOM_HEADERS holds."""
    for name in ("Authorization", "X-Api-Key"):
        request.headers.pop(name, None)
    if request.url.netloc != httpx2.URL(endpoint.url).netloc:  # a redirect to another server gets none
        return
    if endpoint.key_variable == "ANTHROPIC_AUTH_TOKEN":
        request.headers["Authorization"] = f"Bearer {endpoint.secret}"
    else:
        request.headers["X-Api-Key"] = endpoint.secret


def _schema_options(schema: dict[str, Any], has_tools: bool) -> Options:
    """Its schemas allow no key that isn't named, so it would leave a free-form object empty."""
    from anthropic import transform_schema

    try:
        held = transform_schema(schema)
    except (ValueError, AssertionError):
        return {}
    if "'properties': {}" in repr(held):
        return {}
    return {"output_config": {"format": {"type": "json_schema", "schema": held}}}


def _translate(takes_effort: bool, longest: int, options: Options) -> Options:
    if not (effort := options.pop("reasoning_effort", None)):
        return options
    if effort == "none":
        return options | {"thinking": {"type": "disabled"}}
    if takes_effort:
        return options | {"thinking": {"type": "adaptive"}, "reasoning_effort": effort}
    budget = _THINKING_TOKENS[effort]  # an older model takes a budget, which counts against the cap
    cap = min(options.get("max_tokens", longest) + budget, max(longest, 2 * budget))
    return options | {"thinking": {"type": "enabled", "budget_tokens": budget}, "max_tokens": cap}
