"""The command line that every kind of experiment shares."""

import os
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import hydra
from omegaconf import DictConfig

from ccfexp.caveats import caveats_of
from ccfexp.cli.arguments import answer_help
from ccfexp.cli.process import short_errors
from ccfexp.config.components import Slot
from ccfexp.config.composition import compose, for_hydra, hydra_errors, plain_config
from ccfexp.config.presets import CONF_DIR
from ccfexp.console import results
from ccfexp.store.job import Job
from ccfexp.store.record import Record
from ccfexp.store.running import Work, run_job


@dataclass(frozen=True)
class Command:
    config_name: str
    groups: dict[str, str]  # each choice, such as `dataset`, and its folder under conf/
    method: Slot  # the section whose keys a sweep drops for the choices that lack them
    plan: Callable[[dict[str, Any]], Job[Any]]
    work: Work
    print_summary: Callable[[str, dict[str, Any]], None]

    def compose(self, overrides: Sequence[str]) -> dict[str, Any]:
        return compose(self.config_name, overrides, self.groups)

    def run(self, job: Job[Any]) -> Record:
        return run_job(job, self.work)

    def main(self, usage: str | None) -> None:
        answer_help(usage)
        with short_errors(), hydra_errors():
            os.environ["HYDRA_FULL_ERROR"] = "1"  # lets exceptions through to short_errors
            sys.argv[1:] = self._for_hydra(sys.argv[1:])
            hydra.main(str(CONF_DIR), self.config_name, version_base="1.3")(self._task)()

    def _task(self, config: DictConfig) -> None:
        with short_errors(), hydra_errors():  # Hydra would add a line of its own
            job = self.plan(plain_config(config))
            record = self.run(job)
        self.print_summary(job.label, record.result)
        for caveat in caveats_of(record.result):
            results.print(f"Caveat: {caveat}", style="yellow")
        state = "Already finished" if record.reused else "Run folder"
        results.print(f"\n{state}: {record.folder.path}")

    def _for_hydra(self, arguments: list[str]) -> list[str]:
        """Hydra's flags, with their values, pass as they are."""
        flags = [
            argument
            for before, argument in zip(["", *arguments], arguments, strict=False)
            if argument.startswith("-") or (before.startswith("-") and "=" not in argument)
        ]
        overrides = [argument for argument in arguments if argument not in flags]
        searching = any(o.startswith("search=") and o != "search=none" for o in overrides)
        sweep = searching or bool({"-m", "--multirun"} & set(flags))
        own_choices = any(flag.startswith(("--config-dir", "-cd")) for flag in flags)
        return [*for_hydra(overrides, self.groups, sweep, own_choices), *flags, *["-m"] * searching]
