"""Loads a Parakeet from its makers' weights."""

from pathlib import Path

from safetensors import SafetensorError, safe_open
from torch import Tensor
from transformers import ParakeetFeatureExtractor

from simulwait.core.errors import InputError
from simulwait.live.speech import RATE
from simulwait.live.speech.parakeet.encoding import Spectrogram
from simulwait.live.speech.parakeet.network import Network
from simulwait.live.speech.parakeet.vocabulary import Vocabulary
from simulwait.pretrained.download import download, first_line
from simulwait.pretrained.hub import Files

WEIGHTS, _OTHERS = "model.safetensors", ["processor_config.json"]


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
        tokenizer, config = files.tokenizer.backend_tokenizer, files.config
        self.vocabulary = Vocabulary(tokenizer, config.vocab_size, config.blank_token_id)
