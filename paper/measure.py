"""Training one of the study's runs, and boiling it down to a row of the ledger."""

from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from ccfexp.recsys.command import COMMAND
from ccfexp.recsys.planning import PARADOX_CURVE
from ccfexp.store.folder import PER_USER
from ccfexp.store.job import Job
from paper.design import StudyRun

TEST_METRICS = (
    *("ndcg@10", "hit@1", "full/ndcg@10", "paradox_coverage"),
    *("paradox/gender", "paradox_null/gender", "paradox/age", "paradox_null/age"),
)
BY_USER_GROUP = ("ndcg@10", "hit@1")
USER_GROUPS = 20
_CONSTRAINT = ("train/hinge_active", "train/kept", "train/constraint")


def plan(run: StudyRun, overrides: tuple[str, ...], runs_dir: Path) -> Job[Any]:
    """The study writes the tuned presets, so it must not read them."""
    choices = [f"dataset={run.dataset}", f"model={run.model}", f"framework={run.framework}"]
    process = [f"runs_dir={runs_dir}", "threads=1", "trainer.enable_progress_bar=false"]
    settings = [*overrides, *run.settings.split(), f"seed={run.seed}"]
    return COMMAND.plan(COMMAND.compose(["experiment=untuned", *choices, *process, *settings]))


@cache
def basis(dataset: str, model: str, framework: str, overrides: tuple[str, ...]) -> str:
    """Changes with the data, the training code, and any setting that the study leaves alone."""
    return plan(StudyRun(dataset, model, framework), overrides, Path("runs")).identity[:8]


def measure(run: StudyRun, overrides: tuple[str, ...], runs_dir: Path) -> dict[str, Any]:
    record = COMMAND.run(plan(run, overrides, runs_dir))
    result, folder = record.result, record.folder
    epoch = folder.read_epochs()[max(result["best_epoch"] - 1, 0)]
    per_user = record.table(PER_USER)
    curve = record.table(PARADOX_CURVE)
    return {
        "basis": basis(run.dataset, run.model, run.framework, overrides),
        "best_epoch": result["best_epoch"],
        "test_users": result["counts"]["test_users"],
        "valid/ndcg@10": result["valid"]["ndcg@10"],
        **{key: result["test"][key] for key in TEST_METRICS},
        **{key: epoch[key] for key in _CONSTRAINT if key in epoch},
        **{f"{key} by user group": group_means(per_user[key].to_numpy()) for key in BY_USER_GROUP},
        **{
            f"{kind}/{point.attribute} K={point.k}": getattr(point, kind)
            for point in curve[
                curve["k"] != result["config"]["evaluation"]["paradox"]["k"]
            ].itertuples()
            for kind in ("paradox", "paradox_null")
        },
    }


def group_means(values: np.ndarray) -> str:
    """In thousandths. Users are dealt into groups, whose spread lets a test allow for the choice
    of users without a value for each. Sums share one divisor, so that they average to the mean.
    """
    sums = np.bincount(np.arange(len(values)) % USER_GROUPS, values)
    return " ".join(f"{1000 * total * len(sums) / len(values):.0f}" for total in sums)
