"""Reaching an MCP server at a URL, and signing in to it."""

import json
import sys
from functools import partial
from pathlib import Path
from typing import Any

import httpx2
from fastmcp.client.transports import SSETransport, StreamableHttpTransport
from mcp.client import oauth

from agent.config.paths import private_folder
from agent.config.secrets import keep_secret
from agent.core.errors import AgentError
from agent.core.http import is_this_machine

_CALLS_SET_THEIR_OWN_LIMIT = httpx2.Timeout(30, read=None)


class NotSignedIn(AgentError):
    """The message follows the server's name."""


def http_transport(url: str, headers: dict[str, str], is_sse: bool, home: Path) -> Any:
    kind = SSETransport if is_sse else StreamableHttpTransport
    if "authorization" in map(str.lower, headers) or httpx2.URL(url).userinfo:
        hooks = {"response": [_mark_an_expired_session, _refuse_a_wrong_key]}
        return kind(url, headers, httpx_client_factory=partial(_client, url, event_hooks=hooks))
    app = oauth.OAuthApp("mrkl-agent", store=_Tokens(home / "tokens"), http_client_factory=partial(_client, url))
    client = partial(_client, url, event_hooks={"response": [_mark_an_expired_session]})
    return kind(url, headers, app.auth(url, user_id="owner"), httpx_client_factory=client)


async def sign_in(refusal: oauth.AuthorizationRequiredError) -> None:
    if not (refusal.auth and _has_a_terminal()):
        raise NotSignedIn("it asks you to sign in, which needs a terminal. Use it once from one.")
    try:
        await oauth.authorize_in_browser(refusal.auth, refusal.challenge)
    except oauth.OAuthError as error:
        raise NotSignedIn(f'signing in failed ({error}). Try again, or put a key in its "headers".') from error


def _has_a_terminal() -> bool:
    return bool(sys.stdin and sys.stdin.isatty())


def _client(url: str, **options: Any) -> httpx2.AsyncClient:
    """The proxy is bypassed by host, since a server on this machine may have people sign in elsewhere."""
    hosts = ["localhost", "*.localhost", "127.0.0.1", "[::1]"]
    if is_this_machine(url):
        hosts.append(httpx2.URL(url).netloc.decode())
    options.setdefault("timeout", _CALLS_SET_THEIR_OWN_LIMIT)
    return httpx2.AsyncClient(mounts={f"all://{host}": None for host in hosts}, **options)


async def _mark_an_expired_session(response: httpx2.Response) -> None:
    """The specification has 404 for it, and many servers send 400."""
    is_suspect = response.status_code == 400 and "Mcp-Session-Id" in response.request.headers
    if is_suspect and b"session" in (await response.aread()).lower():
        response.status_code = 404


async def _refuse_a_wrong_key(response: httpx2.Response) -> None:
    """The library would say only that there was an error."""
    if response.status_code == 401:
        raise oauth.OAuthError("it refused the key in its entry, with HTTP 401")


class _Tokens(oauth.FileOAuthStore):
    """Whatever secret passes through is hidden from then on."""

    def __init__(self, folder: Path) -> None:
        super().__init__(folder, encryption_key=None)
        self._folder = folder

    async def get(self, key: oauth.StoreKey) -> str | None:
        if not self._folder.is_dir():  # most servers ask for no token, and nothing is written for those
            return None
        value = await super().get(key)
        _hide_secrets_in(value)
        return value

    async def compare_and_set(
        self, key: oauth.StoreKey, expected: str | None, value: str | None, ttl: int | None
    ) -> bool:
        _hide_secrets_in(value)
        private_folder(self._folder)
        return await super().compare_and_set(key, expected, value, ttl)


def _hide_secrets_in(stored: str | None) -> None:
    def hide(fields: dict[str, Any]) -> None:
        for name in ("access_token", "refresh_token", "client_secret"):
            keep_secret(fields.get(name))

    if stored:
        json.loads(stored, object_hook=hide)
