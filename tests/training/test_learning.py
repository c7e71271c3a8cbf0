"""CTC-wait on a language whose right waits are known.

A speaker says "well", hesitates up to three times, and says two words. The translation has the
two words between quotation marks. So the model must wait at each hesitation, and nowhere else.
"""

import random

import pytest
import torch

from helpers import padded
from simulwait.models.native.card import Card
from simulwait.models.native.gated_lstm import GatedLstm
from simulwait.models.native.kernels.training import TrainingKernels
from simulwait.models.native.loading import as_model
from simulwait.models.native.lstm import LstmSize
from simulwait.models.translator import Translator
from simulwait.text.symbols import EOS
from simulwait.text.vocabulary import Vocabulary
from simulwait.training.losses.ctc_wait import Batch, Sample, ctc_wait_terms, warmed_up

WELL, UH, WORDS, QUOTE = 4, 5, range(6, 14), 14


def sentences(rng, count):
    """Sources, targets, and how much has been read when each target token is due."""
    triples = []
    for _ in range(count):
        words, pauses = rng.sample(WORDS, 2), rng.randrange(4)
        source, target = [WELL, *[UH] * pauses, *words, EOS], [QUOTE, *words, QUOTE, EOS]
        triples.append((source, target, [1, pauses + 2, pauses + 3, pauses + 4]))
    return zip(*triples, strict=True)


@pytest.mark.parametrize("seed", range(4))
def test_a_tiny_model_learns_to_wait_exactly_where_it_must(seed):
    """A model that never waits, or always does, has under 30% of these paths right."""
    torch.manual_seed(seed)
    rng, model = random.Random(seed), GatedLstm(LstmSize(15, 15, 32, 32, 1, 32, 32, 1, 32, 0.0))
    optimizer = torch.optim.Adam(model.parameters(), 1e-2, betas=(0.9, 0.98), fused=True)
    for update in range(250):
        source, target, _ = map(padded, sentences(rng, 32))
        batch = Batch(source, target.roll(1, dims=1), target)
        sample = Sample(torch.rand(target.shape), torch.arange(4))
        terms = ctc_wait_terms(
            model, TrainingKernels(model.output.weight), batch, warmed_up(0.3, update), 0, sample
        )
        optimizer.zero_grad()
        (sum(terms[:3]) / target.numel()).backward()
        optimizer.step()
    words = Vocabulary(list(map(str, range(15))))
    card = Card(words, words, system="ctc_wait", backbone="gated_lstm")
    sources, targets, reads = sentences(rng, 100)
    sources, targets = ([" ".join(map(str, s[:-1])) for s in side] for side in (sources, targets))
    traces = Translator(as_model(card, model.eval())).translate(sources)
    assert [trace.text for trace in traces] == targets
    assert [trace.piece_delays for trace in traces] == [[*read[:3], read[2]] for read in reads]
