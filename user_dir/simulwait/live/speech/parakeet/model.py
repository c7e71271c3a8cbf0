"""Loads a Parakeet from its makers' weights, and says which tokens each language may use."""

from pathlib import Path

import numpy
import regex
from numpy import ndarray
from safetensors import SafetensorError, safe_open
from torch import Tensor
from transformers import ParakeetFeatureExtractor

from simulwait.core.errors import InputError
from simulwait.live.speech import RATE
from simulwait.live.speech.parakeet.encoding import Spectrogram
from simulwait.live.speech.parakeet.network import Network
from simulwait.pretrained.download import download, first_line
from simulwait.pretrained.hub import Files
from simulwait.text import languages

WEIGHTS, _OTHERS = "model.safetensors", ["processor_config.json"]
_BANNED = -1e4
# The languages of parakeet-tdt-0.6b-v3. Its files do not list them.
_LANGUAGES = "bg cs da de el en es et fi fr hr hu it lt lv mt nl pl pt ro ru sk sl sv uk"


class Parakeet:
    """A loaded Parakeet. It keeps nothing between calls, so recognisers can share it."""

    def __init__(self, files: Files, threads: int) -> None:
        is_local = Path(files.weights_origin).is_dir()
        folder = Path(files.weights_origin) if is_local else download(files.name, WEIGHTS, _OTHERS)

        def weights(name: str) -> Tensor | None:
            """The file is opened for each weight, or all of it would stay in memory."""
            with safe_open(folder / WEIGHTS, "pt") as file:
                return file.get_tensor(name).float() if name in names else None

        try:
            with safe_open(folder / WEIGHTS, "pt") as file:
                names = set(file.keys())
            self.spectrogram = Spectrogram(ParakeetFeatureExtractor.from_pretrained(folder))
            self.network = Network(weights, files.config, threads)
        except (OSError, LookupError, RuntimeError, SafetensorError) as error:
            cause = first_line(error)
            raise InputError(f"{files.name}: is no Parakeet that can be run ({cause})") from None
        self.frame = self.network.stride * self.spectrogram.hop / RATE  # seconds
        self._tokenizer = files.tokenizer.backend_tokenizer
        pieces = map(self._tokenizer.id_to_token, range(files.config.vocab_size))
        self.pieces = [(piece or "<>").replace("▁", " ") for piece in pieces]

    def tokens(self, text: str) -> list[int]:
        """The tokens of a text that begins a word."""
        return self._tokenizer.encode(text.strip(), add_special_tokens=False).ids

    def token_scores(self, tag: str) -> ndarray:
        """Bans the special tokens, and the letters of other scripts. Names may be in Latin ones."""
        if (language := languages.named(tag)) not in map(languages.parse, _LANGUAGES.split()):
            raise InputError(f"Parakeet does not recognise {language.name}; leave out --asr")
        foreign = regex.compile(rf"^<.*>$|[^\P{{L}}\p{{Latn}}\p{{{language.script}}}]")
        scores = numpy.array([_BANNED * bool(foreign.search(p)) for p in self.pieces], "f")
        scores[self.network.blank] = 0
        return scores
