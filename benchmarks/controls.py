"""Each framework on simulated data with the bias that it corrects, and on the same without it.

python -m benchmarks.controls [SEEDS]

The worlds were fixed before any method ran on them. Never adjust one to a method.
"""

import sys
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.common import estimate, run, show
from ccfexp.data.source import Tables
from ccfexp.data.sources.simulator import Simulator
from ccfexp.seeds import numpy_stream

SHOP = "dataset.users=500 dataset.items=200 dataset.visits=40 dataset.attributes=[] dataset.drift=0"
FAIR = "dataset.popularity_bias=0 dataset.group_bias=0 dataset.history_bias=0"
# A list's true quality needs no test rows, so nearly all randomized ones validate.
EXPOSED = f"{SHOP} {FAIR} model=mf dataset.randomized_valid_share=0.9"
SELF_SELECTED = f"{EXPOSED} dataset._target_={Path(__file__).resolve()}:SelfSelection loss=bce"
SESSIONS = (
    f"{SHOP} dataset.drift=0.3 dataset.history_bias=4 dataset.random_items=0 model=gru4rec "
    "model.history=10 evaluation.thorough_validation=true"
)
TRUTH = "truth/ndcg@10"


@dataclass(frozen=True, kw_only=True)
class SelfSelection(Simulator):
    """Every like is logged, but of each item's dislikes a share of up to `silence` is not."""

    silence: float = 0.0

    def read(self, files: dict[str, Path], data_seed: int) -> Tables:
        tables, rng = super().read(files, data_seed), numpy_stream(data_seed, "silence")
        log, silent = tables.interactions, self.silence * rng.random(self.items)
        reported = np.where(log["rating"] > 1, 1, 1 - silent[log["item"].astype(int)])
        shown = log.groupby("user", observed=True)["item"].transform("size") / self.items
        tables.interactions = log.assign(propensity=shown * reported)[
            rng.random(len(log)) < reported
        ]
        return tables


class World(NamedTuple):
    settings: str
    metric: str


class Control(NamedTuple):
    biased: World
    fair: World
    options: tuple[str, str]


def _popularity(*options: str) -> Control:
    biased = World(f"{EXPOSED} dataset.popularity_bias=2", TRUTH)
    return Control(biased, World(EXPOSED, TRUTH), (options[0], options[1]))


def _noise(kind: str) -> Control:
    worlds = World(SESSIONS, f"noisy{kind}/ndcg@10"), World(SESSIONS, "ndcg@10")
    return Control(*worlds, ("", "framework.omega=0.5"))


DECAY = "training.weight_decay=1"
SUPPLIED = "framework.propensity=supplied framework.floor=0.01"
CONTROLS = {
    "discount": _popularity("", DECAY),
    "pda": _popularity("", DECAY),
    "macr": _popularity("", DECAY),
    "ips": _popularity("", "framework.eta=1 framework.floor=0.01"),
    "dice": _popularity("", DECAY),
    "cause": _popularity("", DECAY),
    "dcf": Control(
        World(f"{EXPOSED} dataset.group_bias=2", TRUTH), World(EXPOSED, TRUTH), ("", DECAY)
    ),
    "dr": Control(
        World(f"{SELF_SELECTED} dataset.silence=0.9", TRUTH),
        World(SELF_SELECTED, TRUTH),
        (SUPPLIED, f"{SUPPLIED} {DECAY}"),
    ),
    "ccf_k1": _noise("_dropped"),
    "ccf_d1": _noise("_dropped"),
    "ccf_r1r": _noise(""),
    "ccf_r1n": _noise(""),
    "ccf_c": _noise(""),
}


def gain(runs_dir: Path, framework: str, world: World, seed: int) -> float:
    """In per cent, over the Original. Validation chooses between two settings of each."""

    def tested(name: str, options: tuple[str, str]) -> float:
        settings = f"{world.settings} framework={name} data_seed={seed} seed={seed} threads=1"
        results = [run(runs_dir, *f"{settings} {option}".split()).result for option in options]
        best = max(results, key=lambda r: r["valid"].get(world.metric, r["valid"][r["monitor"]]))
        return best["test"][world.metric]

    return 100 * (
        tested(framework, CONTROLS[framework].options) / tested("original", ("", DECAY)) - 1
    )


if __name__ == "__main__":
    seeds, folder = range(int(sys.argv[1]) if sys.argv[1:] else 3), Path("runs/benchmarks")
    rows = [
        [name, *(estimate([gain(folder, name, w, s) for s in seeds], "+.1f") for w in control[:2])]
        for name, control in CONTROLS.items()
    ]
    show(["framework", "gain with its bias, %", "without, %"], rows)
