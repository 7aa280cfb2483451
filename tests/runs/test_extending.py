"""Users' own losses, and frameworks with several stages or optimisers."""

import pytest
import torch

from ccfexp import api
from ccfexp.errors import SettingError
from ccfexp.training.epochs import EpochKeeper
from tests.helpers import run, same_weights, weights

CODE = """
import torch
from torch.nn import functional
from ccfexp.frameworks.base import Framework

def pairwise(target, negatives, exclusions, *, scale: float = 1.0):
    pairs = functional.softplus(scale * (negatives + exclusions - target[:, None]))
    return pairs.sum(1) / (exclusions == 0).sum(1).clamp(min=1)

class Tempered(torch.nn.Module):
    def __init__(self, start: float = 1.0):
        super().__init__()
        self.scale = torch.nn.Parameter(torch.tensor(start))
    def forward(self, target, negatives, exclusions):
        return pairwise(self.scale * target, self.scale * negatives, exclusions)

class Alternating(Framework):
    '''An epoch that fits a critic alone, and then a step of each of two optimisers.'''
    warmup_epochs = 1
    def __init__(self, model, *, n: str = "no count"):
        super().__init__(model)
        self.automatic_optimization = False
        self.critic = torch.nn.Embedding(model.sizes.n_items, 1)
    def configure_optimizers(self):
        return [self.make_optimizer(part.named_parameters()) for part in (self.critic, self.model)]
    def training_step(self, batch, batch_idx):
        losses = [lambda: self.critic(batch.targets).square().mean(), lambda: self.objective(batch)]
        for optimizer, loss in zip(self.optimizers(), losses[: 1 + (self.current_epoch > 0)]):
            optimizer.zero_grad()
            self.manual_backward(value := loss())
            optimizer.step()
        self.track("loss", value)
"""


@pytest.fixture
def own(tmp_path):
    (tmp_path / "own.py").write_text(CODE)
    return tmp_path / "own.py"


def test_an_own_function_is_a_loss_with_checked_settings(tmp_path, own):
    settings = ["model=mf", f"loss._target_={own}:pairwise"]
    built_in = weights(run(tmp_path, "model=mf", "loss=bpr"))
    assert same_weights(weights(run(tmp_path, *settings)), built_in)
    assert not same_weights(weights(run(tmp_path, *settings, "loss.scale=2")), built_in)
    with pytest.raises(SettingError, match=r"Did you mean 'loss\.scale'"):
        run(tmp_path, *settings, "loss.scal=2")


def test_an_own_loss_may_learn_and_its_run_opens_without_its_code(tmp_path, own):
    record = run(tmp_path, "model=mf", f"loss._target_={own}:Tempered", "loss.start=2")
    assert 1 < weights(record)["loss.function.scale"] != 2
    own.unlink()
    assert len(api.recommend(record.folder.path, k=1)) == 60


def test_two_stages_and_two_optimisers_train_and_resume(tmp_path, own, monkeypatch):
    settings = ["model=mf", f"framework._target_={own}:Alternating", "trainer.max_epochs=4"]
    whole, end_epoch = run(tmp_path / "whole", *settings), EpochKeeper.on_train_epoch_end
    losses = [row["train/loss"] for row in whole.folder.read_epochs()]
    assert losses[3] < losses[1]
    assert whole.result["best_epoch"] > 1

    def interrupted(self, trainer, module):
        end_epoch(self, trainer, module)
        if trainer.current_epoch == 1:
            raise SystemExit

    monkeypatch.setattr(EpochKeeper, "on_train_epoch_end", interrupted)
    with pytest.raises(KeyboardInterrupt):
        run(tmp_path / "cut", *settings)
    torch.testing.assert_close(weights(run(tmp_path / "cut", *settings)), weights(whole))
