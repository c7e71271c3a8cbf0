"""Scripted models behind the real front ends, so that a test knows every word that must come out.

The recogniser hears tones as words, and a word's translation is that word with the language before
it. As a program, this file is `simulwait` with those models.
"""

from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

from copying import Copying
from scripted_room import ToneRecogniser
from simulwait.pretrained.glossary import Glossary, GlossaryModel
from simulwait.pretrained.glossary_file import read_glossary
from simulwait.text.languages import named
from simulwait.text.sentences import SentenceFinder
from simulwait.text.tagger import general_tagger
from simulwait.translation.translator import Translator

PAIR = "--source-lang en --target-lang de"


class Prefixing(Copying, GlossaryModel):
    """A ``Drafter``. If it ``tags``, it finds sentence ends in unpunctuated English."""

    def __init__(self, language="de", glossary=None, tags=False):
        super().__init__()
        languages = {"source_lang": "en", "target_lang": language}
        self.info = replace(self.info, default_policy={"waitk": 2}, **languages)
        pair = named("en"), named(language)
        self.glossary = read_glossary(Path(glossary), *pair) if glossary else Glossary({})
        self._tagger = general_tagger("en") if tags else None

    def segmenter(self):
        return SentenceFinder("en", None, False, general=self._tagger)

    def draft(self, prefixes, beam, whole):
        language = self.info.target_lang
        return [
            draft._replace(tokens=tuple(word and f"{language}:{word}" for word in draft.tokens))
            for draft in super().draft(prefixes, beam, whole)
        ]


@contextmanager
def scripted_models():
    """Yields the recognisers that have been made, each with its ``language`` and ``is_live``."""
    made = []

    def recogniser(self, language, is_live):
        made.append(ToneRecogniser())
        made[-1].language, made[-1].is_live = language, is_live
        return made[-1]

    def load(name=None, *, target_lang=None, glossary=None, **unused):
        return Translator(Prefixing(target_lang or "de", glossary))

    with (
        patch("simulwait.load", load),
        patch("simulwait.live.speech.recognisers.Recognisers.recogniser", recogniser),
    ):
        yield made


if __name__ == "__main__":
    from simulwait.cli import main

    with scripted_models():
        main()
