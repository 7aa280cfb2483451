"""How often `compare` sees an effect that is not there, and how often it finds one of 10%.

python -m benchmarks.calibration [COMPARISONS]

Each comparison is of MF on ML-100K, with the default budget and seeds of its own.
"""

import sys
from collections import Counter
from pathlib import Path
from typing import Any

import pandas as pd

from benchmarks.common import estimate, show
from benchmarks.known_effects import Blurred, Reseeded, Sharpened
from ccfexp import api

BLUR = 0.7  # on validation data, taking this much noise off gains a tenth
METHODS = {
    "The Original with another random stream": (Reseeded, 0),
    "Takes noise off a blurred MF's scores": (Sharpened, BLUR),
}


def verdict(
    framework: type,
    number: int,
    runs_dir: Path,
    data: dict[str, Any],
    blur: float = 0,
    **budget: int,
) -> pd.Series:
    seeds = {"data_seed": 100 * number, "search.seed": number, "threads": 1}
    blurred = {
        "model._target_": f"{Blurred.__module__}.Blurred",
        "model.blur": blur,
        "search.space.Blurred": [],
    }
    settings = {"experiment": "untuned", "dataset.attributes": [], **data, **seeds}
    report = api.compare(
        model="mf",
        framework=framework,
        seed=100 * number,
        runs_dir=runs_dir,
        settings=settings | (blurred if blur else {}),
        floors=False,
        out=None,
        **budget,
    )
    return report.verdicts.iloc[0]


if __name__ == "__main__":
    count, rows = int(sys.argv[1]) if sys.argv[1:] else 20, []
    for title, (framework, blur) in METHODS.items():
        data, folder = {"dataset": "ml100k"}, Path("runs/benchmarks")
        found = [verdict(framework, number, folder, data, blur) for number in range(count)]
        words = Counter(each["verdict"] for each in found)
        change = estimate([100 * each["change"] for each in found], "+.1f")
        rows.append(
            [
                title,
                change,
                *(words[w] for w in ("helps", "harms", "no_effect", "undecided")),
            ]
        )
    header = ["Method", "Mean change, %", "Helps", "Harms", "No effect", "Undecided"]
    show(None if sys.argv[1:] else "calibration", header, rows)
