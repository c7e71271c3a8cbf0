"""Our backbones by the names that stored models know them by."""

from typing import Any

from simulwait.networks.input_feeding import Lstm
from simulwait.networks.lstm import GatedLstm, LstmSize
from simulwait.networks.multipath import MultipathSize
from simulwait.networks.multipath_lstm import MultipathLstm
from simulwait.networks.multipath_transformer import (
    GatedTransformer,
    MultipathTransformer,
    TransformerSize,
)

_BACKBONES: dict[str, tuple[Any, Any]] = {
    "lstm": (Lstm, LstmSize),
    "gated_lstm": (GatedLstm, LstmSize),
    "gated_transformer": (GatedTransformer, TransformerSize),
    "multipath_lstm": (MultipathLstm, MultipathSize),
    "multipath_transformer": (MultipathTransformer, TransformerSize),
}


def untrained(name: str, size: dict[str, Any]) -> Any:
    """The backbone with this stored name and size, with fresh weights."""
    module, size_class = _BACKBONES[name]
    return module(size_class(**size))
