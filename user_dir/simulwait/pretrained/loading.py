"""From what a user names to a pretrained model on its engine."""

import sys
from pathlib import Path

import ctranslate2
import torch

from simulwait.core.errors import InputError
from simulwait.core.threads import thread_count
from simulwait.networks.kernels.graph import MOST_THREADS
from simulwait.pretrained import NoModel, UnknownPair, ct2, cuda
from simulwait.pretrained.chat.engine import ChatEngine
from simulwait.pretrained.conversion import converted
from simulwait.pretrained.defaults import candidates
from simulwait.pretrained.download import NotCached, NotOnHub
from simulwait.pretrained.engine import Alignment, Engine, end_tokens
from simulwait.pretrained.glossary import Glossary
from simulwait.pretrained.glossary_file import read_glossary
from simulwait.pretrained.hub import Files, open_files
from simulwait.pretrained.layers import has_known_layers
from simulwait.pretrained.model import PretrainedModel
from simulwait.pretrained.ort import OnnxRuntime
from simulwait.pretrained.profile import Profile, read_profile
from simulwait.pretrained.prompts import Prompt, prompt_for
from simulwait.pretrained.transformers_engine import Transformers
from simulwait.text import languages
from simulwait.text.languages import Language

_TYPES = {"fp32": "float32", "fp16": "float16", "bf16": "bfloat16", "int8": "int8"}


def load_pretrained(
    name: str | None,
    device: torch.device,
    weights: str | None,
    source_lang: str | None,
    target_lang: str | None,
    glossary: Path | None,
    threads: int | None,
    template: Path | None,
) -> PretrainedModel:
    """Loads a Hugging Face model or a folder of `learn`. Without a name, the languages
    choose one."""
    if profile := read_profile(Path(name)) if name else None:
        source_lang, target_lang = profile.languages(name, source_lang, target_lang)
        is_gone = Path(profile.model).is_absolute() and not Path(profile.model).exists()
        if is_gone and not profile.is_tuned:
            raise InputError(f"{name}: is a profile of {profile.model}, which is no longer there")
        name = name if profile.is_tuned else profile.model
    files, prompt = open_model(name, source_lang, target_lang, template)
    terms = read_glossary(glossary, prompt.source, prompt.target) if glossary else Glossary({})
    engine = engine_for(files, device, weights, profile, threads)
    return PretrainedModel(files, prompt, answering(files, prompt, engine, profile), terms, profile)


def answering(
    files: Files, prompt: Prompt, engine: Engine, profile: Profile | None = None
) -> Engine:
    """The engine, wrapped for a chat model.

    A chat model may say more than the translation, unless it has been tuned.
    """
    if files.config.is_encoder_decoder or (profile and profile.is_tuned):
        return engine
    return ChatEngine(engine, files.tokenizer, end_tokens(files.generation), prompt.target)


def open_model(
    name: str | None, source_lang: str | None, target_lang: str | None, template: Path | None = None
) -> tuple[Files, Prompt]:
    """A model's files without its weights, and its prompt for the two languages."""
    source, target = (languages.named(tag) if tag else None for tag in (source_lang, target_lang))
    if name is not None:
        return (files := open_files(name)), prompt_for(files, source, target, template)
    files, prompt = _choose(source, target)
    print(f"simulwait: translating with {files.name}", file=sys.stderr)
    return files, prompt


def _choose(source: Language | None, target: Language | None) -> tuple[Files, Prompt]:
    if not (source and target):
        raise NoModel("to have a model chosen, give both --source-lang and --target-lang")
    if source == target:
        raise InputError(f"--source-lang and --target-lang are both {source.name}")
    cause = "name one with --model"
    for name in candidates(source, target):
        try:
            files = open_files(name)
            return files, prompt_for(files, source, target)
        except (NotOnHub, UnknownPair):
            continue
        except NotCached:
            cause = "none is downloaded yet, and Hugging Face cannot be reached"
    raise NoModel(f"found no pretrained model for {source.name} into {target.name}; {cause}")


def _usual_weights(files: Files, device: torch.device) -> str:
    if device.type == "cpu":
        return "int8"
    # A network that was trained in bf16 may have activations that overflow in fp16.
    kind = files.config.model_type
    if not (kind.endswith("t5") or "gemma" in kind or files.config.dtype == torch.bfloat16):
        return "fp16"
    has_bf16 = device.type == "cuda" and torch.cuda.get_device_capability(device)[0] >= 8
    return "bf16" if has_bf16 else "fp32"


def on_ctranslate2(
    files: Files, device: torch.device, weights: str, threads: int | None = None
) -> Engine | None:
    """The model's engine on CTranslate2, or None if that cannot run it here."""
    if device.type != "cpu" and not (device.type == "cuda" and cuda.has_cublas()):
        return None
    kind = _TYPES[weights]
    supported = ctranslate2.get_supported_compute_types(device.type, device.index or 0)
    if kind not in supported or not (folder := converted(files, kind)):
        return None
    engine = ct2.EncoderDecoder if files.config.is_encoder_decoder else ct2.DecoderOnly
    return engine(files, folder, device, kind, thread_count(threads))


def engine_for_sentences(files: Files, device: torch.device, threads: int | None = None) -> Engine:
    """The engine for many whole sentences. Nothing is forced there, so CTranslate2 is
    the fastest."""
    engine = on_ctranslate2(files, device, _usual_weights(files, device), threads)
    return engine or engine_for(files, device, None, threads=threads)


def engine_for(
    files: Files,
    device: torch.device,
    weights: str | None,
    profile: Profile | None = None,
    threads: int | None = None,
) -> Engine:
    """The fastest engine for simultaneous decoding.

    CTranslate2 is avoided in three cases. It decodes an encoder-decoder's committed pieces again
    one by one after every source word, which is slow on a CPU. It cannot rule out the end while it
    scores the end, which a learned wait needs. And it cannot choose a profile's heads.
    """
    weights = weights or _usual_weights(files, device)
    if weights not in _TYPES:
        raise InputError(f"weights must be one of {', '.join(_TYPES)}, not {weights!r}")
    if weights == "fp16" and "gemma" in files.config.model_type:
        raise InputError(f"{files.name}: overflows in fp16 and writes nothing; use --weights bf16")
    heads = Alignment(profile.heads, profile.attention_scale) if profile and profile.heads else None
    if device.type == "cpu" and weights in ("int8", "fp32") and has_known_layers(files.config):
        return OnnxRuntime(files, weights == "int8", thread_count(threads, MOST_THREADS), heads)
    suits = device.type != "cpu" or not files.config.is_encoder_decoder
    suits = suits and not (heads or (profile and profile.is_tuned))
    engine = on_ctranslate2(files, device, weights, threads) if suits else None
    return engine or Transformers(files, device, _TYPES[weights], thread_count(threads), heads)
