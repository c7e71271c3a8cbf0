"""From what a user asks for to the policy that decodes."""

import math
from dataclasses import dataclass, replace

import numpy

from simulwait.backbones.base import Backbone
from simulwait.backbones.multipath import DecodingMultipath
from simulwait.card import Card
from simulwait.errors import InputError
from simulwait.policies import adaptive
from simulwait.policies.base import Policy
from simulwait.policies.delegated import Delegated
from simulwait.policies.gate import Gate
from simulwait.policies.wait_token import WaitToken
from simulwait.policies.waitk import FULL_SENTENCE, WaitK

_DEFAULT_LAG = 3.0


@dataclass(frozen=True)
class Request:
    """At most one policy. Without any, a model decodes as it was trained to."""

    waitk: int | None = None
    catch_up: bool = False
    lag: float | None = None
    confidence: float | None = None
    policy: adaptive.ShouldRead | None = None

    def __post_init__(self) -> None:
        if len(self.flags) > 1:
            raise InputError(f"{' and '.join(self.flags)} are different policies; give one")
        if self.waitk is not None and self.waitk < 1:
            raise InputError(f"--waitk must be at least 1, not {self.waitk}")
        if self.lag is not None and not self.lag >= 1:
            raise InputError(f"--lag must be at least 1, not {self.lag}")
        if self.confidence is not None and not 0 <= self.confidence <= 1:
            raise InputError(f"--confidence must be from 0 to 1, not {self.confidence}")

    @property
    def flags(self) -> list[str]:
        names = "waitk", "lag", "confidence", "policy"
        return [f"--{name}" for name in names if getattr(self, name) is not None]

    def or_default(self, card: Card) -> "Request":
        if self.flags:
            return self
        if card.waitk:
            return replace(self, waitk=card.waitk)
        return replace(self, lag=_DEFAULT_LAG if card.lags else math.inf)


def select_policy(card: Card, backbone: Backbone, request: Request) -> Policy:
    if isinstance(request.policy, Policy):
        return request.policy
    if card.system == "ctc_wait" and not request.flags:
        return Gate(card.wait_bias)
    if card.system == "ctc_wait" and card.lags and request.lag and request.lag < math.inf:
        return Gate(float(numpy.interp(request.lag, *zip(*card.lags[:-1], strict=True))))
    if card.system == "ctc_wait_rollout" or card.is_baseline:
        if flags := request.flags or ["--catch-up"] * request.catch_up:
            raise InputError(
                f"{flags[0]} does not apply to a {card.system} model: "
                "it decides by itself when to wait"
            )
        return Delegated() if card.is_baseline else WaitToken()
    request = request.or_default(card)
    if request.waitk:
        return WaitK(request.waitk, card.length_ratio if request.catch_up else 1.0)
    if request.catch_up:
        raise InputError("--catch-up needs --waitk with this model")
    if request.lag == math.inf:
        return FULL_SENTENCE
    if not isinstance(backbone, DecodingMultipath):
        raise InputError(f"{request.flags[0]} needs a multipath model; this one takes --waitk")
    if request.policy:
        return adaptive.Adaptive(request.policy)
    if request.confidence is not None:
        return adaptive.Adaptive(adaptive.below_confidence(request.confidence))
    if not (card.lags and request.lag):
        raise InputError("--lag needs a model that --criterion lattice has trained and validated")
    price = _price(card.lags, request.lag)
    return (
        adaptive.Adaptive(adaptive.learned(backbone.model.head, price)) if price else FULL_SENTENCE
    )


def _price(lags: list[list[float]], lag: float) -> float:
    """Between calibrated points, log price is linear in the lag. 0 stands for full sentences,
    which take over halfway from the most patient price."""
    *priced, (whole, _) = lags
    if lag > (priced[-1][0] + whole) / 2:
        return 0.0
    known, prices = zip(*priced, strict=True)
    return math.exp(numpy.interp(lag, known, numpy.log(prices)))
