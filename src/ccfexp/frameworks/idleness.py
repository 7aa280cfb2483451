"""Noticing a framework that is the Original under another name."""

from itertools import islice

import torch
from pytorch_lightning import LightningModule

from ccfexp.frameworks.base import Framework

_BATCHES = 4


def changes_nothing(module: Framework, epoch: int) -> bool:
    """Whether its loss and scores equal the Original's, on a few of that epoch's batches."""
    own = [cls for cls in type(module).__mro__ if cls not in Framework.__mro__]
    # A framework with a training loop or starting weights of its own acts outside its loss.
    hooks = {name for cls in own for name in vars(cls) if not name.startswith("_")}
    if not own or module.needs_original or hooks & {*dir(LightningModule), "epoch_batches"}:
        return False
    plain = Framework(module.model)
    plain.loss = module.loss
    module.train().model.eval()  # no dropout, so that two passes agree
    try:
        for batch in islice(module.epoch_batches(epoch), _BATCHES):
            ranked = (batch.users, batch.history, batch.negatives)
            if not (
                _agree(module.objective(batch), plain.objective(batch))
                and _agree(module.rank_scores(*ranked), plain.rank_scores(*ranked))
            ):
                return False
        return True
    finally:
        module.eval()


def _agree(own: torch.Tensor, plain: torch.Tensor) -> bool:
    return torch.allclose(own.to(plain.dtype), plain, 1e-6, 0)
