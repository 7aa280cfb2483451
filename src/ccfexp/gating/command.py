"""The gating command."""

from typing import Any

from ccfexp.cli.command import Command
from ccfexp.console import print_table, results
from ccfexp.gating.planning import OBJECTIVE, plan
from ccfexp.store.job import Job
from ccfexp.store.running import Workspace


def _work(job: Job[Any], workspace: Workspace) -> dict[str, Any]:
    from ccfexp.gating.experiment import train_and_test  # takes seconds, so only when it must

    return train_and_test(job, workspace)


_POLICIES = {
    "effect": "this policy",
    "effect_all": "everyone",
    "effect_random": "a random share, at its cost",
}


def _print_summary(label: str, result: dict[str, Any]) -> None:
    test, header = result["test"], ["test", "95% from", "to"]

    def cells(key: str) -> list[float | None]:
        return [test.get(f"{key}{end}") for end in ("", "_low", "_high")]

    assumed = "assumed/" * ("assumed/effect_all" in test)
    rows = [[name, *cells(assumed + key)] for key, name in _POLICIES.items()]
    title = f"{label}: the {'assumed ' * bool(assumed)}extra outcome for each user"
    print_table(title, ["showing", *header], [*rows, ["nobody", 0.0, None, None]])
    results.print(
        f"\nIt shows {test['decided/shown']:.1%} of the test users, for "
        f"{test['decided/resource_use']:.1%} of the cost of showing all."
    )
    others = [
        [key, *cells(key)]
        for key in test
        if not key.endswith(("_low", "_high")) and not key.startswith("decided/")
        if key.removeprefix(assumed) not in _POLICIES
    ]
    print_table(
        "Its ranking, with the whole budget spent; gains are over naive",
        ["metric", *header],
        others,
    )


_GROUPS = {name: name for name in ("logger", "launcher", "search")}
_GROUPS |= {name: f"gating/{name}" for name in ("dataset", "objective")}
COMMAND = Command("gating", _GROUPS, OBJECTIVE, plan, _work, _print_summary)
