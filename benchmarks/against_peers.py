"""ccfexp beside RecBole and Cornac on ML-100K: same split, candidates, width and history.

python -m benchmarks.against_peers [REPEATS]
"""

import sys
import tempfile
from collections import defaultdict
from pathlib import Path
from statistics import median

import numpy as np

from benchmarks.common import peer, plan, run, show, spread
from ccfexp.data.dataset import Dataset
from ccfexp.recsys.experiment import prepared_data

HISTORY = 10
# The peers are not tuned to this data set, so our presets for it stay out too.
OURS = (
    "dataset=ml100k",
    "experiment=untuned",
    f"model.history={HISTORY}",
    "evaluation.paradox.draws=1",
)
# The peers compute no paradox metrics, so a race to a quality level leaves them out.
RACE = (*OURS, "dataset.attributes=[]")


def export(dataset: Dataset, folder: Path) -> None:
    """RecBole cannot take an empty history, so it is spared those rows."""
    log, training = dataset.log, dataset.training_log()
    np.save(folder / "likes", np.column_stack([training.users, training.items])[training.liked])
    valid = dataset.valid
    candidates = np.column_stack([valid.targets.values, valid.negatives.take(valid.users).padded()])
    np.savez(folder / "valid", users=valid.users, items=candidates)

    positions = np.arange(len(log.items))
    trains = log.liked & (positions < dataset.train_end[log.users])
    parts = {"train": (log.users[trains], positions[trains])}
    for name, holdout in {"valid": valid, "test": dataset.test}.items():
        parts[name] = (holdout.users, holdout.history_end[holdout.users])
    (folder / "split").mkdir()
    for name, (users, ends) in parts.items():
        lines = ["user_id:token\titem_id_list:token_seq\titem_id:token"]
        for user, end in zip(users, ends, strict=True):
            if history := " ".join(
                map(str, log.items[max(log.offsets[user], end - HISTORY) : end])
            ):
                lines.append(f"{user}\t{history}\t{log.items[end]}")
        (folder / "split" / f"split.{name}.inter").write_text("\n".join(lines) + "\n")


def seconds_to(level: float, epochs: list[dict[str, float]]) -> float:
    """Training and validation until the level is reached on validation data; infinite if never."""
    elapsed = np.cumsum([row["seconds/train"] + row["seconds/valid"] for row in epochs])
    reached = [row["valid/ndcg@10"] >= level for row in epochs]
    return float(elapsed[reached.index(True)]) if any(reached) else np.inf


def one_repeat(
    folder: Path, seed: int, recbole: dict, found: dict[str, list[tuple[float, float]]]
) -> None:
    """Adds (the peer's seconds, ours) for each comparison."""

    def ours(*settings: str) -> tuple[list[dict[str, float]], float]:
        outcome = run(folder / "runs", *RACE, f"seed={seed}", *settings)
        epochs = outcome.folder.read_epochs()
        per_row = median(row["seconds/train"] for row in epochs) / outcome.result["counts"]["train"]
        return epochs, per_row * 1e5

    def per_100k_rows(recbole: dict) -> float:
        return median(row["train"] for row in recbole["epochs"]) / recbole["rows"] * 1e5

    best = int(np.argmax([row["ndcg"] for row in recbole["epochs"]]))
    level, needed = recbole["epochs"][best]["ndcg"], recbole["epochs"][: best + 1]
    training = sum(row["train"] for row in needed)
    epochs, rate = ours("model=gru4rec", "trainer.max_epochs=10")
    found["GRU4Rec to RecBole's best; it validates its own way"].append(
        (training + recbole["own_valid"] * len(needed), seconds_to(level, epochs))
    )
    found["The same; it validates with one matrix product"].append(
        (training + sum(row["valid"] for row in needed), seconds_to(level, epochs))
    )
    found["GRU4Rec, 100,000 training rows"].append(
        (per_100k_rows(peer("recbole_epochs.py", folder, "GRU4Rec", 2, seed, HISTORY)), rate)
    )

    theirs = per_100k_rows(peer("recbole_epochs.py", folder, "SASRec", 2, seed, HISTORY))
    for name, shape in {
        "its default": (),
        "RecBole's 2 layers, 2 heads": ("model.layers=2", "model.heads=2"),
    }.items():
        rate = ours("model=sasrec", "trainer.max_epochs=3", *shape)[1]
        found[f"SASRec ({name}), 100,000 training rows"].append((theirs, rate))

    cornac = peer("cornac_fit.py", folder)
    print(f"Seed {seed}: Cornac reaches {cornac['ndcg']:.4f}.", flush=True)
    found["MF to the level of Cornac's BPR"].append(
        (cornac["seconds"], seconds_to(cornac["ndcg"], ours("model=mf")[0]))
    )


def main(repeats: int) -> None:
    found: dict[str, list[tuple[float, float]]] = defaultdict(list)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        export(prepared_data(plan(folder / "runs", *OURS))[0], folder)
        # RecBole takes minutes to reach its early stop, so that one run serves every repeat.
        recbole = peer("recbole_epochs.py", folder, "GRU4Rec", 300, 0, HISTORY)
        levels = [row["ndcg"] for row in recbole["epochs"]]
        print(f"RecBole's best is {max(levels):.4f}, at epoch {np.argmax(levels) + 1}.", flush=True)
        for seed in range(repeats):
            one_repeat(folder, seed, recbole, found)
    rows = [
        [
            work,
            *(spread(side, " s") for side in zip(*pairs, strict=True)),
            spread([a / b for a, b in pairs], "x", 1),
        ]
        for work, pairs in found.items()
    ]
    show(["work", "peer", "ccfexp", "times faster"], rows)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 3)
