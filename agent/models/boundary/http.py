"""HTTP clients for a model's server."""

import json
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any
from urllib.parse import parse_qsl, urlsplit

import httpx2

from agent.core.http import client_for

_LOOKUP_SECONDS = 3
_KEY_HEADERS = ("Authorization", "X-Api-Key", "Api-Key", "X-Goog-Api-Key")
_ERROR_KEYS = {"error", "errors", "detail", "message", "msg", "base_resp"}


def http_client(url: str, timeout: float, proxy: str | None = None) -> httpx2.Client:
    hooks = {"request": request_hooks(url), "response": [_unmask_error]}
    return client_for(url, proxy, timeout=timeout, follow_redirects=True, event_hooks=hooks)


def request_hooks(url: str) -> list[Callable[[Any], None]]:
    return [partial(_add_query, url), partial(_keep_key_from_other_servers, url)]


def _add_query(url: str, request: Any) -> None:
    """Client libraries would put a route after a base URL's query, so they are given the URL without it."""
    query = dict(parse_qsl(urlsplit(url).query, keep_blank_values=True))
    if query and request.url.host == urlsplit(url).hostname:
        request.url = request.url.copy_merge_params(query)


def _keep_key_from_other_servers(url: str, request: Any) -> None:
    """On a redirect, the client itself drops only `Authorization`."""
    if request.url.netloc != httpx2.URL(url).netloc:
        for name in _KEY_HEADERS:
            request.headers.pop(name, None)


def look_up(client: httpx2.Client, url: str, headers: dict[str, str], **options: Any) -> dict[str, Any]:
    """What a server says of its models. Empty if it doesn't say: the first real call will report why."""
    with suppress(Exception):  # a test's recorded HTTP refuses it with an error of its own
        method = "POST" if "json" in options else "GET"
        response = client.request(method, url, headers=headers, timeout=_LOOKUP_SECONDS, **options)
        body = response.raise_for_status().json()
        return body if isinstance(body, dict) else {"data": body}
    return {}


def _unmask_error(response: httpx2.Response) -> None:
    """Some gateways send an error with the status 200."""
    kind = response.headers.get("content-type", "").partition(";")[0]
    if not (response.is_success and kind == "application/json"):
        return
    with suppress(ValueError, AttributeError, IndexError):
        body = json.loads(response.read())
        body = body[0] if isinstance(body, list) else body
        is_reply = any(body.get(key) for key in ("choices", "content", "data", "output")) or "done" in body
        if not is_reply and any(map(body.get, _ERROR_KEYS)):
            code = str((body["error"] if isinstance(body.get("error"), dict) else body).get("code"))
            stated = int(code) if code.isdecimal() and 400 <= int(code) < 600 else None
            response.status_code = stated or (429 if "rate_limit" in code else 400)
