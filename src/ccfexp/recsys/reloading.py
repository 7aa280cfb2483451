"""Making a run's module, and making it again from the run folder, exactly as it was tested."""

import shutil
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import torch
from pytorch_lightning import LightningModule

from ccfexp.config.components import Component
from ccfexp.config.validation import check_fields
from ccfexp.data.batches import TrainingData
from ccfexp.data.dataset import Dataset
from ccfexp.data.history import Timeline
from ccfexp.errors import RunError
from ccfexp.files import atomic_path
from ccfexp.frameworks.base import Framework
from ccfexp.frameworks.losses import CalledLoss, Loss
from ccfexp.frameworks.settings import TrainingSettings
from ccfexp.recsys.planning import KIND, ORIGINAL
from ccfexp.seeds import derive_seed
from ccfexp.store.folder import WEIGHTS, RunFolder
from ccfexp.store.identity import sources_digest

_PREPARED, _ORIGINAL = "prepared.pt", "original"
_CHECKED_SCORES = 200_000


@dataclass(frozen=True)
class Recipe:
    components: Mapping[str, Component]  # a run that only scores needs no loss
    config: dict[str, Any]
    dataset: Dataset

    def build(self) -> Framework:
        torch.manual_seed(derive_seed(self.config["seed"], "weights"))
        model = self.components["model"].build(self.dataset.sizes)
        module: Framework = self.components["framework"].build(model)
        if part := self.components.get("loss"):
            loss = (
                part.build() if isinstance(part.cls, type) else partial(part.cls, **part.settings)
            )
            module.loss = loss if isinstance(loss, Loss) else CalledLoss(loss)
        return module

    def attach(self, module: Framework, original: RunFolder | None) -> None:
        length, dataset = module.model.history_length, self.dataset
        data = TrainingData(
            dataset.training_log(), dataset.sizes, length, module.device, module.loss.pointwise
        )
        training = check_fields(TrainingSettings, self.config["training"])
        plain = replace(self, components={**self.components, "framework": ORIGINAL})
        theirs = plain.load(original).model if original else None
        module.attach(data, training, self.config["seed"], theirs)

    def keep_own_code(
        self, module: Framework, original: RunFolder | None, folder: RunFolder
    ) -> dict[str, dict[str, str]]:
        """Copy in a user's files, and what a second `prepare` may not find again."""
        copies = {}
        for key, part in self._own().items():
            for file, source in part.sources.items():
                with atomic_path(folder / "code" / key / file.name) as scratch:
                    scratch.write_bytes(source)
            target = f"code/{key}/{next(iter(part.sources)).name}:{part.cls.__name__}"
            copies[key] = {"copy": target, "digest": sources_digest(part.sources)}
        if copies:
            with atomic_path(folder / _PREPARED) as scratch:
                torch.save(_plain_values(module), scratch)
            for file in original.path.glob("*.pt") if original else ():
                with atomic_path(folder / _ORIGINAL / file.name) as scratch:
                    shutil.copyfile(file, scratch)
        return copies

    def load(self, folder: RunFolder) -> Framework:
        """The best epoch, ready to score on the CPU.

        Built-in classes keep all that scoring needs in their state dict. A user's `prepare` may
        have made buffers or any other object, so it runs again, on the same rows and seed.
        """
        with torch.random.fork_rng(devices=[]):
            module, original = self.build(), RunFolder(folder / _ORIGINAL)
            if self._own():
                self.attach(module, original if original.path.exists() else None)
        module.loss = Loss()
        with folder.reading(WEIGHTS) as path:
            weights = torch.load(path, weights_only=True)
            module.load_state_dict({k: v for k, v in weights.items() if not k.startswith("loss.")})
        if (folder / _PREPARED).exists():
            with folder.reading(_PREPARED) as path:
                for owner, name, value, is_array in torch.load(path, weights_only=True):
                    setattr(module.get_submodule(owner), name, value.numpy() if is_array else value)
        return module.eval()

    def _own(self) -> dict[str, Component]:
        return {key: self.components[key] for key in KIND.titled_by if self.components[key].own}


def _plain_values(module: Framework) -> list[tuple[str, str, Any, bool]]:
    """The tensors, arrays and numbers that are no part of a state dict."""
    inherited, values = vars(LightningModule()), []
    for owner, part in module.named_modules():
        for name, value in () if owner.split(".")[0] == "loss" else vars(part).items():
            is_array = isinstance(value, np.ndarray) and value.dtype.kind in "biuf"
            if is_array or isinstance(value, torch.Tensor):
                tensor = torch.as_tensor(value.copy() if is_array else value)
                values.append((owner, name, tensor.detach().cpu(), is_array))
            elif type(value) in (int, float) and name not in inherited:
                values.append((owner, name, value, False))
    return values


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
