"""CTC-wait on a language whose right waits are known.

A speaker says "well", hesitates up to three times, and says two words. The translation has the
two words between quotation marks. So the model must wait at each hesitation, and nowhere else.
"""

import random
from statistics import fmean

import pytest
import torch

from helpers import SEED, padded, random_translator
from simulwait.fairseq_plugin import CtcWaitConfig, CtcWaitCriterion, CtcWaitLstm
from simulwait.fairseq_plugin.criterions.lag_control import path_lags
from simulwait.fairseq_plugin.models.base import TaskWithCard
from simulwait.networks.card import Card
from simulwait.networks.loading import as_model
from simulwait.networks.lstm import GatedLstm, LstmSize
from simulwait.policies.calibration import Calibration, Target, mean_lags
from simulwait.text.symbols import EOS
from simulwait.text.vocabulary import Vocabulary
from simulwait.translation.translator import Translator

WELL, UH, WORDS, QUOTE = 4, 5, range(6, 14), 14


def sentences(rng, count):
    """Sources, targets, and how much has been read when each target token is due."""
    triples = []
    for _ in range(count):
        words, pauses = rng.sample(WORDS, 2), rng.randrange(4)
        source, target = [WELL, *[UH] * pauses, *words, EOS], [QUOTE, *words, QUOTE, EOS]
        triples.append((source, target, [1, pauses + 2, pauses + 3, pauses + 4]))
    return zip(*triples, strict=True)


def as_text(sentences):
    return [" ".join(map(str, tokens[:-1])) for tokens in sentences]


def talkative(rng, count):
    """A language whose source is the longer: a word needs no wait, but fillers follow each."""
    pairs = []
    for _ in range(count):
        words = rng.sample(WORDS, rng.randrange(3, 6))
        source = [token for word in words for token in [word, *[UH] * rng.randrange(3)]]
        pairs.append(([*source, WELL, WELL, EOS], [*words, EOS]))
    return zip(*pairs, strict=True)


def wordy(rng, count):
    """A language whose target is the longer: a mark follows each word. Hesitations come first."""
    triples = []
    for _ in range(count):
        words, pauses = rng.sample(WORDS, 3), rng.randrange(3)
        target = [token for word in words for token in (word, QUOTE)]
        reads = [pauses + n for n in (1, 1, 2, 2, 3, 3)]
        triples.append(([*[UH] * pauses, *words, EOS], [*target, EOS], reads))
    return zip(*triples, strict=True)


def pairs_of(sources, targets):
    return list(zip(as_text(sources), as_text(targets), strict=True))


def begin(held_out, seed=0, **flags):
    """A tiny model and its criterion, as the task would set them up."""
    torch.manual_seed(seed + 100 * SEED)
    task, words = TaskWithCard(), Vocabulary(list(map(str, range(15))))
    task._card = Card(words, words, system="ctc_wait", backbone="gated_lstm")
    model = CtcWaitLstm(GatedLstm(LstmSize(15, 15, 32, 32, 1, 32, 32, 1, 32, 0.0)), task.card)
    criterion = CtcWaitCriterion(CtcWaitConfig(sentence_avg=False, **flags), task)
    criterion.prepare(model)
    criterion.begin_training(None, held_out)
    return model, criterion


def learn(model, criterion, language, updates, seed=0, rate=1e-2):
    rng = random.Random(seed)
    optimizer = torch.optim.Adam(model.parameters(), rate, betas=(0.9, 0.98), fused=True)
    for update in range(updates):
        sources, targets, *_ = language(rng, 32)
        previous = padded([[EOS, *row[:-1]] for row in targets])
        inputs = {
            "src_tokens": padded(sources),
            "src_lengths": None,
            "prev_output_tokens": previous,
        }
        sample = {"id": torch.arange(32), "net_input": inputs, "target": padded(targets)}
        criterion.set_num_updates(update)
        loss, size, log = criterion(model, sample | {"ntokens": sum(map(len, targets))})
        optimizer.zero_grad()
        (loss / size).backward()
        optimizer.step()
        criterion.after_update([log])
    return as_model(model.card, model.core)


@pytest.mark.parametrize("alpha", [0.3, None], ids=["fixed", "controlled"])
@pytest.mark.parametrize("seed", range(4))
def test_a_tiny_model_learns_to_wait_exactly_where_it_must(seed, alpha):
    """A model that never waits, or always does, has under 30% of these paths right."""
    sources, targets, reads = sentences(random.Random(10 + seed), 60)
    least = fmean(read[1] - 1 for read in reads)  # the latency of the right paths
    flags = {"delay_penalty": alpha, "target_latency": None if alpha else least}
    model = learn(*begin(pairs_of(sources, targets), seed, **flags), sentences, 300, seed)
    traces = Translator(model).translate(as_text(sources))
    assert [trace.text for trace in traces] == as_text(targets)
    assert [trace.piece_delays for trace in traces] == [[*read[:3], read[2]] for read in reads]


