"""Decodes the clients' streams a step at a time, so that no client holds up another.

Quick steps are taken together in rounds, because a batch costs little more than one of its steps.
A stream whose steps are slow takes them in a thread of its own.
"""

import asyncio
import time
from functools import partial
from weakref import WeakSet

from simulwait.core.batching import advance
from simulwait.core.stream import Stream

_SLOW = 0.2  # seconds; nobody waits longer than this for a round that they are not in


def _step_alone(stream: Stream) -> float:
    began = time.thread_time()
    advance([stream])
    return time.thread_time() - began


class Rounds:
    """The scheduler that takes the steps of all the clients' streams."""

    def __init__(self) -> None:
        self._waiting: dict[Stream, asyncio.Future[None]] = {}
        self._slow: WeakSet[Stream] = WeakSet()  # those that were in a slow round
        self._work: asyncio.Task[None] | None = None

    async def catch_up(self, stream: Stream, alone: bool = False) -> None:
        """Returns when ``stream`` is no longer busy. If it is cancelled, no other step begins."""
        while stream.busy:
            if not (alone or stream in self._slow):
                await self._step_in_round(stream)
            elif await asyncio.to_thread(_step_alone, stream) < _SLOW / 2:
                self._slow.discard(stream)

    async def _step_in_round(self, stream: Stream) -> None:
        done = self._waiting[stream] = asyncio.get_running_loop().create_future()
        if not self._work or self._work.done():
            self._work = asyncio.create_task(self._run())
        await done

    async def _run(self) -> None:
        while self._waiting:
            members = {stream: done for stream, done in self._waiting.items() if not done.done()}
            self._waiting = {}
            step = asyncio.get_running_loop().run_in_executor(None, advance, list(members))
            step.add_done_callback(partial(_report, list(members.values())))
            await asyncio.wait([step], timeout=_SLOW)
            if not step.done():
                self._slow.update(members)


def _report(waiting: list[asyncio.Future[None]], step: asyncio.Future[None]) -> None:
    for done in waiting:
        if step.cancelled() or done.done():
            done.cancel()
        elif error := step.exception():
            done.set_exception(error)
        else:
            done.set_result(None)
