from typing import Any

from hydra.plugins.sweeper import Sweeper
from hydra.types import HydraContext, TaskFunction
from omegaconf import DictConfig


class ResumingSweeper(Sweeper):
    def __init__(self, command: str, params: Any = None, search: Any = None) -> None:
        """They are read from the config, which `sweep` hands on whole."""

    def setup(
        self, *, hydra_context: HydraContext, task_function: TaskFunction, config: DictConfig
    ) -> None:
        self._context = hydra_context
        self._config = config

    def sweep(self, arguments: list[str]) -> None:
        from ccfexp.sweeps.main import sweep
        from ccfexp.sweeps.session import Session

        sweep(Session(self._context, self._config))  # the config holds the arguments too
