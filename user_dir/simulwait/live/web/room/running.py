"""Runs a room until it is stopped: its server, its sound, and its last transcripts."""

import asyncio
import logging
import signal
import socket
import time
from contextlib import suppress
from threading import Thread
from urllib.parse import quote

from simulwait.core.errors import InputError
from simulwait.live.room.room import Room
from simulwait.live.speech.sources import LiveSource, Lost, Regained
from simulwait.live.web.room.server import RoomServer
from simulwait.live.web.site import Address

_LAST_WORDS = 10.0  # seconds that a stopped room takes at the most to finish its sentence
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


def play(room: Room, source: LiveSource, name: str, is_live: bool) -> None:
    """Give the room its sound. ``name`` is what the journal calls the source."""
    log, has_gap = logging.getLogger(__name__), is_live
    if not is_live:
        room.connect(name)
    try:
        for item in source:
            if isinstance(item, Lost):
                log.warning("%s: %s; trying again", source.name, item.reason)
            elif isinstance(item, Regained):
                has_gap = True
            else:
                if has_gap:
                    room.connect(name, after_gap=True)
                    has_gap = False
                while room.is_full:
                    time.sleep(0.1)
                room.hear(item)
    except (InputError, OSError) as error:
        log.warning("the sound has stopped: %s", error)
    room.end_source()


def _print_links(room: Room, address: Address, url: str | None, key: str) -> None:
    is_any = address.host in ("0.0.0.0", "::", "")
    url = url or address.url(socket.gethostname() if is_any else None)
    # Without HTTPS, only a page on this machine is given the microphone.
    speaker_url = address.url("localhost") if is_any and not url.startswith("https") else url
    links = {
        "Audience": f"{url}/watch",
        "Screen": f"{url}/screen",
        "Overlay": f"{url}/watch?lang={quote(next(iter(room.languages)))}&overlay=1",
        # A browser never sends what follows the #.
        "Speaker": f"{speaker_url}/speak#key={quote(key)}",
    }
    lines = [f"{f'{name}:':<10}{link}" for name, link in links.items()]
    print(f"Serving at {address.url()}/", *lines, sep="\n", flush=True)
    if (state := room.state()) in ("paused", "ended"):
        message = "the talk in %s is %s; resume it on the speaker's page, or name another folder"
        logging.getLogger(__name__).warning(message, room.folder, state)


async def run(
    room: Room,
    server: RoomServer,
    address: Address,
    url: str | None,
    key: str,
    sound: Thread | None,
) -> None:
    """Serves the room until a signal stops it. The thread ``sound`` starts once the
    port is open."""
    stopped = asyncio.Event()
    with suppress(NotImplementedError):
        for number in signal.SIGINT, signal.SIGTERM:
            asyncio.get_running_loop().add_signal_handler(number, stopped.set)
    listening, address = await server.start(address)
    async with listening:
        _print_links(room, address, url, key)
        if sound:
            sound.start()
        state = None
        while not stopped.is_set():
            if state != (state := room.state()) == "ended":
                await asyncio.to_thread(room.save_transcripts)
            await asyncio.sleep(0.25)


def finish(room: Room) -> None:
    """Ends the open sentence, and writes the transcripts."""
    room.end_source()
    room.wait(_LAST_WORDS)
    room.save_transcripts()
