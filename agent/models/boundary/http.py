"""HTTP clients for a model's server."""

import ipaddress
import json
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

import httpx2

_ANY_NUMBER = httpx2.Limits(max_connections=None, max_keepalive_connections=100)
_LOOKUP_SECONDS = 3
_ERROR_KEYS = {"error", "errors", "detail", "message", "msg", "base_resp"}


def is_this_machine(url: str) -> bool:
    host = (urlsplit(url).hostname or "").rstrip(".")
    with suppress(ValueError):
        address = ipaddress.ip_address(host)
        return address.is_loopback or address.is_unspecified
    return host == "localhost" or host.endswith(".localhost")


def http_client(url: str, timeout: float, proxy: str | None = None) -> httpx2.Client:
    """A proxy can't reach this machine. Given a transport, a client uses none."""
    route: dict[str, Any] = {"limits": _ANY_NUMBER, "proxy": proxy}
    if is_this_machine(url):
        route = {"transport": httpx2.HTTPTransport(limits=_ANY_NUMBER)}
    return httpx2.Client(timeout=timeout, follow_redirects=True, event_hooks={"response": [_unmask_error]}, **route)


def unused_async_client() -> httpx2.AsyncClient:
    """LangChain would build one from the proxy variables, and fail on a kind of proxy that it doesn't know."""
    return httpx2.AsyncClient(transport=httpx2.AsyncBaseTransport())


def look_up(client: httpx2.Client, url: str, headers: dict[str, str], **options: Any) -> dict[str, Any]:
    """What a server says of its models. Empty if it doesn't say: the first real call will report why."""
    with suppress(Exception):  # a test's recorded HTTP refuses it with an error of its own
        method = "POST" if "json" in options else "GET"
        body = (
            client.request(method, url, headers=headers, timeout=_LOOKUP_SECONDS, **options).raise_for_status().json()
        )
        return body if isinstance(body, dict) else {"data": body}
    return {}


def _unmask_error(response: httpx2.Response) -> None:
    """Some gateways send an error with the status 200."""
    kind = response.headers.get("content-type", "").partition(";")[0]
    if not (response.is_success and kind == "application/json"):
        return
    with suppress(ValueError, AttributeError):
        body = json.loads(response.read())
        is_reply = any(body.get(key) for key in ("choices", "content", "data", "output")) or "done" in body
        if not is_reply and any(map(body.get, _ERROR_KEYS)):
            code = (body["error"] if isinstance(body.get("error"), dict) else body).get("code")
            response.status_code = code if code in range(400, 600) else 400
