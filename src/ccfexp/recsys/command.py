"""The recommendation command, and its final table."""

from typing import Any

from ccfexp.cli.command import Command
from ccfexp.console import PARADOX_HEADER, paradox_rows, print_table
from ccfexp.evaluation.metrics import accuracy, robustness, subsets
from ccfexp.recsys.planning import FRAMEWORK, Settings, plan
from ccfexp.store.job import Job
from ccfexp.store.running import Workspace


def _work(job: Job[Settings], workspace: Workspace) -> dict[str, Any]:
    from ccfexp.recsys.experiment import train_and_test  # takes seconds, so only when it must

    return train_and_test(job, workspace)


def other_keys(result: dict[str, Any]) -> list[str]:
    """The test metrics besides those of ranking, noise, user groups and the paradox."""
    known = (*accuracy.DIRECTIONS, *robustness.DIRECTIONS, subsets.GROUP)
    known += ("paradox", "reversal", "simpson", "left_out")
    return [key for key in result["test"] if not key.startswith(known)]


def _print_summary(label: str, result: dict[str, Any]) -> None:
    valid, test = result["valid"], result["test"]
    cutoffs = result["config"]["evaluation"]["cutoffs"]
    k = 10 if 10 in cutoffs else cutoffs[-1]
    keys = [f"ndcg@{k}", f"hit@{cutoffs[0]}", f"recall@{k}", f"mrr@{k}", f"full/ndcg@{k}"]
    if result["monitor"].startswith("full/"):
        keys = [*(f"full/{key}" for key in keys[:-1]), keys[0]]
    noise = [key for key in test if key.startswith(("noisy/", "stability@"))]
    keys = list(dict.fromkeys([result["monitor"], *keys, *other_keys(result), *noise]))
    print_table(
        f"{label}: best epoch {result['best_epoch']} of {result['epochs']}",
        ["metric", "validation", "test"],
        [[key, valid.get(key), test[key]] for key in keys],
    )
    if rows := paradox_rows(test):
        coverage = f"the lists cover {test['paradox_coverage']:.0%} of the catalogue"
        print_table(f"Simpson's paradox at test time ({coverage})", PARADOX_HEADER, rows)


_GROUPS = ("dataset", "model", "framework", "loss", "logger", "experiment", "launcher", "search")
COMMAND = Command(
    "config", {name: name for name in _GROUPS}, FRAMEWORK, plan, _work, _print_summary
)
