"""A source without spaces is read, and counted, by characters."""

import pytest

import simulwait as package
from helpers import TINY, TRAINING, logged, simulwait, streamed, train, write_lines
from simulwait.core.words import split
from simulwait.experiment.toy import toy_corpus
from simulwait.text.codec import SubwordCodec
from simulwait.text.reading import read_lines
from simulwait.text.subwords import SubwordSpec, learn_vocabulary
from simulwait.text.vocabulary import Vocabulary

SPACED = [ja for _, ja in toy_corpus(train=600)["train"]]
UNSPACED = [line.replace(" ", "") for line in SPACED]


def vocabulary_of(lines, algorithm):
    return learn_vocabulary(lines, SubwordSpec(150, algorithm), name="ja", is_target=False)


@pytest.mark.parametrize("algorithm", ["unigram", "bpe"])
def test_characters_one_by_one_give_the_pieces_of_training_before_the_end(algorithm):
    vocabulary, early = vocabulary_of(UNSPACED, algorithm), 0
    for line in [*UNSPACED[:40], "彼は𠮷𠮷 New Yorkを見る。".replace("𠮷 ", "𠮷")]:
        codec = SubwordCodec(vocabulary, vocabulary)
        pieces = [piece for word in split(line, True) for piece, _ in codec.encode(word)]
        early += len(pieces) > 1
        assert pieces + [piece for piece, _ in codec.end_source()] == vocabulary.sentence_pieces(
            line
        )
    assert early > 30


@pytest.mark.parametrize("algorithm", ["unigram", "bpe"])
@pytest.mark.parametrize("lines", [SPACED, UNSPACED])
def test_a_vocabulary_of_format_1_shows_whether_its_corpus_had_spaces(algorithm, lines):
    learned = vocabulary_of(lines, algorithm)
    stored = Vocabulary(learned.symbols, learned.subwords)
    assert (stored.is_unspaced, stored.is_segmented) == (lines is UNSPACED, lines is SPACED)


def test_a_model_between_two_such_texts_is_simultaneous_and_has_a_bleu(tmp_path):
    for language in "ja", "jb":
        write_lines(tmp_path / f"train.{language}", UNSPACED)
        write_lines(tmp_path / f"valid.{language}", UNSPACED[:16])
    splits = (
        "--train",
        tmp_path / "train",
        "--valid",
        tmp_path / "valid",
        "--out",
        tmp_path / "data",
    )
    simulwait("prepare -s ja -t jb --subwords bpe --vocab-size 100", *splits)
    flags = (
        TRAINING,
        TINY,
        "--arch lstm_waitk --waitk 2 --dropout 0 --max-epoch 10 --validate-interval 10",
        "--lr 2e-2 --adam-betas 0.9,0.98",
    )
    (valid,) = logged(train(tmp_path / "data", tmp_path, *flags, "--eval-bleu").stdout, "valid")
    assert float(valid["valid_bleu"]) > 10  # Cut at spaces, it would be 0.
    translator, line = (
        package.load(tmp_path / "checkpoint_best.pt"),
        max(read_lines(tmp_path / "valid.ja"), key=len),
    )
    (trace,) = translator.translate([line])
    assert (trace.source, trace.source_length) == (line, len(line)) and trace.delays[0] < len(
        line
    ) / 2
    assert streamed(translator, " ".join(line))[1:] == (trace.delays, trace)
