"""A small Hugging Face hub on the loopback interface, with a cache of its own."""

import hashlib
import json
import re
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib import import_module
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
from huggingface_hub import constants

_DATE = "2024-01-01T00:00:00.000Z"


def files_of(folder):
    return {file.name: file.read_bytes() for file in Path(folder).iterdir()}


def _commit(files):
    return hashlib.sha1(repr(sorted(files.items())).encode()).hexdigest()


class Hub:
    """``models[name][branch]`` is a dictionary of files."""

    def __init__(self):
        self.models, self.is_down, self.requests = {}, False, []

    def add(self, name, files, converted=False):
        """With ``converted``, the safetensors are only in a pull request, as OPUS-MT's are."""
        self.models[name] = {"main": dict(files)}
        if converted:
            self.models[name]["refs/pr/1"] = dict(files)
            del self.models[name]["main"]["model.safetensors"]
            self.models[name]["main"]["pytorch_model.bin"] = b"a pickle"

    def answer(self, path):
        """The status, the headers and the body."""
        api, name, kind, rest = re.match(
            "(/api/models)?/([^/]+/[^/]+)/?([^/]*)/?(.*)", path
        ).groups()
        if not (branches := self.models.get(name)):
            return 401, {"X-Error-Code": "RepoNotFound"}, b""
        revision, _, file = map(unquote, rest.partition("/"))
        by_commit = {_commit(files): files for files in branches.values()}
        files = by_commit.get(revision) or branches[revision or "main"]
        headers = {"X-Repo-Commit": _commit(files)}
        if api and kind != "tree":
            return 200, {}, json.dumps(self._about(name, kind, files)).encode()
        if file not in files:
            return 404, headers | {"X-Error-Code": "EntryNotFound"}, b""
        return 200, headers | {"ETag": hashlib.sha1(files[file]).hexdigest()}, files[file]

    def _about(self, name, kind, files):
        if kind == "commits":
            commits = dict.fromkeys(map(_commit, (files, self.models[name]["main"])))
            return [
                {"id": c, "authors": [], "date": _DATE, "title": "", "message": ""} for c in commits
            ]
        if kind == "discussions":
            pull = {
                "title": "Adding `safetensors` variant of this model",
                "num": 1,
                "status": "open",
            }
            pull |= {"author": {"name": "SFconvertbot"}, "isPullRequest": True, "createdAt": _DATE}
            pull["repo"] = {"name": name, "type": "model"}
            return {"count": 1, "start": 0, "discussions": [pull]}
        return {"id": name, "sha": _commit(files), "private": False}


@contextmanager
def mock_hub(cache):
    hub = Hub()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            hub.requests.append(self.path)
            if hub.is_down:  # The connection is closed without an answer.
                return
            status, headers, body = hub.answer(urlsplit(self.path).path)
            self.send_response(status)
            for header in (headers | {"Content-Length": len(body)}).items():
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(body * (self.command == "GET"))

        do_HEAD = do_GET

        def log_message(self, *_):
            pass

    with (
        ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server,
        pytest.MonkeyPatch.context() as p,
    ):
        address = f"http://127.0.0.1:{server.server_port}"
        template = address + "/{repo_id}/resolve/{revision}/{filename}"
        p.setattr(constants, "ENDPOINT", address)
        p.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        p.setattr(constants, "HF_HUB_CACHE", str(cache))
        p.setattr(constants, "HF_HUB_OFFLINE", False)
        p.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
        p.setattr(constants, "HF_HUB_DISABLE_TELEMETRY", True)
        # These keep the address that they were imported with.
        p.setattr("huggingface_hub.hf_api.api.endpoint", address)
        p.setattr(import_module("transformers.utils.hub"), "_hf_api", None)
        # This would ask a service elsewhere for a conversion.
        p.setattr(import_module("transformers.safetensors_conversion"), "spawn_conversion", None)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield hub
        finally:
            server.shutdown()
