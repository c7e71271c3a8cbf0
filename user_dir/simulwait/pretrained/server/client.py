"""JSON over HTTP, with the user's key, a time limit and retries."""

import json
import os
import re
import time
from concurrent import futures
from http.client import HTTPException
from threading import Thread
from typing import Any
from urllib import request as http
from urllib.error import HTTPError
from urllib.parse import urlsplit

from simulwait.core.errors import InputError

_LOOPBACK = re.compile(r"localhost|::1|127(\.\d+){3}")
_FIRST_PAUSE, _LONGEST_PAUSE = 0.1, 2.0  # seconds between two tries
_MOST_BYTES = 2**24
# A terminal's escape sequences, control characters other than white space, and lone surrogates.
_NOT_TEXT = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]|[\x00-\x08\x0e-\x1f\x7f-\x9f\ud800-\udfff]")


def printable(text: str) -> str:
    """A server's text without what cannot be saved, or would control a terminal."""
    return _NOT_TEXT.sub("", text)


class ServerError(InputError):
    """A call has failed, and is not tried again."""

    def __init__(self, message: str, status: int | None = None, pause: float = 0.0) -> None:
        super().__init__(message)
        self.status, self.pause = status, pause

    @property
    def may_pass(self) -> bool:
        """Whether the same call may succeed later. An account without credit also gets 429."""
        if "insufficient_quota" in str(self):
            return False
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
        # Such a server is taken to charge for each call.
        self.is_hosted = parts.scheme == "https" and not _LOOPBACK.fullmatch(host)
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
        """A socket's time limit starts again with each byte, so a thread makes the call."""
        headers = {"Content-Type": "application/json", "User-Agent": "simulwait"}
        headers |= {"Authorization": f"Bearer {self._key}"} if self._key else {}
        data = None if body is None else json.dumps(body).encode()
        request = http.Request(f"{self.address}/{path}{self._query}", data, headers)
        reply: futures.Future[Any] = futures.Future()

        def fetch() -> None:
            try:
                reply.set_result(self._fetch(request, timeout))
            except Exception as error:
                reply.set_exception(error)

        Thread(target=fetch, daemon=True).start()
        try:
            return reply.result(timeout)
        except futures.TimeoutError:
            raise ServerError(f"{self.address}: timed out") from None
        except (OSError, HTTPException) as error:
            cause = printable(str(getattr(error, "reason", error)))
            raise ServerError(f"{self.address}: {cause[:300]}") from None

    def _fetch(self, request: http.Request, timeout: float) -> Any:
        deadline, content = time.monotonic() + timeout, bytearray()
        try:
            response = self._opener.open(request, timeout=timeout)
        except HTTPError as error:
            response = error
        with response:
            while len(content) < _MOST_BYTES and (part := response.read1(2**16)):
                content += part
                if time.monotonic() > deadline:
                    raise TimeoutError("timed out")
        text, pause = content.decode(errors="replace"), response.headers.get("Retry-After", "")
        if isinstance(response, HTTPError):
            raise self._refusal(response.code, text, float(pause) if pause.isdecimal() else 0.0)
        try:
            reply = json.loads(text.removeprefix("\ufeff"))
        except (ValueError, RecursionError):
            raise ServerError(f"{self.address}: its answer is not JSON") from None
        match reply:  # A gateway that has sent the status 200 reports a later failure in the body.
            case {"error": error} | {"choices": [{"error": error}, *_]} if error:
                code = error.get("code") if isinstance(error, dict) else None
                status = code if isinstance(code, int) and 400 <= code < 600 else 500
                raise self._refusal(status, text)
        return reply

    def _refusal(self, status: int, text: str, pause: float = 0.0) -> ServerError:
        """Some servers repeat the key, or its two ends, when they refuse it."""
        if status == 401:
            text = "check the key in SIMULWAIT_API_KEY"
        secrets = list(filter(None, [self._key[:6], self._key[-4:], self._query[1:]]))
        words = printable(text[:3000]).split()
        text = " ".join("…" if any(part in word for part in secrets) else word for word in words)
        return ServerError(f"{self.address}: answers {status}: {text[:300]}", status, pause)
