"""COMET (Rei et al. 2022), by its makers' package and model."""

from collections.abc import Sequence

from simulwait.core.errors import InputError, require_extra

MODEL = "Unbabel/wmt22-comet-da"


def comet(sources: Sequence[str], hypotheses: Sequence[str], references: Sequence[str]) -> float:
    """From 0 to 100."""
    require_extra("comet", "--comet", "comet")
    import comet as package
    import torch

    try:
        model = package.load_from_checkpoint(package.download_model(MODEL))
    except KeyError:  # what it makes of any failed download
        raise InputError(f"{MODEL}: cannot be downloaded from Hugging Face") from None
    rows = zip(sources, hypotheses, references, strict=True)
    samples = [{"src": source, "mt": said, "ref": meant} for source, said, meant in rows]
    return 100 * float(model.predict(samples, gpus=int(torch.cuda.is_available())).system_score)
