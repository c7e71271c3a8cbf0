"""One sentence's lattice under a CTC-wait model: where it would wait, and where it did.

Shapes: J target positions and S source positions, each with its ``</s>``.
"""

from dataclasses import dataclass

import numpy
import torch
from torch import Tensor

from simulwait import policies
from simulwait.core.batching import decode
from simulwait.core.decoder import Decoder
from simulwait.core.errors import InputError
from simulwait.core.model import Model, Prefix
from simulwait.networks.losses.ctc_wait import edges
from simulwait.networks.losses.lattice import log_path_sum
from simulwait.networks.model import NativeModel
from simulwait.policies.ctc_wait import FreePace, PaperPace, RolloutPace
from simulwait.policies.lag import setting_for
from simulwait.text.symbols import EOS

_MOST_PIECES = 200
_END = "</s>"


@dataclass(frozen=True)
class Lattice:
    """The cells of one target. Row j is the step that writes ``target[j]``, and column i the last
    source position that has been read."""

    source: list[str]  # the pieces, and </s>
    target: list[str]
    wait: numpy.ndarray  # [J, S], p(<wait>); it is 0 in the last column, where nothing is left
    path: list[int] | None = None  # for the translation: the column in which each piece was written
    posterior: numpy.ndarray | None = None  # [J, S], for a reference: p(piece j is written at i)


@dataclass(frozen=True)
class Inspection:
    """The lattice of the model's own greedy translation, and that of a reference."""

    translation: Lattice
    reference: Lattice | None


def _scores(
    model: Model, source: list[int], target: list[int], bias: float
) -> tuple[Tensor, Tensor]:
    """[J, S] each: the log-probability of each piece, and the log odds of waiting."""
    caches = list(model.prefetch([source], [None])) * len(source)
    pieces, odds = [], []
    for j, token in enumerate(target):
        prefixes = [Prefix(source[: i + 1], target[:j], cache) for i, cache in enumerate(caches)]
        prediction = model.predict(prefixes)
        assert prediction.wait
        odds.append(prediction.wait(bias, slice(None)))
        pieces.append(prediction.logits.log_softmax(dim=1)[:, token])
        caches = list(prediction.caches)
    return torch.stack(pieces).cpu(), torch.stack(odds).cpu()


def _wait(odds: Tensor) -> numpy.ndarray:
    return numpy.pad(odds[:, :-1].sigmoid().numpy(), [(0, 0), (0, 1)])


def _posterior(log_piece: Tensor, odds: Tensor, source: list[int], pace: str) -> numpy.ndarray:
    """An edge's posterior is the gradient of the log of the sum over all paths."""
    scores = log_piece[None].double(), odds[None].double()
    log_write, log_wait = edges(*scores, torch.tensor([source]))
    sizes = torch.tensor([len(source) - 1]), torch.tensor([len(odds) - 1])
    with torch.enable_grad():
        total = log_path_sum(log_write.requires_grad_(), log_wait, *sizes, pace)
        return torch.autograd.grad(total.sum(), log_write)[0][0].numpy()


@torch.no_grad()
def inspect(model: Model, text: str, reference: str | None, lag: float | None) -> Inspection:
    """Takes the text for one sentence. Without a ``lag``, the gate has the bias of training."""
    gate = model.info.own_wait
    has_gate = isinstance(gate, PaperPace | FreePace) and not isinstance(gate, RolloutPace)
    if not (isinstance(model, NativeModel) and has_gate):
        raise InputError("only a model that --criterion ctc_wait has trained can be inspected")
    if lag is not None:
        policies.OPTIONS["lag"].check(lag)
        if not model.info.lag_table:
            raise InputError("--lag needs a checkpoint whose lags a validation has measured")
        gate = type(gate)(setting_for(model.info.lag_table, lag))
    card = model.card
    pieces, meant = card.source.sentence_pieces(text), card.target.sentence_pieces(reference or "")
    if not 0 < len(pieces) <= _MOST_PIECES or len(meant) > _MOST_PIECES:
        raise InputError(f"a sentence to inspect must have from 1 to {_MOST_PIECES} pieces")

    decoder = Decoder(model, gate)
    written = decoder.begin()
    written.arrive(list(zip(pieces, card.source.ids(pieces), strict=True)), words=1)
    written.end(EOS)
    decode(decoder, [written])
    source, names = written.source, [*pieces, _END]
    _, odds = _scores(model, source, [*written.target, EOS], gate.setting)
    path = [positions - 1 for positions in (*written.visible, len(source))]
    translation = Lattice(names, [*map(model.piece, written.target), _END], _wait(odds), path)
    if reference is None:
        return Inspection(translation, None)
    log_piece, odds = _scores(model, source, [*card.target.ids(meant), EOS], gate.setting)
    posterior = _posterior(log_piece, odds, source, card.pace)
    return Inspection(translation, Lattice(names, [*meant, _END], _wait(odds), None, posterior))
