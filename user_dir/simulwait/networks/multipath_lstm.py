"""The paper's LSTM without input feeding, which would carry the path into the decoder's state."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from simulwait.networks.backbone import State
from simulwait.networks.kernels import run_lstm
from simulwait.networks.multipath import Multipath, MultipathSize


class MultipathLstm(Multipath):
    """The network of ``--arch lstm_multipath``."""

    def __init__(self, size: MultipathSize) -> None:
        super().__init__(size)
        self.encoder, self.decoder = (
            nn.ModuleList(nn.LSTM(size.width, size.width, batch_first=True) for _ in range(layers))
            for layers in (size.encoder_layers, size.decoder_layers)
        )
        self.combine = nn.Linear(3 * size.width, size.width)

    def _run(self, layers: nn.ModuleList, x: Tensor, state: State | None) -> tuple[Tensor, State]:
        """The state is (h, c, h, c, ...)."""
        after: State = ()
        for n, layer in enumerate(layers):
            before = (state[2 * n][None], state[2 * n + 1][None]) if state else None
            x, (h, c) = run_lstm(layer, self.drop(x), before)
            after += h[0], c[0]
        return self.drop(x), after

    def encode(self, tokens: Tensor, state: State | None) -> tuple[Tensor, State]:
        return self._run(self.encoder, self.embed(self.source_embedding, tokens), state)

    def prefixes(self, tokens: Tensor) -> Tensor:
        return self._run(self.decoder, self.embed(self.target_embedding, tokens), None)[0]

    def extend(self, token: Tensor, state: State, moving: Tensor) -> tuple[Tensor, State]:
        x = self.embed(self.target_embedding, token.unsqueeze(1))
        x, after = self._run(self.decoder, x, state)
        kept = zip(after, state or after, strict=True)
        return x.squeeze(1), tuple(torch.where(moving.unsqueeze(1), new, old) for new, old in kept)

    def attend(self, prefixes: Tensor, last: Tensor, memory: Tensor, read: Tensor) -> Tensor:
        context = functional.scaled_dot_product_attention(prefixes, memory, memory, read, scale=1)
        return self.drop(self.combine(torch.cat([context, prefixes, last], dim=2)).tanh())

    def attention_scores(
        self, prefixes: Tensor, last: Tensor, memory: Tensor, read: Tensor
    ) -> Tensor:
        return (prefixes @ memory.mT).unsqueeze(1)
