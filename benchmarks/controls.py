"""Each framework on simulated data with the bias that it corrects, and on the same without it.

python -m benchmarks.controls [SEEDS [FRAMEWORK ...]]
"""

import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.common import estimate, run, show
from ccfexp.report.statistics import half_interval

WORLDS = f"dataset._target_={Path(__file__).resolve().parent}/worlds.py"
SHOP = f"{WORLDS}:Shop model=mf dataset.randomized_valid_share=0.5"
RATED = f"{SHOP} loss=bce"
SESSIONS = f"{WORLDS}:Sessions model=gru4rec model.history=10"
TRUTH = "truth/ndcg@10"
DECAY = "training.weight_decay=1"
SUPPLIED = "framework.propensity=supplied framework.floor=0.01"


class World(NamedTuple):
    settings: str
    metric: str = TRUTH


class Control(NamedTuple):
    bias: str
    biased: World
    fair: World
    options: tuple[str, str] = ("", DECAY)


def _noise(bias: str, kind: str) -> Control:
    noisy = World(f"{SESSIONS} training.monitor=noisy{kind}/ndcg@10", f"noisy{kind}/ndcg@10")
    options = ("framework.omega=0.5", "framework.omega=2")
    return Control(bias, noisy, World(SESSIONS, "ndcg@10"), options)


FAME = Control("Equally good items, some shown more", World(f"{SHOP} dataset.fame=1"), World(SHOP))
CONTROLS = {
    **dict.fromkeys(("discount", "pda", "macr", "dice", "cause"), FAME),
    "ips": FAME._replace(options=("", "framework.eta=1 framework.floor=0.01")),
    "dcf": Control(
        "Taste decides what is shown", World(f"{RATED} dataset.confounding=1"), World(RATED)
    ),
    "dr": Control(
        "Dislikes go unreported",
        World(f"{RATED} dataset.silence=0.9"),
        World(RATED),
        (SUPPLIED, f"{SUPPLIED} framework.imputer=jl"),
    ),
    **dict.fromkeys(("ccf_k1", "ccf_d1"), _noise("Dropped events", "_dropped")),
    **dict.fromkeys(("ccf_r1r", "ccf_r1n", "ccf_c"), _noise("Random items in the history", "")),
}


def tested(runs_dir: Path, framework: str, world: World, seed: int) -> float:
    """The test value of whichever of its two settings does better on validation data."""
    settings = f"{world.settings} framework={framework} data_seed={seed} seed={seed} threads=1"
    options = CONTROLS.get(framework, FAME).options
    results = [run(runs_dir, *f"{settings} {option}".split()).result for option in options]
    best = max(results, key=lambda r: r["valid"][r["monitor"]])
    return best["test"][world.metric]


def gain(runs_dir: Path, framework: str, world: World, seed: int) -> float:
    """In per cent, over the Original."""
    own, original = (tested(runs_dir, name, world, seed) for name in (framework, "original"))
    return 100 * (own / original - 1)


def _row(framework: str, seeds: range) -> list[str]:
    control, folder = CONTROLS[framework], Path("runs/benchmarks")
    biased, fair = (
        [gain(folder, framework, world, seed) for seed in seeds]
        for world in (control.biased, control.fair)
    )
    passes = np.mean(biased) > max(half_interval(biased), np.mean(fair))
    gains = [estimate(values, "+.1f") for values in (biased, fair)]
    return [framework, control.bias, *gains, "yes" if passes else "no"]


if __name__ == "__main__":
    seeds = range(int(sys.argv[1]) if sys.argv[1:] else 5)
    rows = [_row(name, seeds) for name in sys.argv[2:] or CONTROLS]
    header = ["Framework", "Bias", "Gain with it, %", "Without, %", "Passes"]
    show(None if sys.argv[1:] else "controls", header, rows)
