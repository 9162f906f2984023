"""Getting a URL, within limits of size, time and redirects, and never from a private address unasked."""

import ipaddress
import socket
import time
import urllib.request
from collections.abc import Collection
from dataclasses import dataclass
from importlib.metadata import version

import httpx2

from agent.core.errors import Unreadable
from agent.core.http import is_this_machine

LARGEST_BYTES = 20 * 2**20
_MOST_REDIRECTS = 5
_NAT64 = ipaddress.ip_network("64:ff9b::/96")


@dataclass(frozen=True)
class Download:
    url: str  # after redirects
    data: bytes
    media_type: str
    charset: str | None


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


def download(address: str, private_hosts: Collection[str], seconds: float) -> Download:
    deadline = time.monotonic() + seconds
    try:
        url = httpx2.URL(address)
        for _ in range(_MOST_REDIRECTS + 1):
            if isinstance(got := _get(url, _addresses(url, private_hosts), deadline), Download):
                return got
            url = url.join(got)
    except httpx2.TimeoutException:
        raise Unreadable(f"too slow: it took over {seconds:g} s") from None
    except (httpx2.HTTPError, httpx2.InvalidURL, OSError, UnicodeError) as error:
        raise Unreadable(f"out of reach ({error or type(error).__name__})") from None
    raise Unreadable(f"behind more than {_MOST_REDIRECTS} redirects")


def _addresses(url: httpx2.URL, private_hosts: Collection[str]) -> list[str]:
    if url.scheme not in ("http", "https") or not url.host:
        raise Unreadable("not an http or https address")
    found = socket.getaddrinfo(url.raw_host, url.port, type=socket.SOCK_STREAM)
    addresses = list(dict.fromkeys(str(each[4][0]) for each in found))
    if not (all(map(is_public, addresses)) or is_named(url, private_hosts)):
        raise Unreadable(f"at a private address (--fetch-host {url.host} allows it)")
    return addresses


def _get(url: httpx2.URL, addresses: list[str], deadline: float) -> Download | str:
    """Or where it redirects to. The address that was checked is the one used: a second lookup could differ."""
    proxies = urllib.request.getproxies()
    is_direct = is_this_machine(str(url)) or urllib.request.proxy_bypass(url.host)
    proxy = None if is_direct else proxies.get(url.scheme) or proxies.get("all")
    *others, last = [url] if proxy else [url.copy_with(host=address) for address in addresses]
    with httpx2.Client(transport=httpx2.HTTPTransport(proxy=proxy)) as client:
        for target in others:
            try:
                return _read(client, url, target, deadline)
            except httpx2.ConnectError:
                continue
        return _read(client, url, last, deadline)


def _read(client: httpx2.Client, url: httpx2.URL, target: httpx2.URL, deadline: float) -> Download | str:
    headers = {
        "Host": url.netloc.decode(),
        "User-Agent": f"Mozilla/5.0 (compatible; mrkl-agent/{version('mrkl-agent')})",
    }
    seconds, secured_as = max(deadline - time.monotonic(), 0.01), {"sni_hostname": url.raw_host.decode()}
    with client.stream("GET", target, headers=headers, timeout=seconds, extensions=secured_as) as response:
        if response.has_redirect_location:
            return response.headers["location"]
        if not response.is_success:
            raise Unreadable(f"not served (HTTP {response.status_code})")
        data = bytearray()
        for piece in response.iter_bytes():
            data += piece
            if len(data) > LARGEST_BYTES:
                raise Unreadable(f"over {LARGEST_BYTES // 2**20} MB")
            if time.monotonic() > deadline:
                raise httpx2.ReadTimeout("")
        media_type = response.headers.get("content-type", "").partition(";")[0].strip().lower()
        return Download(str(url), bytes(data), media_type, response.charset_encoding)
