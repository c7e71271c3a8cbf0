"""Runs a room until it is stopped: its server, its sound, and its last transcripts."""

import asyncio
import logging
import signal
import socket
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from tempfile import mkdtemp
from threading import Event, Thread
from urllib.parse import quote

from simulwait.core.errors import InputError
from simulwait.live.room.day import Day
from simulwait.live.speech import RATE
from simulwait.live.speech.sources import LiveSource, Lost, Regained
from simulwait.live.talk.journal import Journal
from simulwait.live.web.room.server import RoomServer
from simulwait.live.web.site import Address

_LAST_WORDS = 80.0  # seconds that a stopped room takes at the most; systemd kills it after 90
_STEP, _RETRY = 0.25, 2.0  # seconds between two looks at the room, and after a failed save
_SPARE_FILES = 1024  # open files besides the listeners' connections


def allow_connections(count: int) -> None:
    """Raises the limit on open files.

    Many systems let a program open only 1,024 files unless it asks for more.
    """
    with suppress(ImportError, ValueError, OSError):
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        wanted = count + _SPARE_FILES
        if 0 <= soft < wanted:
            resource.setrlimit(
                resource.RLIMIT_NOFILE, (min(wanted, hard) if hard > 0 else wanted, hard)
            )


class Player:
    """The thread that gives a source's sound to the current talk.

    ``name`` is what the journal calls the source, and ``start`` is the second at which it begins.
    """

    def __init__(
        self, day: Day, source: LiveSource, name: str, is_live: bool, start: float = 0.0
    ) -> None:
        self._day, self.source, self._name, self._is_live = day, source, name, is_live
        self._position = start
        self.thread = Thread(target=self.play, daemon=True)

    def play(self) -> None:
        log, room, has_gap = logging.getLogger(__name__), None, self._is_live
        try:
            for item in self.source:
                if isinstance(item, Lost):
                    log.warning("%s: %s; trying again", self.source.name, item.reason)
                elif isinstance(item, Regained):
                    has_gap = True
                else:
                    if has_gap or room is not self._day.room:
                        room = self._day.room
                        room.connect(self._name, has_gap, self._position)
                    assert room
                    while room.is_full:
                        time.sleep(0.1)
                    room.hear(item)
                    has_gap, self._position = False, self._position + len(item) / RATE
        except (InputError, OSError) as error:
            log.warning("the sound has stopped: %s", error)
        self._day.room.end_source()


def _print_links(day: Day, address: Address, url: str | None, key: str) -> None:
    is_any = address.host in ("0.0.0.0", "::", "")
    url = url or address.url(socket.gethostname() if is_any else None)
    # Without HTTPS, only a page on this machine is given the microphone.
    speaker_url = address.url("localhost") if is_any and not url.startswith("https") else url
    links = {
        "Audience": f"{url}/watch",
        "Screen": f"{url}/screen",
        "Overlay": f"{url}/watch?lang={quote(day.room.offered[0])}&overlay=1",
        # A browser never sends what follows the #.
        "Speaker": f"{speaker_url}/speak#key={quote(key)}",
    }
    lines = [f"{f'{name}:':<10}{link}" for name, link in links.items()]
    print(f"Serving at {address.url()}/", *lines, sep="\n", flush=True)
    if (state := day.room.state()) in ("paused", "ended"):
        message = "the talk in %s is %s; the speaker's page can resume it, or begin a new talk"
        logging.getLogger(__name__).warning(message, day.room.folder, state)


def _stop_signals() -> list[signal.Signals]:
    """A room that was started by ``nohup`` goes on when its terminal is closed."""
    named = [number for number in signal.Signals if number.name in ("SIGINT", "SIGTERM", "SIGHUP")]
    return [n for n in named if n.name != "SIGHUP" or signal.getsignal(n) != signal.SIG_IGN]


async def run(
    day: Day, server: RoomServer, address: Address, url: str | None, key: str, player: Player | None
) -> list[str]:
    """Serves the room until a signal stops it. Returns what could not be kept, as messages."""
    stopped, hurried = Event(), Event()

    def stop(number: signal.Signals) -> None:
        # A terminal that is closed may send its signal twice, so only Ctrl+C cuts the work short.
        (hurried if stopped.is_set() and number == signal.SIGINT else stopped).set()

    with suppress(NotImplementedError):
        for number in _stop_signals():
            asyncio.get_running_loop().add_signal_handler(number, stop, number)
    listening, address = await server.start(address)
    async with listening:
        _print_links(day, address, url, key)
        if player:
            player.thread.start()
        await asyncio.to_thread(_keep_saving, day, stopped)
    return await asyncio.to_thread(finish, day, player, hurried)


def _keep_saving(day: Day, stopped: Event) -> None:
    problems: list[str] = []
    while not stopped.wait(_RETRY if problems else _STEP):
        known, problems = problems, day.save()
        for problem in () if known else problems:
            logging.getLogger(__name__).warning("%s; trying again", problem)


def finish(day: Day, player: Player | None, hurried: Event) -> list[str]:
    """Captions the sound that has come, unless it is ``hurried``, and writes all to the disk.

    Returns what could not be kept, as messages.
    """
    problems = []
    if not _caption_the_rest(day, player, hurried):
        problems.append(
            f"the room was stopped while at least {day.room.backlog:.0f} s of sound were not yet "
            "captioned in every language"
        )
    problems += day.save(is_last=True)
    for talk in day.talks.values():
        talk.journal.sync()
        problems += [_rescue(talk.journal)] if talk.journal.is_failing else []
    return problems


def _caption_the_rest(day: Day, player: Player | None, hurried: Event) -> bool:
    """Returns whether that was done."""
    began, has_told = time.monotonic(), False

    def wait_until(is_done: Callable[[], bool]) -> bool:
        nonlocal has_told
        while not is_done():
            waited = time.monotonic() - began
            if waited > _RETRY and not has_told:
                has_told, message = True, "captioning the last sound; Ctrl+C gives that up"
                logging.getLogger(__name__).warning(message)
            if hurried.wait(_STEP / 5) or waited > _LAST_WORDS:
                return False
        return True

    if player:
        player.source.stop()
    is_played = wait_until(lambda: not (player and player.thread.is_alive()))
    day.end()
    return is_played and wait_until(lambda: day.room.wait(0))


def _rescue(journal: Journal) -> str:
    """The folder for temporary files may be on another disk."""
    problem = f"{journal.path}: cannot be written, so it lacks the end of the talk"
    try:
        journal.copy_to(copy := Path(mkdtemp(prefix="simulwait-"), journal.path.name))
    except OSError:
        return problem
    return f"{problem}; make space, and put the whole copy {copy} in its place"
