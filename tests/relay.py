"""A network between a page and its server, which fails when a test says so."""

import socket
import time
from contextlib import contextmanager, suppress
from threading import Thread


class Relay:
    """A listener's own way to the room, which a test can cut, or make silent."""

    def __init__(self, port):
        self._port, self._open, self.is_cut = port, [], False
        self.is_silent = False
        self._server = socket.create_server(("127.0.0.1", 0))
        self.url = f"http://127.0.0.1:{self._server.getsockname()[1]}"
        Thread(target=self._accept, daemon=True).start()

    def _accept(self):
        while True:
            client, _ = self._server.accept()
            room = socket.socket()
            if self.is_cut or room.connect_ex(("127.0.0.1", self._port)):
                client.close()
                room.close()
                continue
            self._open += client, room
            for pair in (client, room), (room, client):
                Thread(target=self._copy, args=pair, daemon=True).start()

    def _copy(self, source, sink):
        with suppress(OSError):
            while data := source.recv(65536):
                while self.is_silent:
                    time.sleep(0.05)
                sink.sendall(data)
        with suppress(OSError):
            sink.shutdown(socket.SHUT_RDWR)

    @contextmanager
    def cut(self):
        self.is_cut = True
        for each in self._open:
            with suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)
        yield
        self.is_cut = False
