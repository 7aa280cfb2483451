"""The command line that every kind of experiment shares."""

import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import hydra
from hydra.core.global_hydra import GlobalHydra
from hydra.errors import HydraException
from omegaconf import DictConfig
from omegaconf.errors import MissingMandatoryValue, OmegaConfBaseException

from ccfexp.caveats import caveats_of
from ccfexp.errors import SettingError
from ccfexp.runner.arguments import answer_help
from ccfexp.runner.console import results
from ccfexp.runner.job import Job, run_job
from ccfexp.runner.overrides import CONF_DIR, plain_config, prepare_overrides
from ccfexp.runner.process import short_errors

_FLAGS_WITH_VALUES = ("--cfg", "-c", "--package", "-p", "--info", "-i", "--config-dir", "-cd")
_EXTRAS = {"joblib": "joblib", "ray": "ray", "submitit": "slurm"}


@dataclass(frozen=True)
class Command:
    config_name: str
    groups: dict[str, str]  # each choice, such as `dataset`, and its folder under conf/
    method: str  # the section whose keys a sweep drops for the choices that lack them
    plan: Callable[[dict[str, Any]], Job]
    print_summary: Callable[[str, dict[str, Any]], None]

    def main(self, usage: str | None) -> None:
        answer_help(usage)
        with short_errors():
            os.environ["HYDRA_FULL_ERROR"] = "1"  # lets exceptions through to short_errors
            with hydra_errors():
                sys.argv[1:] = self._prepare(sys.argv[1:])
                hydra.main(str(CONF_DIR), self.config_name, version_base="1.3")(self._task)()

    def compose(self, overrides: Sequence[str]) -> dict[str, Any]:
        """The config that these command-line settings give, even inside another Hydra app."""
        outer = GlobalHydra.instance().hydra
        GlobalHydra.instance().clear()
        try:
            with hydra_errors(), hydra.initialize_config_dir(str(CONF_DIR), version_base="1.3"):
                prepared = prepare_overrides(overrides, self.groups)
                return plain_config(hydra.compose(self.config_name, prepared))
        finally:
            GlobalHydra.instance().hydra = outer

    def named_groups(self) -> list[str]:
        """The choices that a job's label already shows."""
        names = ("dataset", "model", self.method)
        return [*names, *(f"{self.groups.get(name)}@_global_" for name in names)]

    def _task(self, config: DictConfig) -> None:
        with short_errors(), hydra_errors():  # Hydra would add a line of its own
            job = self.plan(plain_config(config))
            outcome = run_job(job)
        self.print_summary(job.label, outcome.result)
        for caveat in caveats_of(outcome.result):
            results.print(f"Caveat: {caveat}", style="yellow")
        state = "Already finished" if outcome.reused else "Run folder"
        results.print(f"\n{state}: {outcome.folder.path}")

    def _prepare(self, arguments: Sequence[str]) -> list[str]:
        flags: list[str] = []
        overrides: list[str] = []
        for previous, argument in zip(["", *arguments], arguments, strict=False):
            is_value = previous in _FLAGS_WITH_VALUES and "=" not in argument
            (flags if argument.startswith("-") or is_value else overrides).append(argument)
        own_choices = any(flag.startswith(("--config-dir", "-cd")) for flag in flags)
        searching = any(o.startswith("search=") and o != "search=none" for o in overrides)
        if searching and not {"-m", "--multirun"} & set(flags):
            flags.append("--multirun")
        return [*prepare_overrides(overrides, self.groups, own_choices), *flags]


@contextmanager
def hydra_errors() -> Iterator[None]:
    """Turn Hydra's and OmegaConf's errors into short ones."""
    try:
        yield
    except MissingMandatoryValue as error:
        raise SettingError(f"{error.full_key} must be set.") from error
    except (HydraException, OmegaConfBaseException) as error:
        text = str(error).strip()
        if extra := next((v for k, v in _EXTRAS.items() if f"hydra/launcher/{k}" in text), None):
            raise SettingError(f"This launcher needs an extra: pip install '.[{extra}]'") from error
        if "To sweep over it" in text:
            hint = "Add -m to sweep over the values, or put them in [brackets] for a list."
            raise SettingError(f"{text.splitlines()[0].replace('++', '')}. {hint}") from error
        raise SettingError(text.splitlines()[0]) from error
