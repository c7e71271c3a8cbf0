"""The weights of T5, Marian, M2M-100, NLLB and mBART, under common names."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

ACTIVATIONS = "relu", "gelu", "gelu_new", "swish", "silu"


class Block(NamedTuple):
    """An attention block or a feed-forward block. The ``inputs`` of the first project the queries,
    keys and values. The second has one input, and perhaps a gate as well."""

    norm: nn.Module
    inputs: Sequence[nn.Linear]
    output: nn.Linear


class Stack(NamedTuple):
    """The weights of an encoder or a decoder."""

    embeddings: Tensor  # [types, D], to be multiplied by ``scale``
    scale: float
    positions: Tensor  # [positions, D]; the last row is used for all later positions
    relative: Tensor  # [2R + 1, heads or 1], a bias for each distance from query to key
    first_norm: nn.Module | None
    layers: list[list[Block]]
    last_norm: nn.Module | None
    heads: int


class Layers(NamedTuple):
    """The weights of a whole encoder-decoder."""

    encoder: Stack
    decoder: Stack
    output: Tensor  # [V, D]
    output_bias: Tensor | None
    activation: str
    scales_queries: bool = True
    norms_first: bool = True


def _t5_stack(stack: Any) -> Stack:
    def block(layer: Any) -> Block:
        *inputs, output = (part for part in layer.modules() if isinstance(part, nn.Linear))
        return Block(layer.layer_norm, inputs, output)

    first, table = stack.block[0].layer[0].SelfAttention, stack.embed_tokens.weight
    reach = first.relative_attention_max_distance
    relative = first.compute_bias(1, 2 * reach + 1, past_seen_tokens=reach)[0, :, 0].T
    layers = [[block(layer) for layer in item.layer] for item in stack.block]
    nowhere = torch.zeros(1, table.size(1))
    return Stack(table, 1, nowhere, relative, None, layers, stack.final_layer_norm, first.n_heads)


def _bart_stack(stack: Any) -> Stack:
    def blocks(layer: Any) -> list[Block]:
        listed = []
        for name in "self_attn", "encoder_attn":
            if attention := getattr(layer, name, None):
                inputs = attention.q_proj, attention.k_proj, attention.v_proj
                listed.append(
                    Block(getattr(layer, f"{name}_layer_norm"), inputs, attention.out_proj)
                )
        return [*listed, Block(layer.final_layer_norm, [layer.fc1], layer.fc2)]

    places, table = stack.embed_positions, stack.embed_tokens.weight
    positions = places.weight if isinstance(places, nn.Embedding) else places.weights
    return Stack(
        embeddings=table,
        scale=table.size(1) ** 0.5 if stack.config.scale_embedding else 1,
        positions=positions[getattr(places, "offset", 0) :],
        relative=torch.zeros(1, 1),
        first_norm=getattr(stack, "layernorm_embedding", None),
        layers=[blocks(layer) for layer in stack.layers],
        last_norm=getattr(stack, "layer_norm", None),
        heads=stack.layers[0].self_attn.num_heads,
    )


def _activation(config: Any) -> str:
    return str(config.dense_act_fn if config.model_type == "t5" else config.activation_function)


def has_known_layers(config: Any) -> bool:
    """Whether ``layers_of`` can read a network with this configuration."""
    is_known = config.model_type in ("t5", "marian", "m2m_100", "mbart")
    return is_known and _activation(config) in ACTIVATIONS


def layers_of(network: Any) -> Layers:
    """The weights of one of transformers' networks, under our names."""
    config, output = network.config, network.lm_head.weight
    stacks, activation = (network.get_encoder(), network.get_decoder()), _activation(config)
    if config.model_type == "t5":
        encoder, decoder = map(_t5_stack, stacks)
        output = output * config.d_model**-0.5 if config.scale_decoder_outputs else output
        return Layers(encoder, decoder, output, None, activation, scales_queries=False)
    encoder, decoder = map(_bart_stack, stacks)
    bias, norms_first = getattr(network, "final_logits_bias", None), config.model_type != "marian"
    return Layers(encoder, decoder, output, bias, activation, norms_first=norms_first)
