"""Caption one speaker for many listeners, each in their own language."""

import argparse
import os
import sys
from contextlib import closing, suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from simulwait.cli import options
from simulwait.core.errors import InputError
from simulwait.live.speech.recognisers import Recognisers, require_speech
from simulwait.live.talk.assembly import TalkOptions
from simulwait.text import languages
from simulwait.text.files import fingerprint

if TYPE_CHECKING:
    from simulwait.live.room.day import Day, Models
    from simulwait.live.web.room.running import Player


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declares the command's flags."""
    options.add_program_arguments(parser)
    options.add_recogniser_arguments(parser)
    options.add_server_arguments(parser, connections=2000)
    add = parser.add_argument
    add(
        "--input",
        metavar="SOURCE",
        help="a file, which is played in real time; a stream's URL; mic or mic:DEVICE; or - for "
        "standard input (default: the microphone of the speaker's page)",
    )
    options.add_sample_rate_argument(parser)
    help = "of a file or stream with several, from 1 (default: the one in the spoken language)"
    add("--audio-track", type=options.positive, metavar="N", help=help)
    add(
        "--record",
        required=True,
        type=Path,
        metavar="DIR",
        help="keeps the talks; with the same folder, a stopped or killed room goes on",
    )
    add("--url", help="where the audience reaches the room, if by a name or through a proxy")


def _public_url(text: str | None) -> str | None:
    if text is None:
        return None
    try:
        parts = urlsplit(text.strip())
        port = None if parts.port == {"http": 80, "https": 443}[parts.scheme] else parts.port
        host = (parts.hostname or "").encode("idna").decode()
    except (ValueError, KeyError):
        host = ""
    if not host:
        raise InputError(f"--url must be an address such as https://talk.example, not {text}")
    netloc = (f"[{host}]" if ":" in host else host) + (f":{port}" if port else "")
    return f"{parts.scheme}://{netloc}{parts.path.rstrip('/').removesuffix('/watch')}"


def _source_name(source: str, is_live: bool) -> str:
    """What the journal calls a source. A URL may hold a password, so only its hash is kept."""
    path = Path(source)
    return f"input {fingerprint(source if is_live else [path.name, path.stat().st_size])}"


def _player(args: argparse.Namespace, day: "Day") -> "Player":
    from simulwait.live.speech import sources
    from simulwait.live.web.room.running import Player

    is_live, room = sources.is_live(args.input), day.room
    name = _source_name(args.input, is_live)
    reached = room.position(name) or 0.0
    if not is_live:
        room.rewind(name)
    start = room.position(name) or 0.0
    source = sources.LiveSource(
        args.input, args.sample_rate, room.spoken, args.audio_track, start, reached - start
    )
    return Player(day, source, name, is_live, start)


def _models(
    args: argparse.Namespace, recognisers: Recognisers, threads: int, spoken: str
) -> "Models":
    """A talk in another language than ``--source-lang`` begins with whatever can be loaded."""
    from simulwait.cli import talks
    from simulwait.live.room.day import Models

    lacks: list[str] = []
    if languages.are_same(spoken, args.source_lang):
        outputs = talks.load_outputs(args, spoken, threads)
    else:
        args, outputs, lacks = talks.load_for_other_speaker(args, spoken, threads)
    hearing = options.sound_options(args, recognisers, "queued")
    return Models(TalkOptions(outputs, options.stream_options(args), hearing, spoken), (*lacks,))


def main(args: argparse.Namespace) -> None:
    """Runs a room until it is stopped."""
    address, url = options.address(args), _public_url(args.url)
    if not (args.source_lang and args.target_lang):
        raise InputError("a room needs --source-lang and --target-lang, such as en and de,fr")
    if args.no_split:
        raise InputError("--no-split does not apply to a room, whose talk has many sentences")
    require_speech()

    import asyncio

    from simulwait.cli import talks
    from simulwait.core.threads import thread_count
    from simulwait.live.room.day import Day
    from simulwait.live.web.room import running
    from simulwait.live.web.room.server import RoomServer
    from simulwait.live.web.room.speaker import read_key

    targets = filter(None, talks.target_languages(args))
    codes = [tag for tag in targets if not languages.are_same(tag, args.source_lang)]
    # The recogniser and the languages run side by side, so they share the cores.
    threads = args.threads or max(1, thread_count(None) // (1 + len(codes)))
    recognisers = options.recognisers(args, threads)
    with closing(Day(args.record, args.source_lang)) as day:
        key = read_key(args.record)
        player = None if args.input is None else _player(args, day)
        day.start(partial(_models, args, recognisers, threads))
        running.allow_connections(args.max_connections)
        server = RoomServer(day, key, player is None, url, args.max_connections)
        if problems := asyncio.run(running.run(day, server, address, url, key, player)):
            with suppress(OSError):
                print(*(f"simulwait: error: {p}" for p in problems), sep="\n", file=sys.stderr)
            os._exit(1)  # A usual exit is aborted if a thread is still inside a model.
