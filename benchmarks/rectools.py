"""SASRec beside RecTools' on ML-1M, with every rating counted and the whole catalogue ranked.

python -m benchmarks.rectools [THE PEER'S SECONDS]
"""

import sys
import tempfile
from pathlib import Path
from statistics import median

import numpy as np

from benchmarks.common import ml1m, peer, plan, run, seconds_to, show, show_races
from ccfexp.recsys.experiment import prepared_data

METRIC = "full/ndcg@10"
COMMON = (
    *("model=sasrec", "model.layers=2", "dataset.like_threshold=1", "dataset.attributes=[]"),
    *(f"training.monitor={METRIC}", "evaluation.valid_users=1000000"),
)
LIKE_THE_PEER = ("model.history=200", "model.width=64", "model.heads=2", "model.dropout=0.2")
BEST = (  # chosen on validation data
    *("model.width=128", "model.heads=1", "model.history=100", "model.dropout=0.2"),
    *("training.lr=0.003", "training.weight_decay=0.05", "training.negatives=512"),
    *("training.min_gain=0", "trainer.max_epochs=18"),
)


def main(folder: Path, budget: float) -> None:
    settings = [*ml1m(folder), *COMMON]
    dataset = prepared_data(plan(folder, *settings))[0]
    log, valid = dataset.training_log(), dataset.valid
    np.savez(
        folder / "split",
        users=log.users,
        items=log.items,
        n_items=dataset.sizes.n_items,
        valid_users=valid.users,
        targets=valid.targets.values,
    )
    theirs = peer("rectools", "rectools_epochs.py", folder, budget)
    seconds, levels = ([epoch[key] for epoch in theirs["epochs"]] for key in ("train", "ndcg"))
    level, needed = max(levels), sum(seconds[: np.argmax(levels) + 1])
    print(f"RecTools reaches {level:.4f} in epoch {np.argmax(levels) + 1} of {len(levels)}.")

    same = run(folder, *settings, *LIKE_THE_PEER, "trainer.max_epochs=2")
    epoch = median(row["seconds/train"] for row in same.folder.read_epochs())
    rates = (median(seconds) / theirs["targets"], epoch / same.result["counts"]["train"])
    races = {
        "SASRec on ML-1M beside RecTools', a million targets": (rates[0] * 1e6, rates[1] * 1e6),
        f"The same, to RecTools' full nDCG@10 ({level:.3f})": (
            needed,
            seconds_to(level, same, METRIC),
        ),
    }
    show_races(None if sys.argv[1:] else "rectools", {work: [pair] for work, pair in races.items()})
    best = run(folder, *settings, *BEST).result
    scores = [best[split][METRIC] for split in ("valid", "test")]
    show(
        None,
        ["epochs", "seconds", "validation", "test"],
        [[best["epochs"], best["seconds"]["total"], *scores]],
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        main(Path(name), float(sys.argv[1]) if sys.argv[1:] else 900)
