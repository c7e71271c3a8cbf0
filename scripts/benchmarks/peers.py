"""The peers in decoding. Both get our model's weights, so that all write equally much."""

from collections.abc import Callable
from typing import Any

import torch
from fairseq.data import LanguagePairDataset
from fairseq.models.lstm import LSTMDecoder, LSTMEncoder, LSTMModel
from fairseq.sequence_generator import SequenceGenerator
from fairseq.utils import apply_to_sample
from torch import Tensor
from torch.nn import functional

from simulwait.fairseq_plugin.data_folder import as_dictionary
from simulwait.networks.backbone import State
from simulwait.networks.card import Card
from simulwait.networks.input_feeding import DecodingLstm, Lstm
from simulwait.networks.kernels import Kernels
from simulwait.networks.kernels.inference import InferenceKernels
from simulwait.text.symbols import EOS


class Rereading(DecodingLstm):
    """Our decoder, under an encoder that takes the whole prefix at each read, by ``nn.LSTM``."""

    def __init__(self, model: Lstm) -> None:
        super().__init__(model, InferenceKernels("fp32"))
        self._model, self.encode = model, self._reread

    def _reread(self, tokens: Tensor, state: State | None) -> tuple[Tensor, State]:
        prefix = torch.cat([*(state or ()), tokens], dim=1)
        x = functional.embedding(prefix, self._model.table(self._model.source_embedding))
        for layer in self._model.encoder:
            x = Kernels().sequence(layer, x)
        return self._model.bridge(x)[:, -tokens.size(1) :], (prefix,)


def fairseq_lstm(ours: Lstm, card: Card) -> Any:
    """fairseq's ``lstm``, computing our full-sentence model."""
    size, width = ours.size, ours.size.decoder_hidden_size
    encoder = LSTMEncoder(
        as_dictionary(card.source), size.encoder_embed_dim, width, size.encoder_layers
    )
    decoder = LSTMDecoder(
        as_dictionary(card.target),
        size.decoder_embed_dim,
        width,
        width,
        size.decoder_layers,
        encoder_output_units=width,
    )
    weights = {
        "encoder.embed_tokens.weight": ours.source_embedding.weight,
        "decoder.embed_tokens.weight": ours.target_embedding.weight,
        "decoder.attention.input_proj.weight": torch.eye(width),
        "decoder.attention.output_proj.weight": ours.combine.weight,
        "decoder.fc_out.weight": ours.output.weight,
        "decoder.fc_out.bias": ours.output.bias,
    }
    for n, layer in enumerate(ours.encoder):
        weights |= {f"encoder.lstm.{name[:-1]}{n}": p for name, p in layer.named_parameters()}
    for n, gates in enumerate(ours.gates):
        weight, bias = gates.parameters()
        parts = weight[:, :-width], weight[:, -width:], bias, torch.zeros_like(bias)
        names = "weight_ih", "weight_hh", "bias_ih", "bias_hh"
        weights |= {f"decoder.layers.{n}.{name}": p for name, p in zip(names, parts, strict=True)}
    model = LSTMModel(encoder, decoder)
    model.load_state_dict(weights)
    # Our decoder starts from zero, and not from the encoder's last state.
    encode = encoder.forward
    encoder.forward = lambda **inputs: _from_zero(*encode(**inputs))
    return model.to(ours.output.weight.device).eval()


def _from_zero(memory: Tensor, h: Tensor, c: Tensor, padding: Tensor) -> tuple[Tensor, ...]:
    return memory, h.zero_(), c.zero_(), padding


def fairseq_generate(ours: Lstm, card: Card, sources: list[str]) -> Callable[[], list[str]]:
    """What ``fairseq-generate --beam 1`` times: its generator, on batches that are ready."""
    model, device = fairseq_lstm(ours, card), ours.output.weight.device
    ids = [torch.tensor([*card.source.encode(s), EOS]) for s in sources]
    data = LanguagePairDataset(ids, list(map(len, ids)), model.encoder.dictionary)
    rows = data.batch_by_size(data.ordered_indices(), max_tokens=12_000)  # the program's default
    batches = [
        apply_to_sample(lambda t: t.to(device), data.collater([data[i] for i in r])) for r in rows
    ]
    generator = SequenceGenerator(
        [model], model.decoder.dictionary, beam_size=1, max_len_a=3, max_len_b=17
    )

    def generate() -> list[str]:
        texts = {}
        for batch in batches:
            for index, found in zip(
                batch["id"].tolist(), generator.generate([model], batch), strict=True
            ):
                pieces = [card.target.symbols[token] for token in found[0]["tokens"][:-1].tolist()]
                texts[index] = card.target.text(pieces)
        return [texts[index] for index in sorted(texts)]

    return generate
