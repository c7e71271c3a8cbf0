import json
from argparse import Namespace
from statistics import fmean

import pytest
import sacrebleu
from hypothesis import given
from hypothesis import strategies as st
from simuleval.evaluator.instance import LogInstance
from simuleval.evaluator.scorers.latency_scorer import LATENCY_SCORERS_DICT

from helpers import read_jsonl, refusal, shared_data, simulwait, write_lines
from simulwait.core.trace import Trace
from simulwait.scoring import bootstrap
from simulwait.scoring.latency import paper_latency, word_latencies
from simulwait.scoring.logs import read_log
from simulwait.scoring.ribes import ribes
from simulwait.scoring.summary import Summary

DELAYS = st.lists(st.integers(1, 9), min_size=1, max_size=14).map(sorted)


def entry(index, prediction, reference, delays, source_length=4):
    fields = {"prediction": prediction, "reference": reference, "delays": delays}
    return json.dumps({"index": index, "source_length": source_length, **fields})


def scores(capsys, *arguments):
    simulwait("score --json", *arguments)
    return json.loads(capsys.readouterr().out)


def test_ribes_matches_the_official_scorer():
    cases = read_jsonl(shared_data("ribes") / "cases.jsonl")
    assert len(cases) == 60
    found = [ribes(case["hypothesis"], case["reference"]) for case in cases]
    assert found == pytest.approx([case["ribes"] for case in cases], abs=1e-12)


def test_ribes_by_hand():
    assert ribes("A b c", "a b c") == 1
    assert ribes("c b a", "a b c") == ribes("", "a") == ribes("a x", "a b") == 0
    assert ribes("b a c x", "a b c d") == pytest.approx(2 / 3 * 0.75**0.25)


@given(DELAYS, st.integers(0, 3), st.integers(1, 14))
def test_latencies_equal_simulevals(delays, unread, reference):
    source = delays[-1] + unread
    instance = LogInstance(entry(0, "", " ".join("r" * reference), delays, source))
    ours = word_latencies(delays, source, reference)
    for name in "AL", "LAAL", "AP", "DAL":
        assert ours[name.lower()] == pytest.approx(LATENCY_SCORERS_DICT[name]()({0: instance}))


@given(DELAYS)
def test_atd_equals_simulevals_formula_given_the_kind_of_instance_it_expects(delays):
    from simuleval.evaluator.instance import TextToTextInstance

    instance = TextToTextInstance(0, None, Namespace(eval_latency_unit="word"))
    instance.delays, instance.elapsed = delays, [0] * len(delays)
    theirs = LATENCY_SCORERS_DICT["ATD"]()({0: instance})
    assert word_latencies(delays, delays[-1], 1)["atd"] == pytest.approx(theirs)


def test_the_papers_latency_is_k_for_wait_k_and_the_length_for_a_full_sentence():
    def latency(piece_delays):
        return paper_latency(
            Trace("", "", "word", [], 6, piece_delays=piece_delays, source_piece_count=6)
        )

    assert latency([3, 4, 5, 6, 6, 6]) == 3
    assert latency([3, 4]) == 3  # The last two reads come after the translation has finished.
    assert latency([6, 6, 6]) == latency([]) == 6
    assert latency([1, 2, 5, 6]) == 3  # the first piece, and two waits


@pytest.mark.parametrize(
    ("pieces", "waited"), [({"source_piece_count": 6, "piece_delays": [1, 6, 6]}, 0), ({}, 0.5)]
)
def test_an_early_piece_that_shows_nothing_is_still_silence(tmp_path, capsys, pieces, waited):
    entries = [
        json.dumps(json.loads(entry(index, "x y", "x y", delays)) | pieces)
        for index, delays in enumerate([[4, 4], [3, 4]])
    ]
    found = scores(capsys, "--log", write_lines(tmp_path / "log", entries))
    assert (found["waited_to_end"], found["silent_to_end"]) == (waited, 0.5)


def test_score_gives_sacrebleus_figures(tmp_path, capsys):
    said, meant = ["the cat sat on a mat", "", "x y"], ["the cat sat on the mat", "z", "y x"]
    files = "--hypothesis", write_lines(tmp_path / "h", said), "--reference"
    found = scores(capsys, *files, write_lines(tmp_path / "r", meant))
    assert found["bleu"] == sacrebleu.corpus_bleu(said, [meant]).score
    assert found["chrf"] == sacrebleu.corpus_chrf(said, [meant]).score
    assert found["ribes"] == pytest.approx(100 * fmean(map(ribes, said, meant)))


