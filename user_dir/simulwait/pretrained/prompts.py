"""How each family of models is told what to translate, and into which language."""

import re
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path
from typing import Any, Protocol

from jinja2 import TemplateError

from simulwait.core.errors import InputError
from simulwait.pretrained import UnknownPair
from simulwait.pretrained.chat import template
from simulwait.pretrained.glossary import Term
from simulwait.pretrained.hub import Files
from simulwait.text import languages
from simulwait.text.languages import Language


class Encode(Protocol):
    """A function that makes a model's input from a source text."""

    def __call__(
        self, text: str, context: str, is_unfinished: bool, terms: Sequence[Term] = (), /
    ) -> list[int]:
        """The model's input. ``context`` is the sentences before the text."""


@dataclass(frozen=True)
class Prompt:
    """How one model is asked to translate between two languages."""

    source: Language
    target: Language
    encode: Encode
    start: tuple[int, ...] = ()  # what every output begins with
    takes_context: bool = False
    # For a prompt that goes on after the text. It takes the arguments of ``encode``, and gives each
    # piece's last character as a place in the text without its spaces, or -1 outside the text.
    locate: Callable[..., list[int]] | None = None


def prompt_for(
    files: Files, source: Language | None, target: Language | None, file: Path | None = None
) -> Prompt:
    """The prompt of the model's family. ``file`` is the user's own template for a chat model."""
    config, tokenizer = files.config, files.tokenizer
    if file and config.is_encoder_decoder:
        raise InputError(f"--prompt needs a chat model, and {files.name} is none")
    if config.model_type == "marian":
        source = source or _one_language(tokenizer.source_lang)
        target = target or _one_language(tokenizer.target_lang)
    if not (source and target):
        raise InputError(f"{files.name}: say which languages, by --source-lang and --target-lang")
    if source == target and config.model_type != "marian":  # A Marian may paraphrase.
        raise InputError(f"--source-lang and --target-lang are both {source.name}")
    if config.model_type == "marian":
        return _marian(files, source, target)
    if config.model_type in ("t5", "mt5", "umt5"):
        return _t5(files, source, target)
    if config.model_type in ("m2m_100", "nllb-moe", "mbart"):
        return _tagged(files, source, target)
    if not config.is_encoder_decoder and tokenizer.chat_template:
        return _chat(tokenizer, source, target, file)
    raise InputError(
        f"{files.name}: is no T5, Marian, M2M-100, NLLB or mBART, and has no chat template"
    )


def _refusal(files: Files, source: Language, target: Language, known: str = "") -> InputError:
    hint = f"; it translates {known}" if known else ""
    return UnknownPair(f"{files.name} does not translate {source.name} into {target.name}{hint}")


def _prefixed(tokenizer: Any, prefix: str) -> Encode:
    """A source that may go on has no ``</s>``, so the model can tell it from a whole sentence."""

    def encode(text: str, _: str, is_unfinished: bool, terms: object = ()) -> list[int]:
        ids = tokenizer(prefix + text, verbose=False)["input_ids"]
        return [n for n in ids if n != end or not is_unfinished]

    end = tokenizer.eos_token_id
    return encode


def _tags(tokenizer: Any, pattern: str) -> list[str]:
    return sorted(filter(re.compile(pattern).fullmatch, tokenizer.get_vocab()))


def _t5(files: Files, source: Language, target: Language) -> Prompt:
    """T5 lists its prefixes. MADLAD has a tag for each target language, and takes any source."""
    tasks = getattr(files.config, "task_specific_params", None) or {}
    if tag := languages.find(target, _tags(files.tokenizer, r"<2[a-z]{2,3}(_[A-Z][a-z]{3})?>")):
        return Prompt(source, target, _prefixed(files.tokenizer, f"{tag} "))
    if task := tasks.get(f"translation_{source.code}_to_{target.code}"):
        return Prompt(source, target, _prefixed(files.tokenizer, task["prefix"]))
    pairs = [name.split("_")[1::2] for name in tasks if name.startswith("translation_")]
    raise _refusal(files, source, target, ", ".join(" into ".join(pair) for pair in pairs))


