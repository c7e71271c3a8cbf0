"""Stores on a model's card which lag each setting of its own wait gives, for ``--lag``."""

import logging
from dataclasses import replace

import numpy

from simulwait.fairseq_plugin.models.base import SimultaneousModel
from simulwait.networks.loading import as_model
from simulwait.networks.lstm import GatedNetwork
from simulwait.networks.read_head import GREATEST_PRICE, LEAST_PRICE
from simulwait.policies.calibration import Calibration, Pairs, Point, Target

logger = logging.getLogger(__name__)

# Both run from the most eager setting to the most patient.
_LOG_PRICES = numpy.log(numpy.geomspace(GREATEST_PRICE, LEAST_PRICE, 9)).tolist()
_BIASES = [-16.0, -4.0, -2.5, -1.5, -0.75, 0.0, 0.75, 1.5, 2.5, 4.0, 16.0]
# A roll-out's bias is searched between these two. The last step is a sixteenth of a nat.
_ROLLOUT_BIASES, _HALVINGS = (-32.0, 32.0), 10


def calibrate(model: SimultaneousModel, held_out: Pairs, target: Target | None) -> dict[str, float]:
    """A gate also gets the bias that meets its ``target``. Returns figures for the log."""
    card, has_gate = model.card, isinstance(model.core, GatedNetwork)
    decoding = as_model(card, model.core.eval())
    calibration = Calibration(decoding, held_out, _BIASES if has_gate else _LOG_PRICES)
    log = {}
    if has_gate:
        point = calibration.nearest(target) if target else calibration.points[_BIASES.index(0)]
        card.wait_bias = point.setting
        log = {"lag": point.lag, "latency": point.latency, "wait_bias": point.setting}
    if target:
        least, greatest = (target.miss(calibration.points[end]) for end in (0, -1))
        if not least <= 0 <= greatest:
            miss, way = (least, "never") if least > 0 else (greatest, "always")
            logger.warning(
                "--target-%s %g cannot be reached: the model has %.2f if it %s waits",
                *(*target, target.value + miss, way),
            )
    card.lags, card.mean_source_length = calibration.rows(), calibration.mean_source_length()
    return log


def rollout_bias(model: SimultaneousModel, held_out: Pairs, target: Target) -> Point:
    """The bias on the logit of ``<wait>`` with which a roll-out is nearest to its ``target``."""
    (low, high), points = _ROLLOUT_BIASES, []
    for _ in range(_HALVINGS):
        bias = (low + high) / 2
        decoding = as_model(replace(model.card, wait_bias=bias), model.core.eval())
        points += Calibration(decoding, held_out, [bias]).points
        low, high = (low, bias) if target.miss(points[-1]) > 0 else (bias, high)
    return min(points, key=lambda point: abs(target.miss(point)))
