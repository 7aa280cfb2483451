"""Each framework on simulated data with the bias that it corrects, and on the same without it.

python -m benchmarks.controls [SEEDS [FRAMEWORK ...]]
"""

import sys
from pathlib import Path
from typing import NamedTuple

from benchmarks.common import estimate, run, show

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
    biased: World
    fair: World
    options: tuple[str, str] = ("", DECAY)


def _noise(kind: str) -> Control:
    noisy = World(f"{SESSIONS} training.monitor=noisy{kind}/ndcg@10", f"noisy{kind}/ndcg@10")
    return Control(noisy, World(SESSIONS, "ndcg@10"), ("framework.omega=0.5", "framework.omega=2"))


FAME = Control(World(f"{SHOP} dataset.fame=1"), World(SHOP))
CONTROLS = {
    **dict.fromkeys(("discount", "pda", "macr", "dice", "cause"), FAME),
    "ips": FAME._replace(options=("", "framework.eta=1 framework.floor=0.01")),
    "dcf": Control(World(f"{RATED} dataset.confounding=1"), World(RATED)),
    "dr": Control(
        World(f"{RATED} dataset.silence=0.9"),
        World(RATED),
        (SUPPLIED, f"{SUPPLIED} framework.imputer=jl"),
    ),
    **dict.fromkeys(("ccf_k1", "ccf_d1"), _noise("_dropped")),
    **dict.fromkeys(("ccf_r1r", "ccf_r1n", "ccf_c"), _noise("")),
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


if __name__ == "__main__":
    seeds, folder = range(int(sys.argv[1]) if sys.argv[1:] else 5), Path("runs/benchmarks")
    rows = [
        [name]
        + [estimate([gain(folder, name, w, s) for s in seeds], "+.1f") for w in CONTROLS[name][:2]]
        for name in sys.argv[2:] or CONTROLS
    ]
    show(["framework", "gain with its bias, %", "without, %"], rows)
