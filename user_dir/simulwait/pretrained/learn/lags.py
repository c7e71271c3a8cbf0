"""Measures a pretrained model's length ratio, and the lag that each setting of its policy gives."""

import sys
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import accumulate
from statistics import fmean, median

from tqdm import tqdm

from simulwait.core.batching import translate_by_each
from simulwait.core.decoder import Decoder
from simulwait.core.model import Model
from simulwait.policies.calibration import measure_settings
from simulwait.policies.waitk import FULL_SENTENCE
from simulwait.pretrained.profile import Profile
from simulwait.scoring.latency import reference_length

_RULE_LAGS = [2.0, 4.0, 7.0]
_WEIGHTS = {"wait": 0.45, "distance": 1.0, "agreement": 0.45, "clause_end": 0.55, "backlog": 0.18}
_WAIT_SETTINGS = [0.8, 2.0, 2.8, 3.6, 4.5, 5.6]
# A model that has hardly learned to wait needs greater settings, to reach this lag or this share of
# its sentences' length.
_MORE_SETTINGS, _FAR_ENOUGH, _FAR_SHARE = [6.8, 8.0, 9.5, 11.0, 13.0, 16.0], 6.0, 0.6
_BATCH_WORDS = 720  # at all settings together; more would take more memory than tuning adapters
_UNSEEN = 0.2  # LAAL is so much higher with references, whose lengths vary more.


def _in_small_batches(model: Model, policies: int) -> Model:
    model.info = replace(model.info, batch_positions=_BATCH_WORDS // policies)
    return model


def with_lags(
    blank: Profile,
    model_for: Callable[[Profile], Model],
    sources: Sequence[str],
    references: Sequence[str] | None,
) -> Profile:
    """The profile with its measured length ratio and lags.

    ``blank`` has a length ratio of 0, with which a tuned model's early ends are accepted.
    """
    tqdm.write(f"calibrating on {len(sources)} sentences", sys.stderr)
    whole = Decoder(_in_small_batches(model_for(blank), 1), FULL_SENTENCE)
    (full,) = translate_by_each([whole], sources, split=False)
    ratio = median(len(t.pieces or ()) / t.source_length for t in full)  # A few stop short.
    profile = replace(blank, length_ratio=ratio, weights=_WEIGHTS if blank.is_tuned else {})
    model = model_for(profile)
    lengths, unseen = [len(trace.delays) for trace in full], _UNSEEN
    if references:
        lengths, unseen = [reference_length(r, model.info.target_unit) for r in references], 0.0

    def measure(settings: list[float]) -> list[float]:
        in_batches = _in_small_batches(model, len(settings))
        measured = [point.lag for point in measure_settings(in_batches, settings, sources, lengths)]
        return [lag + unseen for lag in accumulate(measured, max)]

    settings = list(_WAIT_SETTINGS if blank.is_tuned else _RULE_LAGS)
    lags = measure(settings)
    enough = min(_FAR_ENOUGH, _FAR_SHARE * fmean(trace.source_length for trace in full))
    for more in _MORE_SETTINGS if blank.is_tuned else ():
        if lags[-1] < enough:
            settings, lags = [*settings, more], lags + measure([more])
    return replace(profile, lags=list(zip(accumulate(lags, max), settings, strict=True)))
