"""Rebuilding a trained module from its run folder, exactly as it was tested."""

import shutil
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from pytorch_lightning import LightningModule

from ccfexp.data.batches import TrainingData
from ccfexp.data.dataset import Dataset
from ccfexp.data.history import Timeline
from ccfexp.errors import RunError
from ccfexp.files import atomic_path
from ccfexp.frameworks.base import Framework
from ccfexp.frameworks.settings import LossSettings, TrainingSettings
from ccfexp.models.base import Recommender
from ccfexp.runner.components import Component, resolve_component
from ccfexp.runner.folder import RunFolder
from ccfexp.runner.plan import ORIGINAL
from ccfexp.runner.validation import check_fields
from ccfexp.seeds import derive_seed

_PREPARED, _ORIGINAL = "prepared.pt", "original"
_CHECKED_SCORES = 200_000


@dataclass(frozen=True)
class Recipe:
    """How a run's module is made, before training and again when it is reloaded."""

    model: Component
    framework: Component
    config: dict[str, Any]
    dataset: Dataset

    @property
    def has_own_code(self) -> bool:
        return bool(self.model.sources or self.framework.sources)

    def build(self) -> Framework:
        torch.manual_seed(derive_seed(self.config["seed"], "weights"))
        module: Framework = self.framework.build(self.model.build(self.dataset.sizes))
        return module

    def attach(self, module: Framework, original: Recommender | None) -> None:
        length, dataset = module.model.history_length, self.dataset
        data = TrainingData(dataset.training_log(), dataset.sizes, length, module.device)
        training = check_fields(TrainingSettings, self.config["training"])
        loss = check_fields(LossSettings, self.config["loss"])
        module.attach(data, training, loss, self.config["seed"], original)

    def load(self, folder: RunFolder) -> Framework:
        """The best epoch, ready to score on the CPU.

        Built-in classes keep all that scoring needs in their state dict. A user's `prepare` may
        have made buffers or any other object, so it runs again, on the same rows and seed.
        """
        with torch.random.fork_rng(devices=[]):
            module = self.build()
            if self.has_own_code:
                kept = RunFolder(folder / _ORIGINAL)
                self.attach(module, self.load_original(kept) if kept.path.exists() else None)
        with folder.reading(folder.best_weights) as path:
            module.load_state_dict(torch.load(path, weights_only=True))
        if (folder / _PREPARED).exists():
            with folder.reading(folder / _PREPARED) as path:
                for owner, name, value, is_array in torch.load(path, weights_only=True):
                    setattr(module.get_submodule(owner), name, value.numpy() if is_array else value)
        return module.eval()

    def load_original(self, folder: RunFolder) -> Recommender:
        plain = resolve_component(ORIGINAL, "framework", Framework)
        with torch.random.fork_rng(devices=[]):
            return Recipe(self.model, plain, self.config, self.dataset).load(folder).model


def keep_prepared(module: Framework, original: RunFolder | None, folder: RunFolder) -> None:
    """Store what a second `prepare` may not find again: plain values, and the Original's files."""
    inherited, values = vars(LightningModule()), []
    for owner, part in module.named_modules():
        for name, value in vars(part).items():
            is_array = isinstance(value, np.ndarray) and value.dtype.kind in "biuf"
            if is_array or isinstance(value, torch.Tensor):
                tensor = torch.as_tensor(value.copy() if is_array else value)
                values.append((owner, name, tensor.detach().cpu(), is_array))
            elif type(value) in (int, float) and name not in inherited:
                values.append((owner, name, value, False))
    with atomic_path(folder / _PREPARED) as scratch:
        torch.save(values, scratch)
    for file in original.path.glob("*.pt") if original else ():
        with atomic_path(folder / _ORIGINAL / file.name) as scratch:
            shutil.copyfile(file, scratch)


@torch.no_grad()
def check_reloaded(tested: Framework, reloaded: Framework, dataset: Dataset) -> None:
    n_users, n_items = dataset.sizes.n_users, dataset.sizes.n_items
    count = min(n_users, max(16, _CHECKED_SCORES // n_items))
    users = torch.as_tensor(np.linspace(0, n_users - 1, count).astype(np.int64))

    def scores(module: Framework) -> torch.Tensor:
        device, ends = module.device, torch.as_tensor(dataset.test.history_end)[users]
        timeline = Timeline(dataset.log, module.model.history_length, device)
        history = timeline.before(users.to(device), ends.to(device))
        catalogue = torch.arange(n_items, device=device)[None]
        return module.eval().rank_scores(users.to(device), history, catalogue).float().cpu()

    expected = scores(tested)
    if not torch.allclose(scores(reloaded), expected, 1e-4, 1e-4 * expected.std().item()):
        raise RunError(
            "The reloaded model scores otherwise than the tested one. Whatever scoring needs "
            "must come from the constructor or prepare(), or be a parameter or buffer."
        )
