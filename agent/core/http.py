"""HTTP clients that use the proxy variables, except for this machine, which a proxy can't reach."""

import ipaddress
import socket
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

import httpx2

_ANY_NUMBER = httpx2.Limits(max_connections=None, max_keepalive_connections=100)


def is_this_machine(url: str) -> bool:
    host = (urlsplit(url).hostname or "").rstrip(".")
    with suppress(OSError, ValueError):
        host = socket.inet_ntoa(socket.inet_aton(host))  # 127.1 is 127.0.0.1
    with suppress(ValueError):
        address = ipaddress.ip_address(host)
        address = getattr(address, "ipv4_mapped", None) or address
        return address.is_loopback or address.is_unspecified
    return host == "localhost" or host.endswith(".localhost")


def client_for(url: str, proxy: str | None = None, **options: Any) -> httpx2.Client:
    if is_this_machine(url):  # given a transport, a client reads no proxy variable
        return httpx2.Client(transport=httpx2.HTTPTransport(limits=_ANY_NUMBER), **options)
    return httpx2.Client(limits=_ANY_NUMBER, proxy=proxy, **options)
