"""Who may use the page, and what a browser may do with its replies."""

import hashlib
import secrets

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from agent.server.gate import Access
from agent.server.page.rendering import url, words_for

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src 'self'; "
        "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",  # a page on another port is sent our cookie too
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "X-DNS-Prefetch-Control": "off",
}


class Guard:
    def __init__(self, app: ASGIApp, access: Access, token: str) -> None:
        self._app, self._access, self._digest = app, access, _digest_of(token)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                for name, value in _HEADERS.items():
                    MutableHeaders(scope=message).setdefault(name, value)
            await send(message)

        await (self._in_its_place(Request(scope)) or self._app)(scope, receive, send_with_headers)

    def _in_its_place(self, request: Request) -> Response | None:
        """None, if the request may go through."""
        refused, query = words_for(request.headers)["refused"], request.query_params
        if not self._access.allows_host(request.headers):
            return PlainTextResponse(refused["host"], 403)
        if not _is_from_the_page(request):
            return PlainTextResponse(refused["origin"], 403)
        cookie = f"agent-{request.scope['server'][1]}"  # the ports of a host share their cookies
        if request.method == "GET" and self._is_ours(_digest_of(query.get("token", ""))):
            entering = RedirectResponse(url("/", c=query.get("c")), 303)
            entering.set_cookie(cookie, self._digest, httponly=True, samesite="lax")
            return entering
        if not self._is_ours(request.cookies.get(cookie, "")):
            return PlainTextResponse(refused["token"], 401)
        return None

    def _is_ours(self, digest: str) -> bool:
        return secrets.compare_digest(digest.encode(), self._digest.encode())


def _digest_of(token: str) -> str:
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()


def _is_from_the_page(request: Request) -> bool:
    """A browser names the origin of every POST."""
    if origin := request.headers.get("origin"):
        return origin.partition("://")[2].lower() == request.headers["host"].lower()
    return request.method in ("GET", "HEAD")
