"""How a URL is reached, directly or through the proxy, and never at a private address unasked."""

import ipaddress
import re
import socket
import threading
import urllib.request
from collections.abc import Collection
from contextlib import suppress

import httpx2

from agent.core.errors import Unreadable
from agent.core.http import is_this_machine

_NAT64 = ipaddress.ip_network("64:ff9b::/96")
_LOOKUP_SECONDS = 3
# No public name ends in one of these, or in a number, which a proxy may take for an address.
_PRIVATE_ENDING = re.compile(
    r"local|localhost|localdomain|internal|intranet|private|corp|home|lan|svc|arpa|\d+|0x[\da-f]*"
)


def route_to(url: httpx2.URL, private_hosts: Collection[str]) -> tuple[str | None, list[httpx2.URL]]:
    """The proxy, and the URLs to try. With no proxy they hold the checked addresses: a second lookup could differ."""
    if url.scheme not in ("http", "https") or not url.host:
        raise Unreadable("not an http or https address")
    proxy = _proxy_for(url)
    addresses = _addresses_if_known(url) if proxy else _addresses(url)
    is_open = all(map(is_public, addresses)) if addresses else _is_a_public_name(url.host)
    if not (is_open or is_named(url, private_hosts)):
        raise Unreadable(f"at a private address (--fetch-host {url.host} allows it)")
    targets = [url.copy_with(host=address) for address in addresses]
    if proxy and not any(is_this_machine(str(target)) for target in targets):
        return proxy, [url]
    return None, targets


def is_public(address: str) -> bool:
    parsed = ipaddress.ip_address(address)
    if isinstance(parsed, ipaddress.IPv6Address):
        translated = ipaddress.IPv4Address(parsed.packed[-4:]) if parsed in _NAT64 or int(parsed) < 2**32 else None
        if inner := parsed.ipv4_mapped or parsed.sixtofour or translated:
            parsed = inner
        elif parsed.is_site_local:
            return False
    return parsed.is_global and not parsed.is_multicast


def is_named(url: httpx2.URL, hosts: Collection[str]) -> bool:
    """Each is a name or an address, with or without a port."""
    named = [
        httpx2.URL(host if "://" in host else f"//[{host}]" if host.count(":") > 1 and "[" not in host else f"//{host}")
        for host in hosts
    ]
    port = url.port or {"http": 80, "https": 443}.get(url.scheme)
    return any(host.host == url.host and host.port in (None, port) for host in named)


def _is_a_public_name(host: str) -> bool:
    name, _, ending = host.rstrip(".").rpartition(".")
    return bool(name) and ":" not in host and not _PRIVATE_ENDING.fullmatch(ending)


def _proxy_for(url: httpx2.URL) -> str | None:
    proxies = urllib.request.getproxies()
    proxy = proxies.get(url.scheme) or proxies.get("all")
    if not proxy or is_this_machine(str(url)) or any(map(urllib.request.proxy_bypass, [url.host, url.netloc.decode()])):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"


def _addresses(url: httpx2.URL) -> list[str]:
    found = socket.getaddrinfo(url.raw_host, url.port, type=socket.SOCK_STREAM)
    return list(dict.fromkeys(str(each[4][0]) for each in found))


def _addresses_if_known(url: httpx2.URL) -> list[str]:
    """Behind a proxy, this machine's DNS may know no outside name, or never answer."""
    found: list[str] = []

    def look_up() -> None:
        with suppress(OSError):
            found.extend(_addresses(url))

    lookup = threading.Thread(target=look_up, daemon=True)
    lookup.start()
    lookup.join(_LOOKUP_SECONDS)
    return found.copy()
