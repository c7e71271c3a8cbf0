"""The roll-out's loss against oracles that owe nothing to it, and its steps against decoding."""

import itertools
import math

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from helpers import padded, random_lstm, random_sentences, using
from simulwait.networks.input_feeding import with_input_feeding
from simulwait.networks.kernels import Kernels
from simulwait.networks.kernels.training import TrainingKernels
from simulwait.networks.loading import as_backbone
from simulwait.networks.losses.rollout import Rollout, wait_token_rollout
from simulwait.networks.losses.rollout_terms import ctc_loss, rollout_terms
from simulwait.networks.losses.waitk import waitk_logits
from simulwait.networks.lstm import GatedLstm
from simulwait.text.symbols import EOS, PAD, WAIT


def collapse(path):
    return [token for token, _ in itertools.groupby(path) if token != WAIT]


def sum_over_paths(probs, target):
    paths = itertools.product({WAIT, *target}, repeat=len(probs))
    spelling = (path for path in paths if collapse(path) == target)
    return sum(math.prod(row[token] for row, token in zip(probs, p, strict=True)) for p in spelling)


def by_hand(model, source, target):
    """One sentence's roll-out as docs/method.md words it, with the decoders' own step."""
    backbone, pieces = as_backbone(model, feeds_wait=True), len(source) - 1
    memory, _ = backbone.encode(torch.tensor([source]), None)
    state, previous, steps, left = backbone.start(memory), EOS, [], list(target)
    while left:
        seen, reading = min(len(steps) + 1, pieces + 1), len(steps) < pieces
        logits, state, *_ = backbone.score(
            torch.tensor([previous]), state, memory, torch.tensor([seen])
        )
        own = int(logits.argmax())
        delay = reading and (own == WAIT or (own == previous and own not in (left[0], EOS)))
        if not reading:
            logits[0, WAIT] = -math.inf
        previous = own if delay else left.pop(0)
        steps.append((logits[0].double().softmax(dim=0).tolist(), previous, delay))
    return steps


def terms_of(model, sources, targets, kernels=None):
    source, target = padded(sources), padded(targets)
    with using(kernels or Kernels()):
        rollout = wait_token_rollout(model, source, target)
    return rollout_terms(rollout, target, (source != PAD).sum(dim=1) - 1)


@pytest.mark.parametrize("seed", [0, 3, 4, 5])
def test_every_term_of_a_batch_equals_the_sum_over_each_sentences_paths(seed):
    model = random_lstm(seed, types=7).requires_grad_(False)
    sources, targets = random_sentences(seed, 8, 4, 7), random_sentences(seed + 100, 8, 3, 7)
    # Random weights may never wait, so <wait> is made likelier until they do.
    while not terms_of(model, sources, targets).waits:
        model.output.bias[WAIT] += 0.5
    expected = dict.fromkeys(
        ["cross_entropy", "ctc", "delay_penalty", "waits", "repeats", "no_path"], 0
    )
    for source, target in zip(sources, targets, strict=True):
        steps = by_hand(model, source, target)
        for probs, token, delay in steps:
            if delay:
                expected["delay_penalty"] -= math.log(1 - probs[token])
                expected["waits" if token == WAIT else "repeats"] += 1
            else:
                expected["cross_entropy"] -= math.log(probs[token])
        total = sum_over_paths([probs for probs, _, _ in steps], target)
        expected["ctc"] -= math.log(total) if total else 0
        expected["no_path"] += not total
    found = {
        name: float(term) for name, term in terms_of(model, sources, targets)._asdict().items()
    }
    assert expected["waits"] + expected["repeats"] > 0
    assert found == pytest.approx(expected, rel=1e-4)


@given(st.integers(1, 12), st.integers(0, 30))
def test_uniform_outputs_give_the_closed_form_of_the_alignment_count(labels, spare):
    steps, types = labels + spare, 50
    log_probs = torch.full((steps, 1, 1 + labels), -math.log(types), dtype=torch.float64)
    loss, has_path = ctc_loss(log_probs, 4 + torch.arange(labels)[None], torch.tensor([steps]))
    alignments = math.comb(steps + labels, steps - labels)
    assert has_path and float(loss) == pytest.approx(steps * math.log(types) - math.log(alignments))


