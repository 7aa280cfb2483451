from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch

from ccfexp.data.sources.simulator import Simulator
from ccfexp.data.storage import load_dataset
from ccfexp.errors import RunError
from ccfexp.evaluation.callbacks import MetricsCallback
from ccfexp.models.mf import MF
from ccfexp.training.epochs import EpochKeeper
from tests.helpers import results_in, run, same_weights, weights


def test_the_run_folder(tmp_path):
    outcome = run(tmp_path, "framework=ccf_r1r")
    result, folder = outcome.result, outcome.folder
    assert (result["format"], result["status"], result["epochs"]) == (2, "finished", 3)
    assert set(result["seconds"]) == {"data", "prepare", "train", "evaluate", "total"}
    assert set(result["fingerprints"]) == {"settings", "data", "code"}
    assert {"hit@1", "full/ndcg@10", "paradox_null/age", "truth/ndcg@10"} <= set(result["test"])
    per_user = pd.read_parquet(folder / "per_user.parquet")
    assert len(per_user) == result["counts"]["test_users"]
    assert per_user["ndcg@10"].mean() == pytest.approx(result["test"]["ndcg@10"])
    curve = pd.read_parquet(folder / "paradox_curve.parquet").set_index(["attribute", "k"])
    assert curve.paradox["gender", 10] == result["test"]["paradox/gender"]
    best = folder.read_epochs()[result["best_epoch"] - 1]
    assert best["valid/paradox/gender"] == result["valid"]["paradox/gender"]
    assert "simulated" in (folder / "run.log").read_text()
    assert run(tmp_path, "framework=ccf_r1r") == replace(outcome, reused=True)


def test_candidates_are_the_same_for_every_model_and_seed(tmp_path):
    runs = [run(tmp_path / "a", "model=pop"), run(tmp_path / "b", "model=mf", "seed=1")]
    one, other = (load_dataset(outcome.folder / "data.npz") for outcome in runs)
    assert np.array_equal(one.valid.negatives.values, other.valid.negatives.values)


def test_seed_zero_seeds(tmp_path):
    first = run(tmp_path / "a", "seed=0")
    other = run(tmp_path / "b", "seed=1")
    assert same_weights(weights(first), weights(run(tmp_path / "b", "seed=0")))
    assert not same_weights(weights(first), weights(other))


@pytest.mark.parametrize("framework", ["ccf_r1r", "ccf_r1n", "cause", "ips", "dcf", "dice", "macr"])
def test_test_targets_never_reach_training(tmp_path, monkeypatch, framework):
    read = Simulator.read

    def with_last_like(item):
        def changed(self, files, data_seed):
            tables = read(self, files, data_seed)
            log = tables.interactions.astype({"user": str, "item": str})
            log = log[~log.item.isin(["0", "1"]) & (log.user != "0")]
            last = pd.DataFrame({"user": log.user.unique(), "item": item, "rating": 5, "time": 999})
            both = pd.DataFrame({"user": "0", "item": ["0", "1"], "rating": 1, "time": 0})
            return replace(tables, interactions=pd.concat([log, last, both], ignore_index=True))

        monkeypatch.setattr(Simulator, "read", changed)
        settings = ["dataset.random_items=0", "dataset.train_likes=0", f"framework={framework}"]
        return run(tmp_path / item, *settings)

    one, other = with_last_like("0"), with_last_like("1")
    assert same_weights(weights(one), weights(other))
    assert one.result["valid"] == other.result["valid"]
    targets = [load_dataset(run.folder / "data.npz").test.targets.values for run in (one, other)]
    assert (targets[0] != targets[1]).all()


def test_the_test_uses_the_best_validation_epoch(tmp_path, monkeypatch):
    def scripted(*values):
        values, measure = iter(values), MetricsCallback.measure

        def patched(self, split, rankings):
            metrics = measure(self, split, rankings)
            return metrics | {"ndcg@10": next(values, metrics["ndcg@10"])}

        monkeypatch.setattr(MetricsCallback, "measure", patched)

    scripted(0.2, 0.5, 0.3, 0.4)
    result = run(tmp_path, "trainer.max_epochs=9", "training.patience=2").result
    assert (result["best_epoch"], result["epochs"], result["valid"]["ndcg@10"]) == (2, 4, 0.5)
    monkeypatch.undo()
    scripted(0.2, 0.5, 0.502, 0.504)
    slowed = run(tmp_path, "trainer.max_epochs=8", "training.patience=2").result
    assert (slowed["best_epoch"], slowed["epochs"]) == (4, 4)
    monkeypatch.undo()
    scripted(0.2, 0.5)
    assert run(tmp_path, "trainer.max_epochs=2").result["test"] == result["test"]


@pytest.mark.parametrize(("training", "stage"), [(True, "training"), (False, "validation")])
def test_nan_fails_the_run_and_names_the_stage(tmp_path, monkeypatch, training, stage):
    encode = MF.encode

    def broken(self, users, history):
        return encode(self, users, history) * (torch.nan if self.training == training else 1)

    monkeypatch.setattr(MF, "encode", broken)
    with pytest.raises(RunError, match=f"during {stage}: .*NaN"):
        run(tmp_path, "model=mf")
    (result,) = results_in(tmp_path)
    assert (result["status"], result["stage"], "test" in result) == ("failed", stage, False)


@pytest.mark.parametrize(
    ("settings", "stop_after"),
    [
        (["framework=ccf_r1n", "trainer.max_epochs=4"], 2),
        (["model=ncr", "framework=ccf_c"], 3),
        (["model=sasrec", "framework=dice"], 1),
        (["model=mf", "framework=macr"], 2),
        (["training.lr=1e-12", "training.patience=1"], 2),  # stopped early, then interrupted
    ],
)
def test_an_interrupted_run_resumes_exactly(tmp_path, monkeypatch, settings, stop_after):
    whole = run(tmp_path / "whole", *settings)
    end_epoch, epochs = EpochKeeper.on_train_epoch_end, []

    def interrupted(self, trainer, module):
        end_epoch(self, trainer, module)
        epochs.append(trainer.current_epoch + 1)
        if epochs[-1] == stop_after:
            raise SystemExit

    monkeypatch.setattr(EpochKeeper, "on_train_epoch_end", interrupted)
    with pytest.raises(KeyboardInterrupt):
        run(tmp_path / "cut", *settings)
    resumed = run(tmp_path / "cut", *settings)
    assert epochs == list(range(1, whole.result["epochs"] + 1))
    assert same_weights(weights(resumed), weights(whole))
    for key in ("epochs", "best_epoch", "valid", "test"):
        assert resumed.result[key] == whole.result[key]


def test_a_catalogue_smaller_than_k_says_what_was_done(tmp_path):
    result = run(tmp_path, "model=pop", "evaluation.paradox.k=500").result
    assert "use K=35" in " ".join(result["notes"])
    assert result["test"]["paradox_coverage"] == 0.5
