"""JSON over HTTP, with the user's key, a time limit and retries."""

import json
import os
import re
import time
from http.client import HTTPException
from typing import Any
from urllib import request as http
from urllib.error import HTTPError
from urllib.parse import urlsplit

from simulwait.core.errors import InputError

_LOOPBACK = re.compile(r"localhost|::1|127(\.\d+){3}")
_FIRST_PAUSE, _LONGEST_PAUSE = 0.1, 2.0  # seconds between two tries
_MOST_BYTES = 2**24


class ServerError(InputError):
    """A call has failed, and is not tried again."""

    def __init__(self, message: str, status: int | None = None, pause: float = 0.0) -> None:
        super().__init__(message)
        self.status, self.pause = status, pause

    @property
    def may_pass(self) -> bool:
        """Whether the same call may succeed later."""
        return self.status is None or self.status in (408, 409, 429) or self.status >= 500


class _NoRedirects(http.HTTPRedirectHandler):
    def redirect_request(self, *_: Any) -> None:
        """The key and the user's text go to the address that the user has named, and no other."""


def _key(host: str) -> str:
    """A key for OpenAI is not sent to someone else's machine."""
    is_safe = host == "api.openai.com" or _LOOPBACK.fullmatch(host)
    fallback = os.environ.get("OPENAI_API_KEY") if is_safe else None
    key = (os.environ.get("SIMULWAIT_API_KEY") or fallback or "").strip()
    if not (key.isascii() and key.isprintable()):
        raise InputError("the API key in the environment has a character that no key has")
    return key


class Client:
    """The connection to an OpenAI-compatible server."""

    def __init__(self, url: str) -> None:
        try:
            parts = urlsplit(url)
            host, _ = parts.hostname, parts.port
        except ValueError:
            host = None
        if not host or not url.isascii() or " " in url:
            raise InputError("--model is not a valid URL, such as http://127.0.0.1:8080/v1")
        if parts.username is not None:
            raise InputError("--model: put the key into SIMULWAIT_API_KEY, and not into the URL")
        path = parts.path.rstrip("/").removesuffix("/chat/completions") or "/v1"
        self.address = f"{parts.scheme}://{parts.netloc}{path}"  # safe to show
        self._query, self._key = f"?{parts.query}" if parts.query else "", _key(host)
        proxies = http.ProxyHandler({} if _LOOPBACK.fullmatch(host) else None)
        self._opener = http.build_opener(proxies, _NoRedirects)

    def call(self, path: str, body: Any, seconds: float, retry_for: float) -> Any:
        """Waits for an answer for at most ``seconds`` in all. A failure that may pass is tried
        again, but only in the first ``retry_for`` seconds."""
        start, pause = time.monotonic(), _FIRST_PAUSE
        while True:
            left = seconds - (time.monotonic() - start)
            try:
                # A first try that hangs must leave time for another.
                return self._once(path, body, max(_FIRST_PAUSE, min(left, seconds / 2)))
            except ServerError as error:
                wait = max(pause, error.pause)
                if not error.may_pass or time.monotonic() - start + wait >= retry_for:
                    raise
            time.sleep(wait)
            pause = min(2 * pause, _LONGEST_PAUSE)

    def _once(self, path: str, body: Any, timeout: float) -> Any:
        headers = {"Content-Type": "application/json", "User-Agent": "simulwait"}
        headers |= {"Authorization": f"Bearer {self._key}"} if self._key else {}
        data = None if body is None else json.dumps(body).encode()
        request = http.Request(f"{self.address}/{path}{self._query}", data, headers)
        try:
            try:
                with self._opener.open(request, timeout=timeout) as response:
                    return json.loads(response.read(_MOST_BYTES))
            except HTTPError as error:
                with error:
                    raise self._refusal(error) from None
        except (OSError, HTTPException) as error:
            raise ServerError(f"{self.address}: {getattr(error, 'reason', error)}") from None
        except (json.JSONDecodeError, UnicodeDecodeError):
            raise ServerError(f"{self.address}: its answer is not JSON") from None

    def _refusal(self, error: HTTPError) -> ServerError:
        """Some servers repeat the key, or a part of it, when they refuse it."""
        pause, text = error.headers.get("Retry-After", ""), "check the key in SIMULWAIT_API_KEY"
        if error.code not in (401, 403):
            text = " ".join(error.read(_MOST_BYTES).decode(errors="replace").split())
        for secret in filter(None, [self._key, self._query[1:]]):
            text = text.replace(secret, "…")
        message = f"{self.address}: answers {error.code}: {text[:300]}"
        return ServerError(message, error.code, float(pause) if pause.isdecimal() else 0.0)
