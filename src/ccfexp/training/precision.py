"""What other precisions ask of the code around a model."""

from typing import Any

from pytorch_lightning import LightningModule
from pytorch_lightning.plugins import DoublePrecision


class DoubleWeights(DoublePrecision):
    """Lightning's own would rebuild each batch, which is frozen and holds little but indices."""

    def convert_input(self, data: Any) -> Any:
        return data


def can_fuse(module: LightningModule) -> bool:
    """A fused optimiser unscales the gradients itself, which is too late for clipping them."""
    trainer = module._trainer
    return not (trainer and trainer.gradient_clip_val and "mixed" in trainer.precision)
