"""What `simulwait learn` has measured of a model. It is in the folder with any tuned weights."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path

from simulwait.core.errors import InputError
from simulwait.policies.evidence import SignWeights
from simulwait.pretrained import PROFILE
from simulwait.text import languages
from simulwait.text.files import read_versioned, write_json

FORMAT = 2  # Format 1 has only the first five fields.
_WEIGHTS_OF_FORMAT_1 = {"wait": 1.0, "backlog": 0.25, "peak": 0.6}


@dataclass(frozen=True)
class Profile:
    """A model's measured lags, length ratio and attention heads, for one pair of languages."""

    model: str  # that it was measured on, or tuned from
    source_lang: str
    target_lang: str
    length_ratio: float  # target units for each source word
    lags: Sequence[tuple[float, float]]  # as in ``ModelInfo``
    is_tuned: bool = True  # If not, the folder has no weights, and those of ``model`` are used.
    heads: Sequence[Sequence[int]] = ()  # as in ``Alignment``
    attention_scale: float = 1.0
    # The ``SignWeights`` with which a tuned model's lags were measured.
    weights: Mapping[str, float] = field(default_factory=_WEIGHTS_OF_FORMAT_1.copy)

    def write(self, folder: Path) -> None:
        write_json(folder / PROFILE, {"format": FORMAT, **asdict(self)})

    def languages(self, name: object, *asked: str | None) -> tuple[str, str]:
        measured = self.source_lang, self.target_lang
        for tag, known in zip(asked, measured, strict=True):
            if tag and languages.named(tag) != languages.named(known):
                raise InputError(f"{name} was made for {' into '.join(measured)} only")
        return measured


def read_profile(folder: Path) -> Profile | None:
    """The profile in a folder, or None if the folder has none."""
    if not (path := folder / PROFILE).is_file():
        return None
    fields = read_versioned(path, FORMAT)
    try:
        profile = Profile(**{name: value for name, value in fields.items() if name != "format"})
        SignWeights(**profile.weights)
    except TypeError as error:
        raise InputError(f"{path}: is not a profile ({error})") from None
    return profile
