"""Each method on the test that it was made for, against an Original with as many settings.

python -m benchmarks.debiasing [intervened | backbones | noise | coat | autodebias ...]

Each split's own validation data chooses among a row's settings. Finished runs are kept in runs/.
"""

import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.common import estimate, ml1m, run, show

RUNS = Path("runs/benchmarks")
COMMON = ("experiment=untuned", "dataset.attributes=[]", "threads=1")
NOISY_TRAINING = f"framework._target_={Path(__file__).parent}/noisy_training.py:NoisyTraining"
Rows = Mapping[str, Sequence[str]]  # a title -> its settings, the defaults first


def each(first: str, *others: str) -> list[str]:
    return [first, *(f"{first} {other}" for other in others)]


def compare(
    base: Sequence[str], rows: Rows, metrics: Sequence[str], splits: int = 3, by: str | None = None
) -> None:
    """Gains are in the first metric, over the first row."""

    def results(settings: str, split: int) -> dict[str, Any]:
        seeds = (f"data_seed={split}", f"seed={split}")
        return run(RUNS, *COMMON, *base, *seeds, *settings.split()).result

    table, floor = [], None
    for title, options in rows.items():
        tried = [[results(settings, split) for settings in options] for split in range(splits)]
        picks = [np.argmax([r["valid"][by or r["monitor"]] for r in each]) for each in tried]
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
    shares = ("dataset.valid_share=0.05", "dataset.test_share=0.05")
    return [*ml1m(RUNS), "dataset.split=intervened", *shares, "training.monitor=full/recall@20"]


BALANCED = ("full/recall@20", "head/recall@20", "tail/recall@20")
ORIGINAL_MF = each("model=mf", "training.weight_decay=0.05")


def intervened() -> None:
    rows = {
        "original": ORIGINAL_MF,
        "discount": each("model=mf framework=discount", "training.weight_decay=0.05"),
        "pda": each("model=mf framework=pda", "framework.periods=1"),
        "macr": each("model=mf framework=macr", "training.weight_decay=0.05"),
        "ips": each("model=mf framework=ips", "framework.eta=0.8 framework.floor=0.01"),
        "dice": each("model=mf framework=dice", "framework.conform=1"),
        "cause": each("model=mf framework=cause", "framework.weight=0.1"),
    }
    compare(_balanced(), rows, BALANCED)


def backbones() -> None:
    rows = {
        "mf": ORIGINAL_MF,
        "ease": each("model=ease", "model.l2=100"),
        "ease, discount": each("model=ease framework=discount", "model.l2=100"),
    }
    compare(_balanced(), rows, BALANCED)


def noise() -> None:
    rows = {
        "original": each("framework=original", "model.dropout=0.4"),
        "ccf_r1r": each("framework=ccf_r1r", "framework.omega=0.5"),
        "trained on noisy histories": each(NOISY_TRAINING, "framework.share=0.15"),
    }
    base = ["dataset=ml100k", "model=gru4rec", "evaluation.thorough_validation=true"]
    kinds = [f"noisy{kind}/ndcg@10" for kind in ("", "_popular", "_dropped")]
    compare(base, rows, [*kinds, "ndcg@10", "stability@10"], by=kinds[0])


def _on_coat(dataset: Sequence[str], metrics: Sequence[str], splits: int) -> None:
    decays = [f"training.weight_decay={decay}" for decay in (1, 3)]
    graded = "loss=bce loss.graded=true"
    supplied = f"{graded} framework.propensity=supplied"
    rows = {
        "softmax": each("loss=softmax", *decays),
        "bce": each("loss=bce", *decays),
        "graded": each(graded, *decays),
        "graded, ips": each(f"framework=ips {supplied}", *decays),
        "graded, dr": each(f"framework=dr {supplied}", *decays),
        "graded, dr, jl": each(f"framework=dr framework.imputer=jl {supplied}", *decays),
    }
    compare([*dataset, "model=mf", "training.monitor=ndcg@5"], rows, metrics, splits)


def coat() -> None:
    _on_coat(["dataset=coat_randomized"], ["ndcg@5", "auc"], 5)


def autodebias() -> None:
    dataset = ["dataset=coat", "dataset.randomized_valid_share=null"]
    _on_coat([*dataset, "dataset.randomized_protocol=autodebias"], ["ndcg@5", "auc_pooled"], 5)


if __name__ == "__main__":
    studies = {f.__name__: f for f in (intervened, backbones, noise, coat, autodebias)}
    for name in sys.argv[1:] or studies:
        studies[name]()
