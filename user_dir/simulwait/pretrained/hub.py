"""A model's files, from the hub or a folder. None of them is run, and no pickle is opened."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import torch
import transformers

from simulwait.core.errors import InputError
from simulwait.pretrained.download import NotCached, first_line, locate
from simulwait.pretrained.engine import end_tokens

_BANNED_LOGIT = -1e4  # It is finite, and fits in fp16, so that a loss has a gradient.


@contextmanager
def _explained(name: str) -> Iterator[None]:
    """transformers' errors run to many lines, of which the first has the cause."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        cause = first_line(error)
        if "custom code" in cause:
            cause = "needs code of its own, which simulwait does not run"
        elif "safetensors" in cause and isinstance(error, OSError):
            cause = "has no weights in safetensors, and simulwait opens no pickles"
        raise InputError(f"{name}: {cause}") from None


@contextmanager
def _without_progress_bar() -> Iterator[None]:
    """Reading the weights takes a moment. The hub's own bar for a download is still shown."""
    logging = transformers.utils.logging
    earlier = logging.set_tqdm_hook(
        lambda bar, given, named: bar(*given, **named | {"disable": True})
    )
    try:
        yield
    finally:
        logging.set_tqdm_hook(earlier)


@dataclass(frozen=True)
class Files:
    """A model's configuration and tokenizers, and where its weights are."""

    name: str
    version: str  # changes whenever the model does
    origin: str  # the name or the folder that transformers reads the configuration from
    weights_origin: str
    config: Any
    tokenizer: Any
    target_tokenizer: Any  # the same, unless the target has a vocabulary of its own
    generation: Any

    @cached_property
    def banned(self) -> list[int]:
        """The pieces that the model must never write, such as Marian's ``<pad>``."""
        pieces = {ids[0] for ids in self.generation.bad_words_ids or () if len(ids) == 1}
        pieces.update(self.generation.suppress_tokens or ())
        if self.config.model_type == "marian":
            pieces.add(self.config.pad_token_id)
        return sorted(pieces - set(end_tokens(self.generation)))

    def ban(self, logits: torch.Tensor) -> torch.Tensor:
        """``logits`` [..., V], in which the banned pieces have no probability."""
        pieces = [piece for piece in self.banned if piece < logits.size(-1)]
        places = torch.tensor(pieces, dtype=torch.long, device=logits.device)
        return logits.index_fill(-1, places, _BANNED_LOGIT) if pieces else logits

    def weights(self, model_class: Any = None, **options: Any) -> Any:
        """The network, whose logits leave out the banned pieces."""
        auto = transformers.AutoModelForCausalLM
        auto = transformers.AutoModelForSeq2SeqLM if self.config.is_encoder_decoder else auto
        with _explained(self.name), _without_progress_bar():
            model, report = (model_class or auto).from_pretrained(
                self.weights_origin,
                use_safetensors=True,
                trust_remote_code=False,
                output_loading_info=True,
                generation_config=self.generation,
                **{"config": deepcopy(self.config), **options},
            )
        if missing := sorted(report["missing_keys"]):  # transformers would make them up
            raise InputError(f"{self.name}: its weights lack {missing[0]}")
        if self.banned:
            model.get_output_embeddings().register_forward_hook(lambda _, x, y: self.ban(y))
        return model.eval().requires_grad_(False)


def _origins(name: str) -> tuple[str, str, str]:
    """The version, and where the configuration and the weights are read from."""
    if (folder := Path(name)).is_dir():
        files = sorted(file for file in folder.iterdir() if file.is_file())
        stamps = [(file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in files]
        return repr((str(folder.resolve()), stamps)), name, name
    commit, main = locate(name, "config.json")
    if main is None:
        return f"{name}@{commit}", name, name
    # Without the hub, transformers is given folders, so that it asks nothing. The weights may be
    # in another commit's: an earlier one, or the pull request in which the hub has converted them.
    commits = sorted(main.parent.iterdir(), key=lambda path: (path != main, -path.stat().st_mtime))
    if not (weights := next((own for own in commits if any(own.glob("*.safetensors"))), None)):
        raise NotCached(name)
    main = weights if (weights / "config.json").exists() else main
    return f"{name}@{main.name}", str(main), str(weights)


def _generation(origin: str) -> Any:
    try:
        return transformers.GenerationConfig.from_pretrained(origin)
    except OSError:  # An older model has these settings in its config.json.
        return transformers.GenerationConfig.from_pretrained(
            origin, config_file_name="config.json", _from_model_config=True
        )


def _split_vocabularies(tokenizer: Any) -> Any:
    """A Marian tokenizer with two vocabularies encodes by the source's and decodes by the target's.
    This leaves it the source's for both, and returns a tokenizer that has the target's."""
    tokenizer.decoder = {n: piece for piece, n in tokenizer.encoder.items()}
    pieces, vocabulary = tokenizer.spm_files[1], tokenizer.init_kwargs["target_vocab_file"]
    return transformers.MarianTokenizer(pieces, pieces, vocabulary)


def open_files(name: str) -> Files:
    """Opens all of a model but its weights, so that a wrong language is refused before they are
    downloaded."""
    with _explained(name), warnings.catch_warnings():
        # Marian's tokenizer asks for a normaliser that it never calls.
        warnings.filterwarnings("ignore", "Recommended: pip install sacremoses")
        version, origin, weights = _origins(name)
        config = transformers.AutoConfig.from_pretrained(origin, trust_remote_code=False)
        if str(getattr(config, "transformers_weights", "")).endswith(".bin"):
            raise OSError("no safetensors")  # transformers would open this file all the same
        tokenizer = transformers.AutoTokenizer.from_pretrained(origin, trust_remote_code=False)
        is_split = getattr(tokenizer, "separate_vocabs", False)
        target = _split_vocabularies(tokenizer) if is_split else tokenizer
        return Files(name, version, origin, weights, config, tokenizer, target, _generation(origin))