def test_a_log_in_characters_is_scored_in_characters_and_by_mecab(tmp_path, capsys):
    text = "私は京都に住んでいます。"
    log = write_lines(tmp_path / "log", [entry(0, text, text, [2] * 6 + [4] * 6)])
    found = scores(capsys, "--tokenize ja-mecab --log", log)
    assert (found["target_unit"], found["ribes"], round(found["bleu"])) == ("char", 100, 100)
    assert found["laal"] == pytest.approx((6 * 2 + 4 - 21 / 3) / 7)
    assert found["yaal"] == pytest.approx((6 * 2 - 15 / 3) / 6)


JAPANESE = "私は京都に住んでいます。", "私 は 京都 に 住 ん で い ま す 。"


def text_scores(folder, capsys, said, meant, *flags):
    files = write_lines(folder / "h", said), "--reference", write_lines(folder / "r", meant)
    return scores(capsys, "--hypothesis", *files, *flags)


@pytest.mark.parametrize(
    ("said", "meant", "tokenizer"),
    [
        (JAPANESE[0], JAPANESE[0], "ja-mecab"),
        (JAPANESE[1], JAPANESE[0], "ja-mecab"),
        (JAPANESE[0], JAPANESE[1], "ja-mecab"),
        (JAPANESE[1], JAPANESE[1], "13a"),
        ("我喜欢狗。", "我喜欢狗。", "zh"),
        ("ฉันชอบสุนัขมาก", "ฉันชอบสุนัขมาก", "char"),
        ("나는 개를 아주 많이 좋아한다", "나는 개를 아주 많이 좋아한다", "13a"),
    ],
)
def test_a_perfect_translation_scores_100_in_any_script(tmp_path, capsys, said, meant, tokenizer):
    found = text_scores(tmp_path, capsys, [said], [meant])
    assert round(found["bleu"]) == 100 and f"tok:{tokenizer}" in found["bleu_signature"]


def test_a_tokenizer_that_cannot_cut_the_text_gets_a_warning(tmp_path, capsys, caplog):
    text_scores(tmp_path, capsys, JAPANESE[:1], JAPANESE[:1], "--tokenize none")
    assert "near 0" in caplog.text


def test_a_line_that_is_empty_on_both_sides_is_no_sentence(tmp_path, capsys):
    assert text_scores(tmp_path, capsys, *[["a b", "", "c d"]] * 2)["ribes"] == 100
    assert text_scores(tmp_path, capsys, ["a b", ""], ["a b", "c d"])["ribes"] == 50


def test_a_log_in_words_is_counted_in_characters_against_text_without_spaces(tmp_path, capsys):
    unspaced, spaced = JAPANESE
    logs = (
        entry(0, spaced, unspaced, [2] * 5 + [4] * 6),
        entry(0, unspaced, unspaced, [2] * 6 + [4] * 6),
    )
    words, characters = (scores(capsys, "--log", write_lines(tmp_path / "log", [x])) for x in logs)
    assert words == characters and words["ap"] == 0.75


def test_a_source_that_was_read_as_one_word_counts_as_all_its_characters(tmp_path, capsys):
    logged = json.loads(entry(0, "a b", "a b", [1, 1], 1)) | {"source": JAPANESE[0]}
    assert (
        scores(capsys, "--log", write_lines(tmp_path / "log", [json.dumps(logged)]))["laal"] == 12
    )


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (["{"], "log:1: is not a log"),
        (['{"index": 0}'], "has no field"),
        ([entry(0, "a", "a", [1])] * 2, "twice"),
        ([entry(0, "a", "a", [9])], "outside the source"),
        ([entry(0, "a", None, [1])], "--reference"),
        ([], "is empty"),
    ],
)
def test_a_bad_log_is_refused(tmp_path, lines, message):
    assert message in refusal("score --log", write_lines(tmp_path / "log", lines))


def test_the_bootstrap_brackets_the_score_and_tells_systems_apart(tmp_path):
    def summary(wrong_every):
        reference = "a b c d e"
        said = ["a b x d e" if n % wrong_every == 0 else reference for n in range(60)]
        lines = [entry(n, text, reference, [1, 2, 3, 4, 4]) for n, text in enumerate(said)]
        return Summary(read_log(write_lines(tmp_path / "log", lines)), "none")

    good, poor = (bootstrap.resample(summary(n))["bleu"] for n in (10, 2))
    low, high = bootstrap.interval(good)
    assert low < summary(10).scores()["bleu"] < high
    assert bootstrap.p_value(good - poor) < 0.01 and bootstrap.p_value(good - good) == 1