@pytest.mark.parametrize("seed", range(4))
def test_at_the_free_pace_it_catches_up_after_a_wait(seed):
    """The paper's pace cannot write two pieces for one read."""
    sources, targets, reads = wordy(random.Random(10 + seed), 60)
    model = learn(*begin([], seed, pace="free", delay_penalty=0.3), wordy, 300, seed)
    traces = Translator(model).translate(as_text(sources), checks=False)
    assert [trace.text for trace in traces] == as_text(targets)
    assert [trace.piece_delays for trace in traces] == list(reads)


@pytest.mark.parametrize("seed", range(2))
def test_a_gate_that_learns_from_its_mistakes_finds_the_right_waits(seed):
    """With some seeds, a few paths stay wrong. A gate that never waits, or always does, has none
    of them right."""
    sources, targets, reads = wordy(random.Random(10 + seed), 60)
    flags = {"gate_loss": "mistakes", "lattice_cells": 1.6, "delay_penalty": 0.3}
    model = learn(*begin([], seed, pace="free", **flags), wordy, 300, seed)
    traces = Translator(model).translate(as_text(sources), checks=False)
    right = zip(traces, as_text(targets), reads, strict=True)
    assert fmean((t.text, t.piece_delays) == (text, read) for t, text, read in right) > 0.8


@pytest.mark.parametrize(("pace", "lag"), [("paper", 2.5), ("paper", 4), ("free", 1), ("free", 4)])
def test_a_target_lag_is_reached_where_the_source_is_the_longer(pace, lag, caplog):
    rng = random.Random(10)
    held_out = pairs_of(*talkative(rng, 192))
    model, criterion = begin(held_out, pace=pace, target_lag=lag)
    decoding = learn(model, criterion, talkative, 200)
    criterion.before_validation(model, held_out)
    unseen = Calibration(decoding, pairs_of(*talkative(rng, 300)), [model.card.wait_bias])
    assert unseen.points[0].lag == pytest.approx(lag, abs=0.5)
    assert not [record for record in caplog.records if record.levelname == "WARNING"]


def lengthy(rng, count):
    """References so long that even wait-1 has a lag of over 1."""
    return [[*rng.choices(WORDS, k=6), EOS] for _ in range(count)], [[4] * 20 + [EOS]] * count


@pytest.mark.parametrize(("lag", "words"), [(1, "never waits"), (7, "always waits")])
def test_a_target_out_of_reach_leaves_alpha_alone_and_is_named(lag, words, caplog):
    held_out = pairs_of(*lengthy(random.Random(0), 20))
    model, criterion = begin(held_out, target_lag=lag)
    alpha = criterion.alpha
    learn(model, criterion, lengthy, 40)
    criterion.before_validation(model, held_out)
    (line,) = (record.message for record in caplog.records if record.levelname == "WARNING")
    assert f"--target-lag {lag} cannot be reached" in line and words in line
    assert criterion.alpha == alpha


@pytest.mark.parametrize("odds", [-50, 50], ids=["too early", "too late"])
def test_a_target_within_reach_moves_alpha_towards_it(odds):
    model, criterion = begin(pairs_of(*lengthy(random.Random(0), 20)), target_lag=4.5)
    model.core.gate.decide.bias.data.fill_(odds)
    alpha = criterion.alpha
    learn(model, criterion, lengthy, 20, rate=0)
    assert (criterion.alpha - alpha) * odds > 0


def test_the_default_target_is_half_the_source_and_at_most_five_words():
    for words, lag in (6, 3), (12, 5), (1, 1):
        assert begin([("4 " * words, "4")])[1].target == Target("lag", lag)


@pytest.mark.parametrize("system", ["ctc_wait", "ctc_wait_free"])
def test_the_control_measures_a_path_as_the_scorer_measures_its_trace(system):
    translator, rng = random_translator(system), random.Random(0)
    card, texts = translator.model.card, [" ".join(rng.choices("abcdef", k=9)) for _ in range(20)]
    for trace in translator.translate(texts, split=False, checks=False):
        source, target = card.source.ids(trace.source_pieces), card.target.ids(trace.pieces)
        (found,) = path_lags(card, [*source, EOS], [*target, EOS], [[*trace.piece_delays, 10]])
        expected = mean_lags(0.0, [trace], [len(trace.delays)])
        assert found == (0.0, expected.lag, expected.latency + trace.forced_waits)
