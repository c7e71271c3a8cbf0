"""Decodes all clients' streams together, a step at a time, so that none holds up another."""

import asyncio

from simulwait.core.batching import advance
from simulwait.core.stream import Stream


def _round(streams: list[Stream]) -> list[Stream]:
    """Returns those that have done all that they can."""
    advance(streams)
    return [stream for stream in streams if not stream.busy]


class Rounds:
    def __init__(self) -> None:
        self._waiting: dict[Stream, asyncio.Future[None]] = {}
        self._work: asyncio.Task[None] | None = None

    async def catch_up(self, stream: Stream) -> None:
        """Returns when ``stream`` is no longer busy."""
        done = self._waiting[stream] = asyncio.get_running_loop().create_future()
        if not self._work or self._work.done():
            self._work = asyncio.create_task(self._run())
        await asyncio.shield(done)

    async def _run(self) -> None:
        while streams := list(self._waiting):
            try:
                for stream in await asyncio.to_thread(_round, streams):
                    self._waiting.pop(stream).set_result(None)
            except Exception as error:
                for stream in streams:
                    self._waiting.pop(stream).set_exception(error)
