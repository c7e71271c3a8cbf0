"""The talk of `subtitle` and of `room`, which may have several target languages."""

import argparse
import sys
from collections.abc import Iterable, Iterator
from copy import copy
from pathlib import Path
from typing import TYPE_CHECKING

from simulwait.cli import options
from simulwait.core.errors import InputError
from simulwait.core.events import Input
from simulwait.live.talk.assembly import Output, TalkOptions, assemble
from simulwait.live.talk.talk import Talk
from simulwait.text import languages

if TYPE_CHECKING:
    from numpy import ndarray


def target_languages(args: argparse.Namespace) -> list[str | None]:
    """The tags of ``--target-lang de,fr``. Without the flag, the model has its own language."""
    if args.target_lang is None:
        return [None]
    tags = [tag.strip() for tag in args.target_lang.split(",")]
    if "" in tags or len({languages.parse(tag).tag for tag in tags}) < len(tags):
        raise InputError(f"--target-lang {args.target_lang}: name each language once, as in de,fr")
    return list(tags)


def load_outputs(
    args: argparse.Namespace, spoken: str | None, threads: int | None = None
) -> list[Output]:
    """An output for each target language. The ``spoken`` language among them needs no model.
    ``threads`` replaces ``--threads``."""
    outputs, tags = [], target_languages(args)
    if args.glossary and len(tags) > 1:
        from simulwait.pretrained.glossary_file import check_glossary

        check_glossary(Path(args.glossary), spoken, list(filter(None, tags)))
    for tag in tags:
        if tag and spoken and languages.are_same(tag, spoken):
            outputs.append(Output(tag))
        else:
            loading = {
                "source_lang": spoken,
                "target_lang": tag,
                "threads": threads or args.threads,
            }
            output = options.load_output(args, **loading)
            outputs.append(output._replace(language=tag or output.language))
    return outputs


def load_for_other_speaker(
    args: argparse.Namespace, spoken: str, threads: int
) -> tuple[argparse.Namespace, list[Output], list[str]]:
    """Loads a room's languages for a talk that is not in ``--source-lang``.

    Returns the flags that hold for that talk, its outputs, and a message for each thing it lacks.
    """
    from simulwait.pretrained.glossary_file import check_glossary

    given = [tag for tag in target_languages(args) if tag]
    tags = [tag for tag in given if not languages.are_same(tag, args.source_lang)]
    tags = [tag for tag in [*tags, args.source_lang] if not languages.are_same(tag, spoken)]
    args, outputs, lacks = copy(args), [], []
    try:
        if args.glossary:  # A file that names no languages is of the first pair, and is refused.
            check_glossary(Path(args.glossary), spoken, [*tags, args.source_lang])
    except InputError as error:
        args.glossary = None
        lacks.append(f"this talk does not use the glossary's file ({error})")
    for tag in tags:
        try:
            loading = {"source_lang": spoken, "target_lang": tag, "threads": threads}
            outputs.append(options.load_output(args, **loading)._replace(language=tag))
        except InputError as error:
            lacks.append(f"this talk is not translated into {languages.named(tag).name} ({error})")
    return args, outputs, lacks


def from_text(args: argparse.Namespace) -> Talk:
    """A talk that takes a timed transcript."""
    return assemble(TalkOptions(load_outputs(args, args.source_lang), options.stream_options(args)))


def from_sound(
    args: argparse.Namespace, sound: Iterable["ndarray"], is_live: bool
) -> tuple[Talk, Iterator[Input]]:
    """A talk, and the source to ``run`` it with. The source ends when ``sound`` does.

    Without ``--source-lang``, this waits for the first speech, and detects its language.
    """
    recognisers, spoken = options.recognisers(args), args.source_lang
    if args.target_lang and not spoken:
        tags = target_languages(args)
        spoken, sound = recognisers.detect_language(sound)
        if not spoken:  # Nobody spoke.
            return assemble(TalkOptions([Output(tag or "") for tag in tags])), iter(())
        name = languages.named(spoken).name
        print(f"simulwait: the speech seems to be {name} (--source-lang {spoken})", file=sys.stderr)
    hearing = options.sound_options(args, recognisers, "live" if is_live else "recorded")
    outputs = load_outputs(args, spoken)
    talk = assemble(TalkOptions(outputs, options.stream_options(args), hearing, spoken))
    return talk, talk.inputs_from(sound)
