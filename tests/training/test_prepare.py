import json
import unicodedata

import pytest
from fairseq.data import data_utils
from hypothesis import given
from hypothesis import strategies as st

from helpers import refusal, shared_data, simulwait, write_lines
from simulwait.experiment.toy import toy_corpus
from simulwait.text.reading import clean, read_lines
from simulwait.text.subwords import SubwordSpec, learn_vocabulary
from simulwait.text.symbols import CONTROL_TOKENS

EN = ["he runs .", "she buys a café .", "ken swims today ."]
JA = ["彼 は 走る 。", "彼女 が カフェ を 買う 。", "今日 健 は 泳ぐ 。"]


def arguments(folder, en=None, ja=None):
    if en is not None:
        write_lines(folder / "c.en", en)
        write_lines(folder / "c.ja", ja)
    return (
        "prepare -s en -t ja --train",
        folder / "c",
        "--valid",
        folder / "c",
        "--out",
        folder / "out",
    )


def contents(folder):
    return {path.name: path.read_bytes() for path in (folder / "out").iterdir()}


def test_the_filter_counts_what_it_drops_and_spares_the_validation_set(tmp_path, capsys):
    en = [*EN, "", "a " * 61, "a", "a"]
    ja = [*JA, "彼", "彼 " * 60, "彼 " * 10, "彼 " * 9]
    simulwait(*arguments(tmp_path, en, ja), "--subwords bpe")
    manifest = json.loads((tmp_path / "out/simulwait.json").read_text())
    assert manifest["dropped"] == {"empty": 1, "too_long": 1, "ratio": 1}
    assert "dropped 3 training pairs" in capsys.readouterr().out
    for split, pairs in ("train", 4), ("valid", 7):
        assert (
            len(data_utils.load_indexed_dataset(str(tmp_path / f"out/{split}.en-ja.ja"))) == pairs
        )


@pytest.mark.parametrize("mark_ends", [False, True])
def test_targets_survive_the_round_trip_and_are_never_control_tokens(mark_ends):
    lines = [*JA, "１０ ％ ！ ｶﾀｶﾅ ㈱ …", "<wait> </s> <unk> <pad> <s>"]
    spec = SubwordSpec(100_000, mark_ends=mark_ends)
    vocabulary = learn_vocabulary(lines, spec, name="x", is_target=True)
    assert len(vocabulary) < 200
    for line in lines:
        ids = vocabulary.ids(vocabulary.sentence_pieces(line))
        assert min(ids) >= CONTROL_TOKENS
        assert vocabulary.text([vocabulary.symbols[i] for i in ids]) == line


def test_the_real_test_set_is_as_long_in_pieces_as_in_the_paper():
    folder = shared_data("small_parallel_enja")
    vocabulary = learn_vocabulary(
        read_lines(folder / "train.en"), SubwordSpec(), name="en", is_target=False
    )
    lengths = [len(vocabulary.sentence_pieces(line)) for line in read_lines(folder / "test.en")]
    assert sum(lengths) / len(lengths) == pytest.approx(9.75, abs=0.05)


def test_files_as_people_save_them_give_the_same_folder(tmp_path):
    simulwait(*arguments(tmp_path / "clean", EN, JA))
    messy = tmp_path / "保存 した"
    messy.mkdir()
    for language, lines, gap in ("en", EN, "\u00a0\t"), ("ja", JA, "\u3000 "):
        text = " \r\n".join(line.replace(" ", gap, 1).replace(" ", "\u2028", 1) for line in lines)
        text += "\r\n \r\n" * (language == "ja")
        (messy / f"c.{language}").write_bytes(
            unicodedata.normalize("NFD", text).encode("utf-8-sig")
        )
    simulwait(*arguments(messy))
    assert contents(messy) == contents(tmp_path / "clean")


@given(st.lists(st.text(st.characters(codec="utf-8", exclude_characters="\r\n")), max_size=5))
def test_only_a_newline_ends_a_line(tmp_path_factory, lines):
    path = write_lines(tmp_path_factory.mktemp("lines") / "file", lines)
    assert read_lines(path) == [clean(line) for line in lines]


@pytest.mark.parametrize(
    ("en", "ja", "flags", "message"),
    [
        (EN, JA[:2], "", "c.en has 3 lines but"),
        ([], [], "", "are empty"),
        (["a", ""], ["", "b"], "", "no line has text on both sides"),
        (EN, JA, "--vocab-size 10", "c.en: its characters need --vocab-size"),
        (EN, JA, "--max-length 1", "every pair"),
    ],
)
def test_a_bad_corpus_is_refused_and_the_old_folder_stays(tmp_path, en, ja, flags, message):
    simulwait(*arguments(tmp_path, EN, JA))
    before = contents(tmp_path)
    assert message in refusal(*arguments(tmp_path, en, ja), flags)
    assert contents(tmp_path) == before


@pytest.mark.parametrize("encoding", ["shift_jis", "utf-16"])
def test_text_that_is_not_utf8_is_refused(tmp_path, encoding):
    command = arguments(tmp_path, EN, JA)
    (tmp_path / "c.ja").write_bytes("\n".join(JA).encode(encoding))
    assert "c.ja: is not UTF-8" in refusal(*command)


def test_a_target_without_spaces_is_counted_in_characters(tmp_path, capsys):
    simulwait(*arguments(tmp_path, EN, [line.replace(" ", "") for line in JA]))
    assert "target unit: char" in capsys.readouterr().out


def test_the_toy_corpus_keeps_its_test_sentences_out_of_training():
    corpus = toy_corpus()
    assert not {*corpus["train"]} & {*corpus["valid"], *corpus["test"]}
