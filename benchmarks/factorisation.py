"""MF to the validation quality of Cornac's BPR and of implicit's ALS. Only fitting is timed."""

import tempfile
from collections import defaultdict
from pathlib import Path

import numpy as np

from benchmarks.common import ml1m, peer, plan, run, seconds_to, show_races
from ccfexp.recsys.experiment import prepared_data

OURS = (
    *("model=mf", "experiment=untuned", "dataset.attributes=[]"),
    *("training.monitor=ndcg@10", "evaluation.valid_users=1000000"),
)
ALS_SETTINGS = [
    (0.01, 1),
    (10, 1),
    (30, 3),
    (100, 10),
]  # its default regularisation and alpha first


def race(folder: Path, name: str, settings: list[str], races: dict[str, list]) -> None:
    dataset = prepared_data(plan(folder, *settings, *OURS))[0]
    log, valid = dataset.training_log(), dataset.valid
    np.save(folder / "likes", np.column_stack([log.users, log.items])[log.liked])
    items = np.column_stack([valid.targets.values, valid.negatives.take(valid.users).padded()])
    shape = (dataset.sizes.n_users, dataset.sizes.n_items)
    np.savez(folder / "valid", users=valid.users, items=items, shape=shape)

    def fit(*arguments: object) -> dict[str, float]:
        return peer("others", "factorise.py", folder, *arguments)

    tuned = max(ALS_SETTINGS, key=lambda setting: fit("implicit", *setting)["ndcg"])
    peers = {
        "Cornac's BPR": ["cornac"],
        "implicit's ALS, defaults": ["implicit", *ALS_SETTINGS[0]],
        "implicit's ALS, the best of four settings": ["implicit", *tuned],
    }
    levels: dict[str, float] = {}
    for seed in range(3):
        record = run(folder, *settings, *OURS, f"seed={seed}")
        for label, arguments in peers.items():
            theirs = fit(*arguments)
            ours = seconds_to(theirs["ndcg"], record, "ndcg@10", validating=False)
            level = levels.setdefault(label, theirs["ndcg"])
            work = f"MF on {name} to the nDCG@10 of {label} ({level:.2f})"
            races[work].append((theirs["seconds"], ours))
            best = record.result["valid"]["ndcg@10"]
            print(f"{name}: {label} reaches {theirs['ndcg']:.4f}, and ours {best:.4f}.")


if __name__ == "__main__":
    found: dict[str, list] = defaultdict(list)
    with tempfile.TemporaryDirectory() as name:
        race(Path(name), "ML-100K", ["dataset=ml100k"], found)
        race(Path(name), "ML-1M", ml1m(Path(name)), found)
    show_races("factorisation", found)