@pytest.mark.parametrize("term", ["cross_entropy", "ctc", "delay_penalty"])
def test_gradcheck(term):
    target, pieces = padded([[4, 5, EOS], [4, 4, EOS], [5, EOS]]), torch.tensor([3, 3, 1])
    outputs = [[WAIT, 4, 4, 5, EOS], [4, WAIT, 4, EOS], [5, EOS]]
    delayed = [[1, 0, 1, 0, 0], [0, 1, 0, 0], [0, 0]]
    cells = [(step, row) for row, tokens in enumerate(outputs) for step in range(len(tokens))]
    step, sentence = torch.tensor(cells).t()
    output, delays = (torch.tensor([*itertools.chain(*rows)]) for rows in (outputs, delayed))

    def loss(logits):
        rollout = Rollout(logits, step, sentence, output, delays.bool(), torch.tensor([5, 4, 2]))
        return getattr(rollout_terms(rollout, target, pieces), term)

    torch.manual_seed(0)
    assert torch.autograd.gradcheck(loss, torch.randn(len(cells), 6).double().requires_grad_())


def test_a_doubled_token_without_room_for_a_blank_trains_on_the_other_terms_and_is_counted():
    model = random_lstm().train()
    with torch.no_grad():
        model.output.bias[WAIT] = -50
    terms = terms_of(model, [[4, EOS]], [[5, 6, 6, EOS]], TrainingKernels(model.output.weight))
    (terms.cross_entropy + terms.ctc + terms.delay_penalty).backward()
    assert terms.no_path == 1 and terms.ctc == 0 and terms.cross_entropy > 0
    assert all(parameter.grad.isfinite().all() for parameter in model.parameters())


def test_a_model_that_is_certain_to_wait_has_a_finite_loss():
    model = random_lstm().train()
    with torch.no_grad():
        model.output.bias[WAIT] = 200
    terms = terms_of(model, [[4, 5, 6, EOS], [EOS]], [[5, EOS], [EOS]])
    loss = terms.cross_entropy + terms.ctc + terms.delay_penalty
    loss.backward()
    assert terms.waits == 3 and loss.isfinite()
    assert all(parameter.grad.isfinite().all() for parameter in model.parameters())


def test_a_gated_translator_keeps_its_scores_when_it_gets_input_feeding():
    gated = random_lstm(kind=GatedLstm).requires_grad_(False)
    gated.combine.weight[:, -gated.size.decoder_hidden_size :] = 0  # These are not kept.
    source = padded(random_sentences(1, 6))
    fed = padded([[EOS, *target[:-1]] for target in random_sentences(2, 6)])
    found, expected = (waitk_logits(m, 2, source, fed) for m in (with_input_feeding(gated), gated))
    torch.testing.assert_close(found[fed != PAD], expected[fed != PAD], atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("k", [1, 3, 100])
def test_wait_k_trains_on_the_scores_that_decoding_computes(k):
    model = random_lstm().requires_grad_(False)
    sources, targets = random_sentences(1, 6), random_sentences(2, 6)
    fed = [[EOS, *target[:-1]] for target in targets]
    batch = waitk_logits(model, k, padded(sources), padded(fed))
    backbone = as_backbone(model)
    for row, (source, tokens) in enumerate(zip(sources, fed, strict=True)):
        state = None
        for j, token in enumerate(tokens):
            memory, _ = backbone.encode(torch.tensor([source[: k + j]]), None)  # the prefix alone
            seen = torch.tensor([memory.size(1)])
            logits, state, *_ = backbone.score(
                torch.tensor([token]), state or backbone.start(memory), memory, seen
            )
            torch.testing.assert_close(batch[row, j], logits[0], atol=1e-4, rtol=1e-4)
