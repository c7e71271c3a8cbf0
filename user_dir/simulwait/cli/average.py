"""Average the weights of checkpoints. The result has the settings and the lags of the first."""

import argparse
import io
from pathlib import Path

from simulwait.core.errors import InputError
from simulwait.text.files import check_output, replacing


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declares the flags of `simulwait average`."""
    add = parser.add_argument
    add("checkpoints", type=Path, nargs="+", help="of one run, or of runs with the same start")
    add("--out", required=True, type=Path, metavar="FILE", help="the checkpoint to write")


def main(args: argparse.Namespace) -> None:
    """Runs `simulwait average`."""
    import torch

    from simulwait.networks.checkpoint import read_checkpoint

    check_output(args.out, *args.checkpoints)
    card, state = read_checkpoint(args.checkpoints[0])
    weights = state["model"]
    shapes = {name: tensor.shape for name, tensor in weights.items()}
    sums = {name: w.double() for name, w in weights.items() if w.is_floating_point()}
    for path in args.checkpoints[1:]:
        other, more = read_checkpoint(path)
        if not other.has_dictionaries_of(card):
            raise InputError(f"{path}: its dictionaries are not those of {args.checkpoints[0]}")
        if {name: tensor.shape for name, tensor in more["model"].items()} != shapes:
            raise InputError(f"{path}: its network is not that of {args.checkpoints[0]}")
        sums = {name: total + more["model"][name] for name, total in sums.items()}
    for name, total in sums.items():
        weights[name] = (total / len(args.checkpoints)).to(weights[name].dtype)
    state.pop("last_optimizer_state", None)  # It does not belong to these weights.
    torch.save(state, content := io.BytesIO())  # Its own error for a full disk names no cause.
    with replacing(args.out) as draft:
        draft.write_bytes(content.getbuffer())
