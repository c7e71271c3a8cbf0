"""Builds a talk from the flags that `subtitle` and `room` share."""

import argparse
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from simulwait.apps import options
from simulwait.apps.hearing import RecogniserOptions
from simulwait.core.errors import InputError
from simulwait.core.events import Input
from simulwait.talk.channel import Channel
from simulwait.talk.talk import FILE_PATIENCE, LIVE_PATIENCE, Talk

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


def channels(args: argparse.Namespace) -> list[Channel]:
    """One for each target language. The spoken language among them needs no model."""
    made = []
    for language in target_languages(args):
        if language and language.lower() == (args.source_lang or "").lower():
            made.append(Channel.spoken(language))
        else:
            own = argparse.Namespace(**vars(args) | {"target_lang": language})
            translator, settings = options.load(own)
            made.append(Channel.translated(translator, **settings))
            made[-1].language = language or made[-1].language
    return made


def spoken_language(args: argparse.Namespace, made: list[Channel]) -> str | None:
    translator = made[0].translator
    return args.source_lang or (translator and translator.model.info.source_lang)


def from_sound(
    args: argparse.Namespace, sound: Iterable["ndarray"], is_live: bool
) -> tuple[Talk, Iterator[Input]]:
    """A talk, and the source to ``run`` it with. The source ends when ``sound`` does."""
    recognisers, made = RecogniserOptions(args), channels(args)
    recogniser = recognisers.recogniser(spoken_language(args, made))
    talk = Talk(made, recogniser, patience=LIVE_PATIENCE if is_live else FILE_PATIENCE)
    return talk, (item for samples in sound for item in talk.listen(samples))
