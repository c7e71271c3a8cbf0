"""Caption one speaker for many listeners, each in their own language."""

import argparse
from contextlib import closing
from pathlib import Path
from threading import Thread
from urllib.parse import urlsplit

from simulwait.cli import options
from simulwait.core.errors import InputError
from simulwait.live.speech.recognisers import require_speech
from simulwait.live.talk.assembly import TalkOptions
from simulwait.text import languages
from simulwait.text.files import fingerprint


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
        help="keeps the talk; with the same folder, a stopped or killed room goes on",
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
    from simulwait.live.room.room import Room
    from simulwait.live.speech import sources
    from simulwait.live.web.room import running
    from simulwait.live.web.room.server import RoomServer
    from simulwait.live.web.room.speaker import read_key

    spoken = args.source_lang
    targets = filter(None, talks.target_languages(args))
    codes = [tag for tag in targets if not languages.are_same(tag, spoken)]
    # The recogniser and the languages run side by side, so they share the cores.
    threads = args.threads or max(1, thread_count(None) // (1 + len(codes)))
    # The room's own queue lets sound pile up, so its talk need not.
    hearing = options.sound_options(args, options.recognisers(args, threads), "stepped")
    with closing(Room(args.record, spoken, codes)) as room:
        key, source, sound = read_key(args.record), None, None
        if args.input is not None:
            is_live = sources.is_live(args.input)
            name = _source_name(args.input, is_live)
            start = room.position(name) or 0.0
            source = sources.LiveSource(
                args.input, args.sample_rate, spoken, args.audio_track, start
            )
            sound = Thread(target=running.play, args=[room, source, name, is_live], daemon=True)
        outputs = talks.load_outputs(args, spoken, threads)
        room.start(TalkOptions(outputs, options.stream_options(args), hearing, spoken))
        running.allow_connections(args.max_connections)
        server = RoomServer(room, key, source is None, url, args.max_connections)
        asyncio.run(running.run(room, server, address, url, key, sound))
        if source and sound:
            source.close()
            sound.join(1)
        running.finish(room)
