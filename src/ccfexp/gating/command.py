"""The gating command."""

from typing import Any

from ccfexp.runner.command import Command
from ccfexp.runner.console import print_table
from ccfexp.runner.job import Job


def _plan(config: dict[str, Any]) -> Job:
    from ccfexp.gating.plan import plan

    return plan(config)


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
COMMAND = Command("gating", _GROUPS, "objective", _plan, _print_summary)
