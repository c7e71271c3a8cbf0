"""CTC-wait on a language whose right waits are known.

A speaker says "well", hesitates up to three times, and says two words. The translation has the
two words between quotation marks. So the model must wait at each hesitation, and nowhere else.
"""

import random

import torch

from helpers import padded
from simulwait.backbones.lstm import Lstm, LstmSize
from simulwait.decoding.batch import decode_batch
from simulwait.decoding.step import LengthLimit
from simulwait.kernels.training import TrainingKernels
from simulwait.losses.ctc_wait import ctc_wait_terms
from simulwait.losses.rollout import wait_token_rollout
from simulwait.policies.wait_token import WaitToken
from simulwait.symbols import EOS, PAD

WELL, UH, WORDS, QUOTE = 4, 5, range(6, 14), 14


def sentences(rng, count):
    """Sources, targets, and how much has been read when each target token is due."""
    triples = []
    for _ in range(count):
        words, pauses = rng.sample(WORDS, 2), rng.randrange(4)
        source, target = [WELL, *[UH] * pauses, *words, EOS], [QUOTE, *words, QUOTE, EOS]
        triples.append((source, target, [1, pauses + 2, pauses + 3, pauses + 4]))
    return zip(*triples, strict=True)


def share_of_perfect_paths(seed):
    torch.manual_seed(seed)
    rng, model = random.Random(seed), Lstm(LstmSize(15, 15, 32, 32, 1, 32, 32, 1, 32, 0.0))
    optimizer = torch.optim.Adam(model.parameters(), 1e-2, betas=(0.9, 0.98), fused=True)
    for _ in range(400):
        source, target, _ = map(padded, sentences(rng, 32))
        rollout = wait_token_rollout(model, TrainingKernels(model.output.weight), source, target)
        terms = ctc_wait_terms(rollout, target, (source != PAD).sum(dim=1) - 1)
        optimizer.zero_grad()
        ((terms.cross_entropy + terms.ctc + 0.15 * terms.delay_penalty) / target.numel()).backward()
        optimizer.step()
    sources, targets, reads = sentences(rng, 100)
    paths = decode_batch(model.eval().for_decoding(), WaitToken(), padded(sources), LengthLimit())
    right = zip(paths, targets, reads, strict=True)
    return sum((p.tokens, p.visible) == (target[:-1], read) for p, target, read in right) / 100


def test_a_tiny_model_learns_to_wait_exactly_where_it_must():
    """The method cannot regain a delay that it drops early on (docs/method.md), and about half
    of all seeds do. A model that never waits, or always does, has under 30% perfect paths."""
    assert any(share_of_perfect_paths(seed) >= 0.95 for seed in (3, 2, 1, 0))
