"""Simultaneous translation: models that learn when to wait.

The public API is ``load``, ``listen``, what they return, and ``InputError``. ``simulwait.agent``
and the names of ``simulwait.fairseq_plugin`` are public too. Other submodules are internal.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from simulwait.core.errors import InputError, require_extra

if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator
    from os import PathLike

    from numpy import ndarray

    from simulwait.core.events import Event
    from simulwait.core.model import Model
    from simulwait.translation.translator import Translator

__all__ = ["InputError", "listen", "load"]


def load(
    path: str | PathLike[str] | None = None,
    *,
    device: str = "cpu",
    weights: str | None = None,
    source_lang: str | None = None,
    target_lang: str | None = None,
    glossary: str | PathLike[str] | None = None,
    threads: int | None = None,
    model_name: str | None = None,
    prompt: str | PathLike[str] | None = None,
    data: str | PathLike[str] | None = None,
    bpe_codes: str | PathLike[str] | None = None,
) -> Translator:
    """Load a checkpoint, a bundle, or a Hugging Face model by its name or folder. Without one, it
    is a model that suits the two languages; without those, the package's English-Japanese one.

    ``weights`` is ``fp32``, or ``bf16``, ``fp16`` or ``int8``, which are faster and may change a
    few words. Our own models default to ``fp32``, and others to what is fastest on the device.
    ``source_lang``, such as ``de``, also says by whose rules sentences end. ``glossary`` is a file
    with a source term, a tab and its translation on each line. ``threads`` is the number of CPU
    threads; by default it is OMP_NUM_THREADS, or else one for each core.

    ``path`` may also be the URL of an OpenAI-compatible server, and ``model_name`` then chooses
    among its models. ``prompt`` is a file with a template for what a chat model is asked.

    A stock fairseq Transformer finds its dictionaries in the folder ``data``, by default the one
    that it was trained on. ``bpe_codes`` cut words into pieces, for a checkpoint that has none.
    """
    from simulwait.translation.loading import load_any
    from simulwait.translation.translator import Translator

    given = path, device, weights, source_lang, target_lang, glossary
    model = load_any(*given, _load_baseline, threads, model_name, prompt, data, bpe_codes)
    return Translator(model, str(path or ""))


def listen(
    sound: str | PathLike[str] | Iterable[ndarray], *translators: Translator, **options: Any
) -> Iterator[Event]:
    """Recognise speech, and yield timed events for the spoken language and for each translator.

    ``sound`` is a sound or video file, an array, or arrays that arrive live. An array has mono
    samples from −1 to 1, at 16 kHz. The options are those of ``Translator.stream``, and
    ``source_lang``, ``asr``, ``chunk``, ``device``, ``threads`` and ``terms``; see docs/speech.md.
    The recogniser also listens for the terms of the translators' glossaries.
    """
    from simulwait.live.talk import listening

    return listening.listen(sound, *translators, **options)


def _load_baseline(*arguments: Any) -> Model:
    require_extra("train", "one of fairseq's own models", "fairseq")
    from simulwait.fairseq_plugin.baselines import load_model

    return load_model(*arguments)
