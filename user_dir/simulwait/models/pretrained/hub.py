"""A model's files, from the hub or a folder. None of them is run, and no pickle is opened."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import huggingface_hub
import transformers
from huggingface_hub import errors

from simulwait.core.errors import InputError


class NotOnHub(InputError):
    """The hub answered, and has no such model for this user."""


@contextmanager
def _explained(name: str) -> Iterator[None]:
    """transformers' errors run to many lines, of which the first has the cause."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        cause = (str(error).strip() or type(error).__name__).splitlines()[0]
        if "custom code" in cause:
            cause = "needs code of its own, which simulwait does not run"
        elif "safetensors" in cause and isinstance(error, OSError):
            cause = "has no weights in safetensors, and simulwait opens no pickles"
        raise InputError(f"{name}: {cause}") from None


def _version(name: str) -> str:
    """What changes when the model does."""
    if (folder := Path(name)).is_dir():
        files = sorted(file for file in folder.iterdir() if file.is_file())
        stamps = [(file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in files]
        return repr((str(folder.resolve()), stamps))
    try:
        return f"{name}@{Path(huggingface_hub.hf_hub_download(name, 'config.json')).parent.name}"
    except errors.GatedRepoError:
        raise NotOnHub(f"{name}: accept its terms on Hugging Face, and set HF_TOKEN") from None
    except (errors.HfHubHTTPError, errors.LocalEntryNotFoundError) as error:
        answer = getattr(error, "response", None) or getattr(error.__cause__, "response", None)
        if answer is not None and answer.status_code in (401, 403, 404):
            raise NotOnHub(
                f"{name}: no such file, nor a model that Hugging Face gives out"
            ) from None
        raise InputError(
            f"{name}: not downloaded yet, and Hugging Face cannot be reached"
        ) from None


@dataclass(frozen=True)
class Files:
    name: str
    version: str
    config: Any
    tokenizer: Any
    generation: Any

    def weights(self, model_class: Any = None, **options: Any) -> Any:
        auto = transformers.AutoModelForCausalLM
        auto = transformers.AutoModelForSeq2SeqLM if self.config.is_encoder_decoder else auto
        with _explained(self.name):
            model, report = (model_class or auto).from_pretrained(
                self.name,
                use_safetensors=True,
                trust_remote_code=False,
                output_loading_info=True,
                **options,
            )
        if missing := sorted(report["missing_keys"]):  # transformers would make them up
            raise InputError(f"{self.name}: its weights lack {missing[0]}")
        return model.eval().requires_grad_(False)


def open_files(name: str) -> Files:
    """All but the weights, so that a wrong language is refused before they are downloaded."""
    with _explained(name):
        version = _version(name)
        config = transformers.AutoConfig.from_pretrained(name, trust_remote_code=False)
        tokenizer = transformers.AutoTokenizer.from_pretrained(name, trust_remote_code=False)
    try:
        generation = transformers.GenerationConfig.from_pretrained(name)
    except OSError:  # the file is optional
        generation = transformers.GenerationConfig.from_model_config(config)
    return Files(name, version, config, tokenizer, generation)
