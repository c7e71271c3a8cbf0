"""An OpenAI-compatible server on the loopback interface. It translates into capital letters."""

import json
import threading
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class ChatServer:
    """It continues an answer as ``kind`` does: "llama", "vllm", "plain" (not at all), or "strict",
    which also refuses options that it does not know. ``fault(body)`` may replace a reply by a
    status, by a text, by a status with its content, or by an iterator of raw bytes."""

    def __init__(self, kind="llama", models=("tiny",)):
        self.kind, self.models, self.port = kind, models, 0
        self.bodies, self.keys = [], []
        self.fault = lambda body: None
        self.released = threading.Event()  # for faults that hang
        self.start()

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}/v1"

    def reply(self, body):
        if isinstance(fault := self.fault(body), int):
            return fault, {"error": f"no, {self.keys[-1]}"}
        if isinstance(fault, tuple):
            return fault
        if isinstance(fault, Iterator):
            return None, fault
        continues = body.get("continue_final_message")
        if self.kind == "strict" and body.keys() - {
            "model",
            "messages",
            "max_tokens",
            "temperature",
        }:
            return 400, {"error": f"Unrecognized request argument: {', '.join(body)}"}
        if self.kind == "vllm" and continues and body.get("add_generation_prompt"):
            return 400, {"error": "Cannot set both `continue_final_message` and …"}
        question, *rest = (message["content"] for message in body["messages"])
        words = question.splitlines()[-1].upper().split()
        start = (
            rest[0]
            if rest and (self.kind == "llama" or (self.kind == "vllm" and continues))
            else ""
        )
        new = [f" {word}" for word in words[len(start.split()) :]]
        text = start * (self.kind == "llama") + "".join(new) if fault is None else fault
        choice = {"message": {"content": text}, "finish_reason": "stop"}
        if body.get("logprobs"):
            scored = [{"token": word, "logprob": -3 * ("DOUBT" in word)} for word in new or [" "]]
            choice["logprobs"] = {"content": scored}
        return 200, {"choices": [choice]}

    def start(self):
        mock = self

        class Handler(BaseHTTPRequestHandler):
            def send(self, status, content):
                if status is None:
                    return self.wfile.writelines(content)
                self.send_response(status)
                self.send_header("Location", f"{mock.url}/elsewhere")
                self.end_headers()
                self.wfile.write(json.dumps(content).encode())

            def do_GET(self):
                assert self.path.startswith("/v1/models")
                self.send(200, {"data": [{"id": name} for name in mock.models]})

            def do_POST(self):
                mock.keys.append(self.headers["Authorization"])
                mock.bodies.append(
                    body := json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                )
                self.send(*mock.reply(body))

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", self.port), Handler)
        self._server.handle_error = lambda *_: None  # A client that has timed out is gone.
        self.port = self._server.server_port
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()

    def stop(self):
        self.released.set()
        self._server.shutdown()
        self._server.server_close()
