"""Gating quality over ten data seeds, and the cost of a million users.

python -m benchmarks.gating [sim] [hillstrom] [causalml] [speed] [million]
"""

import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.common import estimate, peer, plan, run, show, show_races, timed_command
from ccfexp.gating.command import COMMAND
from ccfexp.gating.effect import fit_effect
from ccfexp.gating.evaluation import Resampled, Trial
from ccfexp.gating.log import TEST, TRAIN, VALID
from ccfexp.gating.preparation import prepare

SEEDS = range(10)
OBJECTIVES = ("naive", "causal_logic", "causal_logic_paper", "unit_selection", "uplift", "logged")
RUNS = Path("runs/benchmarks")


def tests_of(objective: str, *settings: str) -> list[dict[str, float]]:
    chosen = [f"objective={objective}", *settings]
    return [
        run(RUNS, f"data_seed={s}", f"seed={s}", *chosen, command=COMMAND).result["test"]
        for s in SEEDS
    ]


def simulator() -> None:
    rows = []
    for objective in OBJECTIVES:
        tests, blank = tests_of(objective), tests_of(objective, "dataset.signal=false")
        gains = [
            "" if objective == "naive" else estimate([100 * t[key] for t in some], "+.1f")
            for some in (tests, blank)
            for key in ("gain/ctr", "truth/gain/clicks")
        ]
        compliers = np.mean([test["truth/shown/complier"] for test in tests])
        rows.append(
            [objective, estimate([t["ctr"] for t in tests], ".3f"), f"{compliers:.1%}", *gains]
        )
    header = ["sim", "ctr", "Compliers among those shown", "Gain in ctr, %", "In true clicks, %"]
    show("gating_sim", [*header, "Without signal: in ctr, %", "In clicks, %"], rows)


def against_causalml() -> None:
    """Each learner's extra outcome for each user at the same budget, on the same ten splits."""
    worlds = {
        "women's visits": "dataset=hillstrom",
        "men's visits": "dataset=hillstrom dataset.email=mens",
        "women's spend": "dataset=hillstrom dataset.outcome=spend",
        "men's spend": "dataset=hillstrom dataset.email=mens dataset.outcome=spend",
        "sim": "dataset=sim",
    }
    rows = []
    for title, world in worlds.items():
        tests = tests_of("effect", *world.split())
        ours = np.array([test["effect_at_budget"] for test in tests])
        theirs = pd.DataFrame([_peers_effects(world, seed) for seed in SEEDS])
        best = theirs.mean().idxmax()
        random = np.mean([test["effect_all"] for test in tests]) * tests[0]["resource_use"]
        numbers = (random, ours.mean(), theirs[best].mean())
        rows.append(
            [title, *(f"{n:.4f}" for n in numbers), best, estimate(ours - theirs[best], "+.4f")]
        )
    show(
        "gating_causalml", ["", "Random", "effect", "causalml's best", "Which", "Difference"], rows
    )


def _peers_effects(world: str, seed: int) -> dict[str, float]:
    data = prepare(plan(RUNS, *world.split(), f"data_seed={seed}", command=COMMAND))
    # They train on our validation rows too, and on the rows that our own assumptions allow.
    rows = np.concatenate([data.rows[TRAIN], data.rows[VALID]])
    rows = rows[data.log.outcomes.randomized[rows] | data.ignorable]
    train, test = data.log.outcomes.take(rows), data.log.outcomes.take(data.rows[TEST])
    with tempfile.TemporaryDirectory() as folder:
        np.savez(
            f"{folder}/train", features=data.features[rows], shown=train.shown, clicks=train.clicks
        )
        np.save(f"{folder}/test", data.features[data.rows[TEST]])
        scores = peer("others", "causalml_scores.py", Path(folder), "scores")
    once = Resampled(Trial.weighted(test, test.propensity))
    return {
        name: once.at_equal_cost(np.array(effects) / test.cost, data.budget)["effect_at_budget"][0]
        for name, effects in scores.items()
    }


def hillstrom() -> None:
    rows = []
    for objective in OBJECTIVES:
        tests = tests_of(objective, "dataset=hillstrom")
        own, random = (
            np.array([test[key] for test in tests]) for key in ("uplift@30", "uplift@30_random")
        )
        rows.append([objective, estimate(own, ".4f"), estimate(100 * (own / random - 1), "+.0f")])
    rows.append(["Random targeting", estimate(random, ".4f"), ""])
    show("gating_hillstrom", ["Hillstrom", "uplift@30", "Against random, %"], rows)


def speed() -> None:
    """Fitting a million randomized users, and scoring them."""
    settings = ("dataset.users=1000000", "dataset.randomized_share=0.99")
    data = prepare(plan(RUNS, *settings, command=COMMAND))
    randomized = data.log.outcomes.randomized
    features, outcomes = data.features[randomized], data.log.outcomes.take(randomized)
    validates, races = np.arange(len(features)) > 0.8 * len(features), defaultdict(list)
    with tempfile.TemporaryDirectory() as folder:
        np.savez(f"{folder}/train", features=features, shown=outcomes.shown, clicks=outcomes.clicks)
        for _ in range(3):
            for learner, theirs in peer(
                "others", "causalml_scores.py", Path(folder), "seconds"
            ).items():
                started = time.perf_counter()
                fit_effect(features, outcomes, outcomes.propensity, validates, learner, 3)[
                    0
                ].predict(features)
                races[f"DR-learner, {learner}"].append((theirs, time.perf_counter() - started))
    show_races(None, races)


def million() -> None:
    with tempfile.TemporaryDirectory() as folder:
        seconds, gigabytes = timed_command(
            "ccfexp.gating", "dataset.users=1000000", folder=Path(folder)
        )
    show(
        None,
        ["work", "seconds", "peak GB"],
        [["causal_logic and naive, a million users", f"{seconds:.0f}", f"{gigabytes:.2f}"]],
    )


if __name__ == "__main__":
    parts = {
        "sim": simulator,
        "hillstrom": hillstrom,
        "causalml": against_causalml,
        "speed": speed,
        "million": million,
    }
    for part in sys.argv[1:] or parts:
        parts[part]()
