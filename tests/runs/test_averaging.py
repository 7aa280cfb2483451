import torch

from ccfexp.frameworks.base import Framework
from tests.helpers import run, weights


def test_the_kept_weights_are_a_running_mean_and_training_goes_on_from_its_own(
    tmp_path, monkeypatch
):
    steps = []

    def record(self, *args):
        steps.append(self.model.item_table.weight.detach().clone())

    monkeypatch.setattr(Framework, "on_train_batch_end", record)
    settings = ["framework=ccf_d1", "trainer.max_epochs=2", "training.batch_size=64"]
    averaged = run(tmp_path, *settings)
    shares = torch.tensor([t * (t + 1) * (t + 2) for t in range(1, len(steps) + 1)])
    mean = torch.tensordot(shares / shares.sum(), torch.stack(steps), 1)
    torch.testing.assert_close(weights(averaged)["model.item_table.weight"], mean)
    last = steps[-1]
    plain = run(tmp_path, *settings, "training.average_weights=false")
    assert torch.equal(weights(plain)["model.item_table.weight"], last)
