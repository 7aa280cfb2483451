"""Two checks against other people's figures, on protocols that the study does not use.

python -m benchmarks.debiasing [weak_baseline] [autodebias]

Finished runs are kept in runs/.
"""

import sys
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from benchmarks.common import estimate, ml1m, run, show

RUNS = Path("runs/benchmarks")
COMMON = ("experiment=untuned", "model=mf", "dataset.attributes=[]", "threads=1")
# Tuned on ML-100K's last likes.
BORROWED = (
    "model.dropout=0.2 loss.popularity=0 training.init_std=0.01 training.stretch=1 "
    "training.steps_per_epoch=50 training.largest_batch=1024 training.lr=0.02 "
    "training.weight_decay=0.45"
)


def tested(options: Sequence[Sequence[str]], metrics: Sequence[str], splits: int) -> np.ndarray:
    """[metrics, splits]. Each split's own validation data chooses among the options."""
    tests = []
    for split in range(1, splits + 1):
        seeds = (f"data_seed={split}", f"seed={split}")
        tried = [run(RUNS, *COMMON, *seeds, *option).result for option in options]
        tests.append(max(tried, key=lambda r: r["valid"][r["monitor"]])["test"])
    return np.array([[test.get(metric, np.nan) for test in tests] for metric in metrics])


def weak_baseline() -> None:
    metrics = ("full/recall@20", "tail/recall@20")
    base = [*ml1m(RUNS), "dataset.split=intervened", "dataset.tuning_seed=0", *BORROWED.split()]
    base.append(f"training.monitor={metrics[0]}")
    found = {n: tested([[*base, f"framework={n}"]], metrics, 3) for n in ("original", "discount")}
    gain = estimate(100 * (found["discount"][0] / found["original"][0] - 1), "+.0f")
    rows = [[n, *values.mean(1), gain * (n != "original")] for n, values in found.items()]
    show("weak_baseline", ["Untuned MF", *metrics, "Gain, %"], rows)


def autodebias() -> None:
    """Few users have two validation rows, so only a pooled metric can choose anything."""
    base = "dataset=coat dataset.randomized_valid_share=null dataset.randomized_protocol=autodebias"
    decays = ("", "training.weight_decay=6", "training.weight_decay=6 training.lr=0.03")
    graded = "loss.graded=true"
    supplied = f"{graded} framework.propensity=supplied"
    methods = {
        "Original": "",
        "Original, graded": graded,
        "ips, graded": f"framework=ips {supplied}",
        "dr, graded": f"framework=dr {supplied}",
        "dr with imputer=jl, graded": f"framework=dr framework.imputer=jl {supplied}",
        "dcf, graded": f"framework=dcf {graded}",
    }
    rows = []
    for title, own in methods.items():
        options = [f"{base} loss=bce training.monitor=auc_pooled {own} {d}".split() for d in decays]
        found = tested(options, ("ndcg@5", "auc_pooled"), 5)
        rows.append([title, *(estimate(values, ".3f") for values in found)])
    show("autodebias", ["MF under bce", "nDCG@5", "Pooled AUC"], rows)


if __name__ == "__main__":
    checks = {check.__name__: check for check in (weak_baseline, autodebias)}
    for name in sys.argv[1:] or checks:
        checks[name]()
