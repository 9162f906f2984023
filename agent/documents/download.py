"""Getting a URL, within limits of size, time and redirects."""

import time
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from http.cookiejar import CookieJar, DefaultCookiePolicy
from importlib.metadata import version

import httpx2

from agent.core.errors import Unreadable
from agent.documents.route import route_to

LARGEST_BYTES = 20 * 2**20
_MOST_REDIRECTS = 5
# A cookie that names no domain goes back to its own host alone, and none may name a domain such as co.uk.
_OWN_SITE = DefaultCookiePolicy(strict_domain=True, strict_ns_domain=DefaultCookiePolicy.DomainStrictNonDomain)


@dataclass(frozen=True)
class Download:
    url: str  # after redirects
    data: bytes
    media_type: str
    charset: str | None


def download(address: str, private_hosts: Collection[str], seconds: float) -> Download:
    deadline, cookies = time.monotonic() + seconds, httpx2.Cookies(CookieJar(_OWN_SITE))
    try:
        url = httpx2.URL(address)
        for _ in range(_MOST_REDIRECTS + 1):
            if isinstance(got := _get(url, private_hosts, cookies, deadline), Download):
                return got
            url = url.join(got)
    except httpx2.TimeoutException:
        raise Unreadable(f"too slow: it took over {seconds:g} s") from None
    except (httpx2.HTTPError, httpx2.InvalidURL, OSError, UnicodeError) as error:
        raise Unreadable(f"out of reach ({error or type(error).__name__})") from None
    raise Unreadable(f"behind more than {_MOST_REDIRECTS} redirects")


def _get(url: httpx2.URL, private_hosts: Collection[str], cookies: httpx2.Cookies, deadline: float) -> Download | str:
    """Or where it redirects to."""
    proxy, (*others, last) = route_to(url, private_hosts)
    none_of_its_own = CookieJar(DefaultCookiePolicy(allowed_domains=[]))
    with httpx2.Client(transport=httpx2.HTTPTransport(proxy=proxy), cookies=none_of_its_own) as client:
        for target in others:
            with suppress(httpx2.ConnectError):
                return _read(client, url, target, cookies, deadline)
        return _read(client, url, last, cookies, deadline)


def _read(
    client: httpx2.Client, url: httpx2.URL, target: httpx2.URL, cookies: httpx2.Cookies, deadline: float
) -> Download | str:
    # Headers and cookies go by the site's name. The target may be an address, which many sites share.
    agent = f"Mozilla/5.0 (compatible; mrkl-agent/{version('mrkl-agent')})"
    by_name = httpx2.Request("GET", url, headers={"User-Agent": agent})
    by_name.headers.encoding = "utf-8"  # a cookie may be in any language
    cookies.set_cookie_header(by_name)
    secured_as = {} if target == url else {"sni_hostname": url.raw_host.decode()}
    seconds = max(deadline - time.monotonic(), 0.01)
    with client.stream("GET", target, headers=by_name.headers, timeout=seconds, extensions=secured_as) as response:
        cookies.extract_cookies(httpx2.Response(200, headers=response.headers, request=by_name))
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
