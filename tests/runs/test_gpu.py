"""On a real GPU. Without one, all of this is skipped, and test_devices.py simulates one."""

import pytest
import torch

from ccfexp import api
from ccfexp.training.epochs import EpochKeeper
from tests.gating.test_runs import gate
from tests.helpers import command, run, same_weights, weights
from tests.runs.test_devices import PAIRS, SHORT

pytestmark = pytest.mark.skipif(
    not (torch.cuda.is_available() or torch.mps.is_available()), reason="needs a GPU"
)
GPU = "trainer.accelerator=gpu"
LEARNERS = [pair for pair in PAIRS if not pair.startswith(("model=ease", "model=pop"))]


def quality(outcome):
    return outcome.result["test"]["truth/ndcg@10"]


@pytest.mark.parametrize("precision", ["32-true", "bf16-mixed", "16-mixed", "64-true"])
@pytest.mark.parametrize("pair", PAIRS)
def test_it_learns_what_the_cpu_does(tmp_path, pair, precision):
    usual = run(tmp_path, *pair.split(), base=SHORT)
    settings = [GPU, f"trainer.precision={precision}", "trainer.gradient_clip_val=5"]
    other = run(tmp_path, *pair.split(), *settings, base=SHORT)
    assert quality(other) == pytest.approx(quality(usual), abs=0.03)


@pytest.mark.parametrize("pair", LEARNERS)
def test_an_interrupted_run_ends_as_a_whole_one_does(tmp_path, monkeypatch, pair):
    settings = [*pair.split(), GPU, "trainer.max_epochs=3"]
    whole, end_epoch = run(tmp_path / "whole", *settings), EpochKeeper.on_train_epoch_end

    def interrupted(self, trainer, module):
        end_epoch(self, trainer, module)
        if trainer.current_epoch == 0:
            raise SystemExit

    monkeypatch.setattr(EpochKeeper, "on_train_epoch_end", interrupted)
    with pytest.raises(KeyboardInterrupt):
        run(tmp_path / "cut", *settings)
    resumed = run(tmp_path / "cut", *settings)
    assert (
        resumed.folder.read_epochs()[-1]["train/loss"]
        == whole.folder.read_epochs()[-1]["train/loss"]
    )
    assert same_weights(weights(resumed), weights(whole))
    assert resumed.result["test"] == whole.result["test"]


@pytest.mark.parametrize("pair", PAIRS)
def test_its_runs_open_on_the_cpu(tmp_path, pair):
    outcome = run(tmp_path, *pair.split(), GPU, base=SHORT)
    assert {tensor.device.type for tensor in weights(outcome).values()} <= {"cpu"}
    assert len(api.recommend(outcome.folder.path, k=1)) == 60


@pytest.mark.parametrize("precision", ["32-true", "bf16-mixed", "16-mixed", "64-true"])
@pytest.mark.parametrize("objective", ["unit_selection", "uplift"])
def test_gating_finds_the_gain_and_repeats_exactly(tmp_path, objective, precision):
    settings = [f"objective={objective}", GPU, f"trainer.precision={precision}"]
    one, other = (gate(tmp_path / name, *settings).result["test"] for name in "ab")
    assert one["truth/gain/ctr"] > 0.02
    assert one == other


def test_compare_gives_a_verdict_from_two_processes(tmp_path):
    asked = ["model=mf", "framework=ips", "trials=2", "repeats=2", "launcher=joblib"]
    done = command(*SHORT, *asked, GPU, cwd=tmp_path, module="ccfexp.compare")
    assert "ips" in done.stdout
