"""CTC-wait on a language whose right waits are known.

A speaker says "well", hesitates up to three times, and says two words. The translation has the
two words between quotation marks. So the model must wait at each hesitation, and nowhere else.
"""

import random
from statistics import fmean

import pytest
import torch

from helpers import padded
from simulwait.models.native.card import Card
from simulwait.models.native.gated_lstm import GatedLstm
from simulwait.models.native.kernels import Kernels
from simulwait.models.native.loading import as_model
from simulwait.models.native.lstm import LstmSize
from simulwait.models.translator import Translator
from simulwait.text.symbols import EOS
from simulwait.text.vocabulary import Vocabulary
from simulwait.training.losses.ctc_wait import SATURATION_WEIGHT, Batch, Sample, ctc_wait_terms
from simulwait.training.steering import Steering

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


@pytest.mark.parametrize("alpha", [0.3, None], ids=["fixed", "steered"])
@pytest.mark.parametrize("seed", range(4))
def test_a_tiny_model_learns_to_wait_exactly_where_it_must(seed, alpha):
    """A model that never waits, or always does, has under 30% of these paths right."""
    torch.manual_seed(seed)
    rng, model = random.Random(seed), GatedLstm(LstmSize(15, 15, 32, 32, 1, 32, 32, 1, 32, 0.0))
    optimizer = torch.optim.Adam(model.parameters(), 1e-2, betas=(0.9, 0.98), fused=True)
    words = Vocabulary(list(map(str, range(15))))
    card = Card(words, words, system="ctc_wait", backbone="gated_lstm", delay_penalty=alpha)
    sources, targets, reads = sentences(rng, 60)
    least = fmean(read[1] - 1 for read in reads)  # the latency of the right paths
    steering = None if alpha else Steering(card, as_text(sources), least)
    for update in range(300):
        if steering:
            steering.before_update(update, lambda: as_model(card, model))
        source, target, _ = map(padded, sentences(rng, 32))
        batch = Batch(source, target.roll(1, dims=1), target)
        sample, kernels = Sample(torch.rand(target.shape), torch.arange(4)), Kernels()
        terms = ctc_wait_terms(model, kernels, batch, card.delay_penalty, 0, sample)
        optimizer.zero_grad()
        ((sum(terms[:3]) + SATURATION_WEIGHT * terms.saturation) / target.numel()).backward()
        optimizer.step()
    traces = Translator(as_model(card, model)).translate(as_text(sources))
    assert [trace.text for trace in traces] == as_text(targets)
    assert [trace.piece_delays for trace in traces] == [[*read[:3], read[2]] for read in reads]
