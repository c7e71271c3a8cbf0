"""Decodes all clients' sentences together, a step at a time, so that none holds up another."""

import asyncio

from simulwait.decoding.stream import PieceStream, advance


class Rounds:
    def __init__(self) -> None:
        self._waiting: dict[PieceStream, asyncio.Future[None]] = {}
        self._work: asyncio.Task[None] | None = None

    async def catch_up(self, stream: PieceStream) -> None:
        """Returns when ``stream`` has done all that it can."""
        done = self._waiting[stream] = asyncio.get_running_loop().create_future()
        if not self._work or self._work.done():
            self._work = asyncio.create_task(self._run())
        await asyncio.shield(done)

    async def _run(self) -> None:
        while streams := list(self._waiting):
            try:
                await asyncio.to_thread(advance, streams)
            except Exception as error:
                for stream in streams:
                    self._waiting.pop(stream).set_exception(error)
                continue
            for stream in streams:
                if not stream.busy:
                    self._waiting.pop(stream).set_result(None)