def _marian(files: Files, source: Language, target: Language) -> Prompt:
    """A Marian names its two languages, or groups of them. Each of several targets has a tag."""
    tokenizer = files.tokenizer
    own_source, own_target = map(_one_language, (tokenizer.source_lang, tokenizer.target_lang))
    tags = _tags(tokenizer, ">>.+<<")
    tag = languages.find(target, tags)
    knows_target = tag or (target.code == own_target.code if own_target else not tags)
    if not knows_target or (own_source and source.code != own_source.code):
        raise _refusal(
            files, source, target, f"{tokenizer.source_lang} into {tokenizer.target_lang}"
        )
    return Prompt(source, target, _prefixed(tokenizer, f"{tag} " if tag else ""))


def _one_language(name: str | None) -> Language | None:
    """The language, or None for a group such as ROMANCE, gem or en+de."""
    language = languages.parse(name or "")
    is_one = re.fullmatch("[a-z]{2,3}", name or "") and len(language.code) == 2
    return language if is_one else None


def _tagged(files: Files, source: Language, target: Language) -> Prompt:
    """The tokenizer adds the source's tag, and the output begins with the target's."""
    tokenizer = files.tokenizer
    if hasattr(tokenizer, "lang_code_to_token"):
        tags = {code: tokenizer.get_lang_id(code) for code in tokenizer.lang_code_to_token}
    else:
        names = _tags(tokenizer, "[a-z]{3}_[A-Z][a-z]{3}|[a-z]{2}_[A-Z]{2}")
        tags = dict(zip(names, tokenizer.convert_tokens_to_ids(names), strict=True))
    source_tag, target_tag = languages.find(source, tags), languages.find(target, tags)
    if not (source_tag and target_tag):
        raise _refusal(files, source, target)
    if languages.parse(target_tag) != target:
        print(
            f"simulwait: {files.name} has the one tag {target_tag!r} for every script of the "
            f"language, so it may not write {target.tag}",
            file=sys.stderr,
        )
    tokenizer.src_lang, tokenizer.tgt_lang = source_tag, target_tag
    start: Sequence[int] = [tags[target_tag]]
    # A model that was tuned for one target language has that language's tag built in.
    first, second = files.generation.decoder_start_token_id, files.generation.forced_bos_token_id
    if first in tags.values():
        start = []
    if {first, second} & set(tags.values()) - {tags[target_tag]}:
        raise _refusal(files, source, target)
    return Prompt(source, target, _prefixed(tokenizer, ""), tuple(start))


def _chat(tokenizer: Any, source: Language, target: Language, file: Path | None) -> Prompt:
    codes = template.language_codes(source, target)
    # TranslateGemma's chat template takes the two languages, and writes the question itself.
    takes_codes = "source_lang_code" in str(tokenizer.chat_template)
    question = template.read_template(
        file, source, target, "{{ source }}" if takes_codes else template.DEFAULT
    )

    def render(text: str, context: str, is_unfinished: bool, terms: Sequence[Term] = ()) -> str:
        asked = question.render(text, context, is_unfinished, terms)
        content = [{"type": "text", "text": asked, **codes}] if takes_codes else asked
        chat = tokenizer.apply_chat_template(
            [{"role": "user", "content": content}],
            add_generation_prompt=True,
            enable_thinking=False,
            tokenize=False,
        )
        # Some templates begin the model's thinking for it, whatever they are told.
        return str(chat + ("\n</think>\n\n" if chat.rstrip().endswith("<think>") else ""))

    def encode(*given: Any) -> list[int]:
        return list(tokenizer(render(*given), add_special_tokens=False, verbose=False)["input_ids"])

    def locate(text: str, *rest: Any) -> list[int]:
        chat, start = render(text, *rest), render("\0", *rest).rfind("\0")
        encoded = tokenizer(
            chat, add_special_tokens=False, return_offsets_mapping=True, verbose=False
        )
        places = [-1, *(n - 1 for n in accumulate(not c.isspace() for c in text))]
        if start < 0 or not chat.startswith(text, start):  # The user's template changes the text.
            places = []
        ends = (stop - start for _, stop in encoded["offset_mapping"])
        return [places[end] if 0 <= end < len(places) else -1 for end in ends]

    try:
        encode("a", "", False)
    except TemplateError as error:
        raise UnknownPair(
            f"the chat template refuses {source.tag} into {target.tag}: {error}"
        ) from None
    return Prompt(source, target, encode, takes_context=question.takes_context, locate=locate)
