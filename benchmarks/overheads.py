"""What each framework, and validation, adds to an epoch on ML-100K.

python -m benchmarks.overheads [REPEATS] [MODEL ...]
"""

import sys
import tempfile
from collections import defaultdict
from statistics import median

from benchmarks.common import run, show, spread

FRAMEWORKS = (
    "ccf_k1",
    "ccf_d1",
    "ccf_r1r",
    "ccf_r1n",
    "ccf_c",
    "ips",
    "dcf",
    "cause",
    "macr",
    "dice",
    "discount",
    "pda",
)
SHORT = (
    "dataset=ml100k",
    "experiment=untuned",
    "trainer.max_epochs=3",
    "evaluation.paradox.draws=1",
    "evaluation.paradox.curve=[]",
    "training.patience=null",
)


def epoch_seconds(model: str, framework: str, seed: int, *more: str) -> tuple[float, float]:
    """Training and validation, after the first epoch, which is CCF's warm-up."""
    settings = [f"model={model}", f"framework={framework}", f"seed={seed}", *more]
    with tempfile.TemporaryDirectory() as folder:
        epochs = run(folder, *SHORT, *settings).folder.read_epochs()[1:]
    train, valid = (median(row[f"seconds/{part}"] for row in epochs) for part in ("train", "valid"))
    return train, valid


def main(repeats: int, models: list[str]) -> None:
    found: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for seed in range(repeats):
        for model in models:
            train, valid = epoch_seconds(model, "original", seed)
            found["The Original, in seconds"][model].append(train)
            found["Its validation, with full ranking and the paradox"][model].append(valid / train)
            for framework in FRAMEWORKS:
                found[framework][model].append(epoch_seconds(model, framework, seed)[0] / train)
            plain, robust = (
                epoch_seconds(model, f, seed, "loss=bce")[0] for f in ("original", "dr")
            )
            found["dr, both with loss=bce"][model].append(robust / plain)
    rows = [[name, *(spread(values[model]) for model in models)] for name, values in found.items()]
    show(None if sys.argv[2:] else "overheads", ["", *models], rows)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 1, sys.argv[2:] or ["mf", "gru4rec", "ncr"])
