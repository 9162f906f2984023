"""Who may call: the Host header, the origin and the token."""

import secrets
import socket
from collections.abc import Sequence
from ipaddress import IPv4Address, IPv6Address, ip_address
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.responses import Response
from starlette.types import ASGIApp, Receive, Scope, Send

from agent.core.errors import UsageError
from agent.server.wire import error_response

HEALTH = "/health"  # open to any probe, since it tells nothing


class Access:
    def __init__(
        self, host: str, token: str | None = None, hosts: Sequence[str] = (), origins: Sequence[str] = ()
    ) -> None:
        self._private, self._token, self.has_token = _is_loopback(host), token, bool(token)
        if not (self._private or token):
            raise UsageError(f"Other machines could call {host!r}, so it needs --token or AGENT_SERVE_TOKEN.")
        own_names = [] if self._private else [host, socket.gethostname()]
        self._hosts = {_host_name(name) for name in (*own_names, *hosts)} - {""}
        self.origins = [origin.rstrip("/").lower() for origin in origins]
        if not all("://" in origin for origin in self.origins):
            raise UsageError("--allow-origin takes a whole origin, such as http://localhost:3000.")

    def allows_host(self, headers: Headers) -> bool:
        """A web page can point a name of its own at this machine. It can't do so with a bare address."""
        name = _host_name(headers.get("host", ""))
        return _is_loopback(name) or name in self._hosts or bool(_address(name) and not self._private)

    def refusal(self, method: str, headers: Headers) -> Response | None:
        if not self.allows_host(headers):
            return error_response(403, "This Host header isn't allowed. --allow-host adds one.", "invalid_host")
        # A browser sends some requests without asking first, so leaving CORS headers out isn't enough.
        if "origin" in headers and headers["origin"].lower() not in self.origins:
            return error_response(403, "This origin isn't allowed. --allow-origin adds one.", "invalid_origin")
        if self._token and method != "OPTIONS":
            scheme, _, given = headers.get("authorization", "").partition(" ")
            if scheme.lower() != "bearer" or not secrets.compare_digest(given.encode(), self._token.encode()):
                return error_response(401, "Send the server's token as the API key.", "invalid_api_key")
        return None


class Gate:
    def __init__(self, app: ASGIApp, access: Access) -> None:
        self._app, self._access = app, access

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = None
        if scope["type"] == "http" and scope["path"] != HEALTH:
            refusal = self._access.refusal(scope["method"], Headers(scope=scope))
        await (refusal or self._app)(scope, receive, send)


def _host_name(header: str) -> str:
    try:
        return urlsplit(f"//{header}").hostname or ""
    except ValueError:
        return ""


def _address(name: str) -> IPv4Address | IPv6Address | None:
    try:
        return ip_address(name)
    except ValueError:
        return None


def _is_loopback(name: str) -> bool:
    address = _address(name)
    return address.is_loopback if address else name.lower() == "localhost"
