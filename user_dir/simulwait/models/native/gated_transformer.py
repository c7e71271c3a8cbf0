"""CTC-wait's gate on the multipath Transformer, in place of that model's read head."""

from torch import Tensor

from simulwait.models.native.backbone import Cell
from simulwait.models.native.gated_lstm import Gate
from simulwait.models.native.multipath_transformer import MultipathTransformer, TransformerSize


class GatedTransformer(MultipathTransformer):
    def __init__(self, size: TransformerSize) -> None:
        super().__init__(size)
        del self.head
        self.gate = Gate(2 * size.width)

    def wait_odds(self, cell: Cell, logits: Tensor, setting: float) -> Tensor:
        """The setting is a bias on the gate."""
        return self.gate.decode(cell.features, logits, setting)
