"""Builds a talk from the flags that `subtitle` and `room` share."""

import argparse
import math
import sys
from collections.abc import Iterable, Iterator
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from simulwait.cli import options
from simulwait.core.errors import InputError
from simulwait.core.events import Input
from simulwait.live.speech.hearing import RecogniserOptions
from simulwait.live.talk.channel import Channel
from simulwait.live.talk.recording import transcribed
from simulwait.live.talk.talk import FILE_PATIENCE, LIVE_PATIENCE, Talk

if TYPE_CHECKING:
    from numpy import ndarray


def target_languages(args: argparse.Namespace) -> list[str | None]:
    """Those of ``--target-lang de,fr``. Without the flag, the model has its own."""
    if args.target_lang is None:
        return [None]
    languages = [language.strip() for language in args.target_lang.split(",")]
    if "" in languages or len({language.lower() for language in languages}) < len(languages):
        raise InputError(f"--target-lang {args.target_lang}: name each language once, as in de,fr")
    return list(languages)


def _are_equal(first: str, second: str) -> bool:
    """``en-US`` is ``en``, but Chinese in one script has to be translated into the other."""
    if first.lower() == second.lower() or not find_spec("babel"):
        return first.lower() == second.lower()
    from simulwait.text import languages

    return languages.named(first) == languages.named(second)


def channels(args: argparse.Namespace) -> list[Channel]:
    """One for each target language. The spoken language among them needs no model."""
    made, languages = [], target_languages(args)
    if args.glossary and len(languages) > 1:
        from simulwait.pretrained.glossary_file import check_glossary

        check_glossary(Path(args.glossary), args.source_lang, list(filter(None, languages)))
    for language in languages:
        if language and args.source_lang and _are_equal(language, args.source_lang):
            made.append(Channel.spoken(language))
        else:
            own = argparse.Namespace(**vars(args) | {"target_lang": language})
            translator, settings = options.load(own)
            made.append(Channel.translated(translator, **settings))
            made[-1].language = language or made[-1].language
    return made


def spoken_language(args: argparse.Namespace, made: list[Channel]) -> str | None:
    translator = made[0].translator
    return args.source_lang or (translator.model.info.source_lang if translator else None)


def from_sound(
    args: argparse.Namespace, sound: Iterable["ndarray"], is_live: bool
) -> tuple[Talk, Iterator[Input]]:
    """A talk, and the source to ``run`` it with. The source ends when ``sound`` does.

    Without ``--source-lang``, this waits for the first speech, and sets that flag from it."""
    recognisers = RecogniserOptions(args)
    if args.target_lang and not args.source_lang:
        languages = target_languages(args)
        args.source_lang, sound = recognisers.detect_language(sound)
        if not args.source_lang:  # nobody spoke
            return Talk([Channel.spoken(language or "") for language in languages]), iter(())
        from simulwait.text.languages import named

        found = f"{named(args.source_lang).name} (--source-lang {args.source_lang})"
        print(f"simulwait: the speech seems to be {found}", file=sys.stderr)
    made, is_offline = channels(args), not is_live and args.lag == math.inf
    recogniser = recognisers.recogniser(spoken_language(args, made), is_live=not is_offline)
    if is_offline:
        return Talk(made), transcribed(recogniser, sound)
    talk = Talk(made, recogniser, patience=LIVE_PATIENCE if is_live else FILE_PATIENCE)
    return talk, (item for samples in sound for item in talk.listen(samples))
