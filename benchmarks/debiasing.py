"""Each method on the test that it was made for, against an Original with as many settings.

python -m benchmarks.debiasing [intervened | weak_baseline | noise | coat | autodebias ...]

Each split's own validation data chooses among a row's settings. Finished runs are kept in runs/.
"""

import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.common import estimate, ml1m, run, show

RUNS = Path("runs/benchmarks")
COMMON: tuple[str, ...] = ("experiment=untuned", "dataset.attributes=[]", "threads=1")
# The defaults were chosen on data seed 0, so its validation rows test nothing here.
COMMON += ("dataset.tuning_seed=0",)
NOISY_TRAINING = f"framework._target_={Path(__file__).parent}/noisy_training.py:NoisyTraining"
# The settings of version 0.1.0, which were tuned on ML-100K's last likes.
FIRST_MF = (
    "model=mf model.dropout=0.2 loss.popularity=0 training.init_std=0.01 training.stretch=1 "
    "training.steps_per_epoch=50 training.largest_batch=1024 training.lr=0.02 "
    "training.weight_decay=0.45"
)
FIRST_GRU = "model.history=10 training.init_std=0.1 training.largest_batch=1024 training.lr=0.01"
Rows = Mapping[str, Sequence[str]]  # a title -> its settings, the defaults first


def each(first: str, *others: str) -> list[str]:
    return [first, *(f"{first} {other}" for other in others)]


def compare(base: Sequence[str], rows: Rows, metrics: Sequence[str], splits: int = 3) -> None:
    """Gains are in the first metric, over the first row."""

    def results(settings: str, split: int) -> dict[str, Any]:
        seeds = (f"data_seed={split + 1}", f"seed={split + 1}")
        return run(RUNS, *COMMON, *base, *seeds, *settings.split()).result

    table, floor = [], None
    for title, options in rows.items():
        tried = [[results(settings, split) for settings in options] for split in range(splits)]
        picks = [np.argmax([r["valid"][r["monitor"]] for r in each]) for each in tried]
        tests = [each[pick]["test"] for each, pick in zip(tried, picks, strict=True)]
        values = [np.array([test.get(key, np.nan) for test in tests]) for key in metrics]
        floor = values[0] if floor is None else floor
        defaults = np.array([each[0]["test"][metrics[0]] for each in tried])
        gains = [estimate(100 * (v / floor - 1), "+.1f") for v in (values[0], defaults)]
        table.append(
            [title, *(f"{v.mean():.3f}" for v in values), *gains, " ".join(map(str, picks))]
        )
    show(["", *metrics, "gain, %", "at its defaults, %", "settings chosen"], table)


def _balanced() -> list[str]:
    return [*ml1m(RUNS), "dataset.split=intervened", "training.monitor=full/recall@20"]


BALANCED = ("full/recall@20", "head/recall@20", "tail/recall@20")
WIDE = "model.width=128 training.weight_decay=0.05"


def intervened() -> None:
    def mf(framework: str, own: str) -> list[str]:
        return each(f"model=mf framework={framework}", WIDE, f"{WIDE} {own}")

    rows = {
        "original": mf("original", "training.lr=0.005"),
        "discount": mf("discount", "training.lr=0.005"),
        "pda": mf("pda", "framework.periods=1"),
        "macr": mf("macr", "framework.alpha=0.03"),
        "ips": mf("ips", "framework.eta=0.8 framework.floor=0.01"),
        "dice": mf("dice", "framework.clicks_against=run"),
        "cause": mf("cause", "framework.weight=0.1"),
    }
    for framework in ("original", "discount"):
        rows[f"ease, {framework}"] = each(f"model=ease framework={framework}", "model.l2=100")
    for framework in ("original", "pda"):
        rows[f"lightgcn, {framework}"] = each(
            f"model=lightgcn framework={framework}", "model.width=128"
        )
    compare(_balanced(), rows, BALANCED)


def weak_baseline() -> None:
    rows = {name: [f"{FIRST_MF} framework={name}"] for name in ("original", "discount")}
    compare(_balanced(), rows, BALANCED)


def noise() -> None:
    kinds = [f"noisy{kind}/ndcg@10" for kind in ("", "_popular", "_dropped")]
    base = ["dataset=ml100k", "model=gru4rec", f"training.monitor={kinds[0]}"]
    rows = {
        "original": each("framework=original", "model.dropout=0.4"),
        "ccf_r1r": each("framework=ccf_r1r framework.omega=0.5", "framework.omega=2"),
        "trained on noisy histories": each(NOISY_TRAINING, "framework.share=0.15"),
    }
    for start in (FIRST_GRU.split(), []):
        compare([*base, *start], rows, [*kinds, "ndcg@10", "stability@10"])


def _on_coat(dataset: Sequence[str], monitor: str, metrics: Sequence[str]) -> None:
    def pointwise(settings: str) -> list[str]:
        first = f"loss=bce {settings} training.monitor={monitor}"
        return each(first, "training.weight_decay=6", "training.weight_decay=6 training.lr=0.03")

    graded = "loss.graded=true"
    supplied = f"{graded} framework.propensity=supplied"
    rows = {
        "softmax": each("loss=softmax", "training.weight_decay=1", "training.weight_decay=3"),
        "bce": pointwise(""),
        "graded": pointwise(graded),
        "graded, ips": pointwise(f"framework=ips {supplied}"),
        "graded, dr": pointwise(f"framework=dr {supplied}"),
        "graded, dr, jl": pointwise(f"framework=dr framework.imputer=jl {supplied}"),
        "graded, dcf": pointwise(f"framework=dcf {graded}"),
    }
    compare([*dataset, "model=mf", "training.monitor=ndcg@5"], rows, metrics, splits=5)


def coat() -> None:
    _on_coat(["dataset=coat_randomized"], "auc", ["ndcg@5", "auc"])


def autodebias() -> None:
    """Few users have two validation rows, so only a pooled metric can choose anything."""
    dataset = ["dataset=coat", "dataset.randomized_valid_share=null", "dataset.tuning_seed=null"]
    dataset.append("dataset.randomized_protocol=autodebias")
    _on_coat(dataset, "auc_pooled", ["ndcg@5", "auc_pooled"])


if __name__ == "__main__":
    studies = {f.__name__: f for f in (intervened, weak_baseline, noise, coat, autodebias)}
    for name in sys.argv[1:] or studies:
        studies[name]()
