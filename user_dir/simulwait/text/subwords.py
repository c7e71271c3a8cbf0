"""Learns a SentencePiece vocabulary."""

import io
from collections.abc import Sequence
from dataclasses import dataclass

import sentencepiece

from simulwait.core.errors import InputError
from simulwait.text.reading import is_unsegmented
from simulwait.text.symbols import CONTROL_TOKENS, EOS, PAD, UNK, WAIT
from simulwait.text.vocabulary import SPACE, Vocabulary

_SAMPLE = 2_000_000  # sentences; SentencePiece needs about 1 GB a million


@dataclass(frozen=True)
class SubwordSpec:
    """How subwords are learned."""

    size: int = 4000  # an upper bound
    algorithm: str = "unigram"
    # Put a target's boundary mark on a word's last piece, not on the next word's first.
    mark_ends: bool = False
    joined: bool = False  # whether both languages share one vocabulary


def learn_vocabulary(
    lines: Sequence[str], spec: SubwordSpec, *, name: str, is_target: bool
) -> Vocabulary:
    """Every character is covered. A target is not normalised by NFKC, as a source is: a perfect
    translation must equal its reference."""
    alphabet = sorted(set().union(*lines) - {" "})
    needed = len({*alphabet, SPACE}) + CONTROL_TOKENS
    if spec.size < needed:
        raise InputError(f"{name}: its characters need --vocab-size {needed}, not {spec.size}")
    sample = lines[:: 1 + len(lines) // _SAMPLE]
    # SentencePiece skips text that spells a control token, and the sample may miss a character.
    seen = set().union(*(line for line in sample if "<" not in line))
    model = io.BytesIO()
    try:
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter([*sample, *(c for c in alphabet if c not in seen)]),
            model_writer=model,
            model_type=spec.algorithm,
            vocab_size=spec.size,
            hard_vocab_limit=False,
            character_coverage=1.0,
            normalization_rule_name="identity" if is_target else "nmt_nfkc",
            treat_whitespace_as_suffix=is_target and spec.mark_ends,
            max_sentence_length=1 << 20,
            bos_id=WAIT,
            pad_id=PAD,
            eos_id=EOS,
            unk_id=UNK,
            num_threads=2,  # the result depends on it
            minloglevel=2,
        )
    except RuntimeError as error:
        raise InputError(f"{name}: SentencePiece cannot learn from it: {error}") from None
    learned = sentencepiece.SentencePieceProcessor(model_proto=model.getvalue())
    symbols = [learned.id_to_piece(i) for i in range(len(learned))]
    return Vocabulary(symbols, model.getvalue(), unspaced=is_unsegmented(lines))
