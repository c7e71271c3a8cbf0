"""LoRA (Hu et al. 2022), by PEFT: small matrices are tuned beside each of a frozen network's."""

from collections.abc import Iterator
from typing import Any

import torch
from peft import LoraConfig, inject_adapter_in_model
from peft.tuners.lora import LoraLayer
from torch import Tensor, nn

_ALPHA = 32


def _layers(network: Any) -> Iterator[tuple[str, Any]]:
    return (
        (name, layer) for name, layer in network.named_modules() if isinstance(layer, LoraLayer)
    )


def add_adapters(network: Any, rank: int) -> list[tuple[nn.Parameter, Tensor]]:
    """Returns the new parameters, each with the matrix whose size its rate is a share of."""
    with torch.random.fork_rng():
        torch.manual_seed(1)
        config = LoraConfig(r=rank, lora_alpha=_ALPHA, target_modules="all-linear")
        inject_adapter_in_model(config, network)
    tuned = []
    for _, layer in _layers(network):
        down, up = (side["default"].float().weight for side in (layer.lora_A, layer.lora_B))
        tuned += [(down, down), (up, layer.base_layer.weight)]
    return tuned


def changes(network: Any) -> dict[str, tuple[Tensor, Tensor]]:
    """For each adapted layer's name, two factors whose product is what its weight has gained."""
    by_layer = {}
    for name, layer in _layers(network):
        down, up = (side["default"].weight.detach().cpu() for side in (layer.lora_A, layer.lora_B))
        factors = up * layer.scaling["default"], down
        by_layer[name] = (factors[1].T, factors[0].T) if layer.fan_in_fan_out else factors
    return by_layer
