"""GRU4Rec beside RecBole's on ML-100K: the same split, candidates, width and history.

python -m benchmarks.recbole
"""

import tempfile
from pathlib import Path

import numpy as np

from benchmarks.common import peer, plan, run, seconds_to, show_races
from ccfexp.data.dataset import Dataset
from ccfexp.recsys.experiment import prepared_data

HISTORY = 10
# RecBole is not tuned to this data set and computes no paradox, so presets and attributes stay out.
OURS = ("dataset=ml100k", "experiment=untuned", f"model.history={HISTORY}", "dataset.attributes=[]")


def export(dataset: Dataset, folder: Path) -> None:
    """RecBole cannot take an empty history, so it is spared those rows."""
    log = dataset.log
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


def main(folder: Path) -> None:
    export(prepared_data(plan(folder / "runs", *OURS))[0], folder)
    # RecBole takes minutes to reach its early stop, so that one run serves every repeat.
    recbole = peer("recbole", "recbole_epochs.py", folder, "GRU4Rec", 300, 0, HISTORY)
    best = int(np.argmax([row["ndcg"] for row in recbole["epochs"]]))
    level, needed = recbole["epochs"][best]["ndcg"], recbole["epochs"][: best + 1]
    print(f"RecBole's best is {level:.4f}, at epoch {best + 1}.", flush=True)
    training = sum(row["train"] for row in needed)
    theirs = {
        "it validates with one matrix product": training + sum(row["valid"] for row in needed),
        "it validates its own way": training + recbole["own_valid"] * len(needed),
    }
    records = [run(folder / "runs", *OURS, f"seed={seed}") for seed in range(3)]
    ours = [seconds_to(level, record, "ndcg@10") for record in records]
    work = f"GRU4Rec on ML-100K to RecBole's best nDCG@10 ({level:.3f})"
    show_races("recbole", {f"{work}; {how}": [(t, o) for o in ours] for how, t in theirs.items()})


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        main(Path(name))
