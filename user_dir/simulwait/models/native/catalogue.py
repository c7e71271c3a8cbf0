"""Our backbones by the names that stored models know them by."""

from typing import Any

from simulwait.models.native.gated_lstm import GatedLstm
from simulwait.models.native.gated_transformer import GatedTransformer
from simulwait.models.native.lstm import Lstm, LstmSize
from simulwait.models.native.multipath import MultipathSize
from simulwait.models.native.multipath_lstm import MultipathLstm
from simulwait.models.native.multipath_transformer import MultipathTransformer, TransformerSize

_BACKBONES: dict[str, tuple[Any, Any]] = {
    "lstm": (Lstm, LstmSize),
    "gated_lstm": (GatedLstm, LstmSize),
    "gated_transformer": (GatedTransformer, TransformerSize),
    "multipath_lstm": (MultipathLstm, MultipathSize),
    "multipath_transformer": (MultipathTransformer, TransformerSize),
}


def untrained(name: str, size: dict[str, Any]) -> Any:
    module, size_class = _BACKBONES[name]
    return module(size_class(**size))
