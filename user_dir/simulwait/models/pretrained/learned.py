"""What `simulwait learn` writes beside the weights that it has tuned."""

from dataclasses import asdict, dataclass
from pathlib import Path

from simulwait.core.errors import InputError
from simulwait.models.pretrained import languages
from simulwait.text.files import read_versioned, write_json

NAME, FORMAT = "simulwait.json", 1


@dataclass(frozen=True)
class Learned:
    model: str  # that it was tuned from
    source_lang: str
    target_lang: str
    length_ratio: float  # target tokens for each source word
    lags: list[tuple[float, float]]  # as in ``ModelInfo``

    def write(self, folder: Path) -> None:
        write_json(folder / NAME, {"format": FORMAT, **asdict(self)})

    def languages(self, name: object, *asked: str | None) -> tuple[str, str]:
        own = self.source_lang, self.target_lang
        for tag, known in zip(asked, own, strict=True):
            if tag and languages.named(tag) != languages.named(known):
                raise InputError(f"{name} has learned to wait for {' into '.join(own)} only")
        return own


def read_learned(folder: Path) -> Learned | None:
    if not (path := folder / NAME).is_file():
        return None
    fields = read_versioned(path, FORMAT)
    try:
        return Learned(**{name: fields[name] for name in Learned.__annotations__})
    except KeyError as error:
        raise InputError(f"{path}: lacks {error}") from None
