"""Gating quality over ten data seeds, and the cost of a million users.

python -m benchmarks.gating [sim] [no_signal] [hillstrom] [million]
"""

import sys
import tempfile
from collections import defaultdict
from pathlib import Path

import numpy as np

from benchmarks.common import estimate, peer, plan, run, show, timed_command
from ccfexp.gating.command import COMMAND
from ccfexp.gating.evaluation import Trial, measure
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


def simulator(*settings: str) -> None:
    columns = {
        "ctr": ".3f",
        "gain/ctr": "+.1%",
        "truth/gain/ctr": "+.1%",
        "truth/gain/clicks": "+.1%",
    }
    columns |= {"truth/uplift@30": ".4f", "truth/shown/complier": ".1%"}
    rows = []
    for objective in OBJECTIVES:
        tests = tests_of(objective, *settings)
        rows.append(
            [objective, *(estimate([t[key] for t in tests], form) for key, form in columns.items())]
        )
    show([" ".join(["sim", *settings]), *columns], rows)


def hillstrom() -> None:
    uplifts = defaultdict(list)
    for objective in OBJECTIVES:
        tests = tests_of(objective, "dataset=hillstrom")
        uplifts["random"] = [test["uplift@30_random"] for test in tests]
        uplifts[objective] = [test["uplift@30"] for test in tests]
    for seed in SEEDS:
        data = prepare(plan(RUNS, "dataset=hillstrom", f"data_seed={seed}", command=COMMAND))
        # The peers have no use for a validation split, so they train on it too.
        rows = np.concatenate([data.rows[TRAIN], data.rows[VALID]])
        train, test = data.log.outcomes.take(rows), data.log.outcomes.take(data.rows[TEST])
        with tempfile.TemporaryDirectory() as folder:
            np.savez(
                f"{folder}/train",
                features=data.features[rows],
                shown=train.shown,
                clicked=train.clicked,
            )
            np.save(f"{folder}/test", data.features[data.rows[TEST]])
            for name, scores in peer("others", "causalml_scores.py", Path(folder)).items():
                metrics = measure(
                    Trial.weighted(test, test.propensity), np.array(scores), data.budget
                )
                uplifts[f"causalml {name}"].append(metrics["uplift@30"])
    random = np.array(uplifts["random"])
    rows = [
        [name, estimate(v, ".4f"), estimate(v / random - 1, "+.0%")] for name, v in uplifts.items()
    ]
    show(["hillstrom", "uplift@30", "against random"], rows)


def million() -> None:
    with tempfile.TemporaryDirectory() as folder:
        seconds, gigabytes = timed_command(
            "ccfexp.gating", "dataset.users=1000000", folder=Path(folder)
        )
    show(
        ["work", "seconds", "peak GB"],
        [["causal_logic and naive, a million users", f"{seconds:.0f}", f"{gigabytes:.2f}"]],
    )


if __name__ == "__main__":
    parts = {
        "sim": simulator,
        "no_signal": lambda: simulator("dataset.signal=false"),
        "hillstrom": hillstrom,
        "million": million,
    }
    for part in sys.argv[1:] or parts:
        parts[part]()
