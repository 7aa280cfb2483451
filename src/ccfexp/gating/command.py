"""The gating command."""

from typing import Any

from ccfexp.cli.command import Command
from ccfexp.console import print_table
from ccfexp.gating.planning import OBJECTIVE, plan
from ccfexp.store.job import Job
from ccfexp.store.running import Workspace


def _work(job: Job[Any], workspace: Workspace) -> dict[str, Any]:
    from ccfexp.gating.experiment import train_and_test  # takes seconds, so only when it must

    return train_and_test(job, workspace)


def _print_summary(label: str, result: dict[str, Any]) -> None:
    test = result["test"]
    rows = [
        [key, value, test.get(f"{key}_low"), test.get(f"{key}_high")]
        for key, value in test.items()
        if not key.endswith(("_low", "_high"))
    ]
    print_table(f"{label}; gains are over naive", ["metric", "test", "95% from", "to"], rows)


_GROUPS = {name: name for name in ("logger", "launcher", "search")}
_GROUPS |= {name: f"gating/{name}" for name in ("dataset", "objective")}
COMMAND = Command("gating", _GROUPS, OBJECTIVE, plan, _work, _print_summary)
