"""CTC-wait on a language whose right waits are known.

A speaker says "well", hesitates up to three times, and says two words. The translation has the
two words between quotation marks. So the model must wait at each hesitation, and nowhere else.
"""

import random
from statistics import fmean

import pytest
import torch

from helpers import SEED, cells_of, padded, random_translator
from simulwait.models.native.card import Card
from simulwait.models.native.gated_lstm import GatedLstm
from simulwait.models.native.loading import as_model
from simulwait.models.native.lstm import LstmSize
from simulwait.models.translator import Translator
from simulwait.text.symbols import EOS
from simulwait.text.vocabulary import Vocabulary
from simulwait.training.lag_control import LagController, measure
from simulwait.training.losses.ctc_wait import SATURATION_WEIGHT, Batch, Sample, ctc_wait_terms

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


def new_card(**settings):
    words = Vocabulary(list(map(str, range(15))))
    return Card(words, words, system="ctc_wait", backbone="gated_lstm", **settings)


def pairs_of(sources, targets):
    return list(zip(as_text(sources), as_text(targets), strict=True))


def learn(card, language, seed, controller, updates):
    torch.manual_seed(seed + 100 * SEED)
    rng, model = random.Random(seed), GatedLstm(LstmSize(15, 15, 32, 32, 1, 32, 32, 1, 32, 0.0))
    optimizer = torch.optim.Adam(model.parameters(), 1e-2, betas=(0.9, 0.98), fused=True)
    for update in range(updates):
        if controller:
            controller.before_update(update, lambda: as_model(card, model))
        sources, targets, *_ = language(rng, 32)
        source, target = padded(sources), padded(targets)
        batch = Batch(source, padded([[EOS, *row[:-1]] for row in targets]), target)
        sample = Sample(torch.rand(target.shape), torch.arange(4))
        _, terms = ctc_wait_terms(cells_of(model), batch, card.delay_penalty, 0, sample)
        optimizer.zero_grad()
        ((sum(terms[:3]) + SATURATION_WEIGHT * terms.saturation) / target.numel()).backward()
        optimizer.step()
    return as_model(card, model)


@pytest.mark.parametrize("alpha", [0.3, None], ids=["fixed", "controlled"])
@pytest.mark.parametrize("seed", range(4))
def test_a_tiny_model_learns_to_wait_exactly_where_it_must(seed, alpha):
    """A model that never waits, or always does, has under 30% of these paths right."""
    sources, targets, reads = sentences(random.Random(10 + seed), 60)
    least = fmean(read[1] - 1 for read in reads)  # the latency of the right paths
    card = new_card(delay_penalty=alpha, target_latency=None if alpha else least)
    controller = None if alpha else LagController(card, pairs_of(sources, targets))
    model = learn(card, sentences, seed, controller, 300)
    traces = Translator(model).translate(as_text(sources))
    assert [trace.text for trace in traces] == as_text(targets)
    assert [trace.piece_delays for trace in traces] == [[*read[:3], read[2]] for read in reads]


@pytest.mark.parametrize("lag", [2.5, 4])
def test_a_target_lag_is_reached_where_the_source_is_the_longer(lag, caplog):
    card, rng = new_card(target_lag=lag), random.Random(10)
    controller = LagController(card, pairs_of(*talkative(rng, 192)))
    model = learn(card, talkative, 0, controller, 200)
    controller.set_bias(model)
    unseen = pairs_of(*talkative(rng, 300))
    assert measure(model, unseen, card.wait_bias)["lag"] == pytest.approx(lag, abs=0.5)
    assert not caplog.records


def controlled(target_lag):
    """A random model, and references so long that even wait-1 has a lag of over 1."""
    model, rng = random_translator("ctc_wait").model, random.Random(0)
    pairs = [(" ".join(rng.choices("abcdef", k=12)), "a " * 99) for _ in range(20)]
    model.card.target_lag = target_lag
    return model, pairs, LagController(model.card, pairs)


@pytest.mark.parametrize(("lag", "words"), [(1, "never waits"), (13, "always waits")])
def test_a_target_out_of_reach_leaves_alpha_alone_and_is_named_once(lag, words, caplog):
    model, _, controller = controlled(lag)
    alpha = model.card.delay_penalty
    for update in 20, 40:
        assert controller.before_update(update, lambda: model)
        controller.set_bias(model)
    (line,) = caplog.messages
    assert f"--target-lag {lag} cannot be reached" in line and words in line
    assert model.card.delay_penalty == alpha


def test_a_target_within_reach_moves_alpha_towards_it():
    model, pairs, _ = controlled(None)
    least, now, most = (measure(model, pairs, bias)["lag"] for bias in (-99, 0, 99))
    sooner = now - least > most - now
    model, _, controller = controlled((now + (least if sooner else most)) / 2)
    alpha = model.card.delay_penalty
    controller.before_update(20, lambda: model)
    assert model.card.delay_penalty > alpha if sooner else model.card.delay_penalty < alpha


def test_the_default_target_is_half_the_source_and_at_most_five_words():
    for words, lag in (6, 3), (12, 5), (1, 1):
        LagController(card := new_card(), [("4 " * words, "4")])
        assert (card.target_lag, card.target_latency) == (lag, None)
