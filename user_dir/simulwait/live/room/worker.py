"""A thread with a queue. It takes all that has piled up at once, which is how it catches up."""

import time
from collections.abc import Callable
from threading import Condition, Thread
from typing import Generic, TypeVar

Item = TypeVar("Item")
_CLOSING = 5.0  # seconds


class Worker(Generic[Item]):
    """A thread that works through a queue.

    ``work`` is given the items, and the clock's time when the oldest of them came to the room.

    After ``idle_seconds`` without an item, it is called with none.
    """

    def __init__(
        self,
        name: str,
        work: Callable[[list[Item], float], None],
        clock: Callable[[], float] = time.monotonic,
        idle_seconds: float | None = None,
    ) -> None:
        self._work, self._clock, self._idle_seconds = work, clock, idle_seconds
        self._changed = Condition()
        self._items: list[Item] = []
        self._waiting_since: float | None = None  # when the oldest item in the queue came
        self._working_since: float | None = None  # when the oldest item in work came
        self._is_closed = False
        self._thread = Thread(target=self._run, name=name, daemon=True)
        self._thread.start()

    def put(self, items: list[Item], came: float | None = None) -> None:
        with self._changed:
            if self._is_closed or not items:
                return
            if self._waiting_since is None:
                self._waiting_since = self._clock() if came is None else came
            self._items += items
            self._changed.notify_all()

    def drop_queue(self) -> list[Item]:
        with self._changed:
            items, self._items, self._waiting_since = self._items, [], None
            return items

    @property
    def queued_for(self) -> float:
        """How many seconds the oldest item in the queue has waited."""
        since = self._waiting_since
        return 0.0 if since is None else self._clock() - since

    @property
    def behind(self) -> float:
        """How many seconds ago the oldest unfinished item came."""
        since = self._working_since
        return self.queued_for if since is None else self._clock() - since

    @property
    def is_idle(self) -> bool:
        with self._changed:
            return self._waiting_since is None and self._working_since is None

    def wait(self, seconds: float) -> bool:
        """Whether it became idle within so many seconds."""
        with self._changed:
            return self._changed.wait_for(lambda: self.is_idle, seconds)

    def close(self) -> None:
        """Drops the queue. It waits a moment for the work in hand, because a program that exits
        while a thread is in a model's native code is aborted."""
        with self._changed:
            self._is_closed = True
            self._changed.notify_all()
        self._thread.join(_CLOSING)

    def _run(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(
                    lambda: self._waiting_since is not None or self._is_closed, self._idle_seconds
                )
                if self._is_closed:
                    return
                since = self._clock() if self._waiting_since is None else self._waiting_since
                self._working_since, items = since, self.drop_queue()
            self._work(items, since)
            with self._changed:
                self._working_since = None
                self._changed.notify_all()
