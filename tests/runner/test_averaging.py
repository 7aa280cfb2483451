import torch

from ccfexp.frameworks.base import Framework
from tests.helpers import run, weights


def test_the_kept_weights_are_the_epochs_mean_and_training_goes_on_from_its_own(
    tmp_path, monkeypatch
):
    steps = []

    def record(self, *args):
        steps.append((self.current_epoch + 1, self.model.item_table.weight.detach().clone()))

    monkeypatch.setattr(Framework, "on_train_batch_end", record)
    settings = ["framework=ccf_d1", "trainer.max_epochs=2", "training.batch_size=64"]
    averaged = run(tmp_path, *settings)
    mean = torch.stack([weight for epoch, weight in steps if epoch == 2]).mean(0)
    torch.testing.assert_close(weights(averaged)["model.item_table.weight"], mean)
    last = steps[-1][1]
    plain = run(tmp_path, *settings, "training.average_weights=false")
    assert torch.equal(weights(plain)["model.item_table.weight"], last)
