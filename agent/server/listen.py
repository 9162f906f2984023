"""The socket, and uvicorn on it."""

import socket

import uvicorn
from starlette.types import ASGIApp

from agent.core.errors import UsageError


def listen(host: str, port: int) -> socket.socket:
    """Bound before a model loads, so that a port in use is reported at once."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=1024)
    except OSError as error:
        cause = str(error.strerror).partition(" (while")[0]
        raise UsageError(f"Can't listen on {host}, port {port}: {cause}. Change --port or --host.") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def url_of(listener: socket.socket, path: str = "/v1") -> str:
    host, port = listener.getsockname()[:2]
    return f"http://{f'[{host}]' if ':' in host else host}:{port}{path}"


def run_forever(app: ASGIApp, listener: socket.socket) -> None:
    config = uvicorn.Config(app, log_level="critical", lifespan="off", ws="none", timeout_graceful_shutdown=2)
    uvicorn.Server(config).run([listener])
