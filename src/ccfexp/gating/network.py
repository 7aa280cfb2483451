"""The small classifier."""

from itertools import pairwise

import torch
from torch import Tensor, nn

from ccfexp.gating.settings import NetworkSettings

_ROWS_AT_ONCE = 65_536
_LEAST_BATCH, _MOST_BATCH = 32, 4096


def make_network(inputs: int, outputs: int, settings: NetworkSettings) -> nn.Sequential:
    widths = [inputs, *[settings.hidden] * settings.layers]
    hidden = [part for pair in pairwise(widths) for part in (nn.Linear(*pair), nn.ReLU())]
    return nn.Sequential(*hidden, nn.Linear(widths[-1], outputs))


@torch.no_grad()
def logits_of(network: nn.Module, features: Tensor) -> Tensor:
    with torch.autocast(features.device.type, enabled=False):  # rounded scores would tie
        return torch.cat([network(part) for part in features.split(_ROWS_AT_ONCE)])


def batch_size(rows: int, steps_per_epoch: int) -> int:
    return min(max(-(-rows // steps_per_epoch), _LEAST_BATCH), _MOST_BATCH)
