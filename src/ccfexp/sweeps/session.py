"""What the jobs of one command share: its name, its grid and its launcher."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from hydra._internal.callbacks import Callbacks
from hydra.types import HydraContext, RunMode
from hydra.utils import get_object
from omegaconf import DictConfig

from ccfexp.cli.command import Command
from ccfexp.config.composition import as_override, for_hydra, key_of, own_hydra
from ccfexp.console import messages
from ccfexp.store.identity import digest
from ccfexp.store.job import Job
from ccfexp.sweeps import engines
from ccfexp.sweeps.grid import Grid
from ccfexp.sweeps.launching import Launching

_HOW_IT_RUNS = ("launcher", "threads", "runs_dir", "logger", "hydra.launcher", "hydra.mode")
_SPACES = "hydra.sweeper.search.space."


class Session:
    def __init__(self, context: HydraContext, master: DictConfig, kind: str = "sweep") -> None:
        self.master, sweeper, typed = master, master.hydra.sweeper, master.hydra.overrides
        self.command: Command = get_object(sweeper.command)
        preset = [f"{key}={value}" for key, value in (sweeper.params or {}).items()]
        self.arguments = [*for_hydra(preset, self.command.groups, sweep=True), *typed.task]
        keys = [key_of(override) for override in typed.hydra]
        self.typed_spaces = {key.removeprefix(_SPACES) for key in keys if key.startswith(_SPACES)}
        # The same command gets the same name, so a repeated sweep stays in its W&B group.
        deciding = [
            a for a in (*self.arguments, *typed.hydra) if not key_of(a).startswith(_HOW_IT_RUNS)
        ]
        self.name = f"{kind}-{digest(sorted(deciding))[:8]}"
        self.runs_dir = Path(str(master.runs_dir)).expanduser().resolve()
        master.hydra.sweep.dir = str(self.runs_dir / ".sweeps")  # Hydra expands no ~
        launcher = master.hydra.launcher
        self.group = master.logger.get("group") or self.name
        self._shared = {
            "logger.group": self.group,
            "threads": master.threads or engines.threads_per_job(launcher),
            "trainer.enable_progress_bar": engines.is_serial(launcher) and messages.is_terminal,
        }
        self.grid = Grid(self.command, context, master)
        self.launching = Launching(self.command, context, master)

    def jobs(self, arguments: Sequence[str] | None = None) -> list[Job[Any]]:
        """Those of the command's own arguments, unless others are given."""
        defaults = [f"++{as_override(key, value)}" for key, value in self._shared.items()]
        return self.grid.jobs([*defaults, *(self.arguments if arguments is None else arguments)])


@contextmanager
def opened(command: Command, overrides: Sequence[str], kind: str = "sweep") -> Iterator[Session]:
    """The session of `-m` with these settings, for a caller that is no Hydra app."""
    with own_hydra() as hydra:
        arguments = for_hydra(overrides, command.groups, sweep=True)
        master = hydra.compose_config(command.config_name, arguments, RunMode.MULTIRUN)
        yield Session(HydraContext(hydra.config_loader, Callbacks(master)), master, kind)
