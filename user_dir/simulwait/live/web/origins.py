"""Tells a server's own pages from a foreign site's, which must not reach it through a browser.

A foreign page either names its site in the ``Origin`` header, or has pointed its site's name at
this machine, and then that name is in the ``Host`` header.
"""

import ipaddress
import socket
from collections.abc import Iterable
from contextlib import suppress
from urllib.parse import SplitResult, urlsplit

from websockets.http11 import Request

from simulwait.core.errors import InputError
from simulwait.live.web.site import Address

_LOOPBACK = "localhost", "127.0.0.1", "::1"


def _is_ip_address(host: str) -> bool:
    with suppress(ValueError):
        return bool(ipaddress.ip_address(host).version)
    return False


def _public_url(url: str) -> SplitResult:
    try:
        return urlsplit(url.lower())
    except ValueError:
        raise InputError(f"{url} is not an address such as https://talk.example") from None


def _site(url: SplitResult) -> str:
    """The host with its port. A page that has none, as a file does, has the origin ``null``."""
    return url.netloc or url.path


def _place(url: SplitResult) -> tuple[str | None, int | None]:
    """The host and the port, with one name for all the names of loopback."""
    return "localhost" if url.hostname in _LOOPBACK else url.hostname, url.port


class OriginCheck:
    """The check of one server. Its ``public_urls`` are the other addresses of its pages."""

    def __init__(self, address: Address, public_urls: Iterable[str]) -> None:
        self._scheme = "https" if address.tls else "http"
        self._public = list(map(_public_url, public_urls))
        machine = socket.gethostname().lower()
        self._names = {"localhost", address.host.lower(), machine, f"{machine}.local"}
        self._names |= {url.hostname for url in self._public if url.hostname}

    def asked_address(self, request: Request) -> SplitResult | None:
        """The address that the request was sent to, or None if a foreign page may have sent it."""
        with suppress(ValueError):
            (host,) = request.headers.get_all("Host") or ["localhost"]
            asked = urlsplit(f"{self._scheme}://{host.lower()}")
            is_ours = asked.hostname in self._names or _is_ip_address(asked.hostname or "")
            if origins := request.headers.get_all("Origin"):
                pages = (urlsplit(origin.lower()) for origin in origins)
                is_allowed = all(self._is_our_page(page, asked, is_ours) for page in pages)
            else:  # A browser names the origin of every WebSocket, so one without is a program's.
                is_allowed = is_ours or "Upgrade" in request.headers
            return asked if is_allowed else None
        return None

    def _is_our_page(self, page: SplitResult, asked: SplitResult, is_ours: bool) -> bool:
        """A public address that has HTTPS is not trusted without it."""
        if schemes := [url.scheme for url in self._public if _site(url) == _site(page)]:
            return page.scheme in ("https", *schemes)
        return is_ours and _place(page) == _place(asked)
