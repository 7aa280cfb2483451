"""Running a base model's networks over a second set of embedding tables."""

from collections.abc import Callable, Iterator
from typing import Any

from torch import nn
from torch.func import functional_call

from ccfexp.models.base import Recommender
from ccfexp.models.layers import Embedding


class View(nn.Module):
    """Owns a twin of each of the model's tables of the given kinds, and shares everything else."""

    def __init__(self, model: Recommender, kinds: tuple[type[Embedding], ...]) -> None:
        super().__init__()
        self._model = (model,)  # in a tuple, so that its parameters are not registered twice
        self._names = [name for name, part in model.named_modules() if isinstance(part, kinds)]
        self.twins = nn.ModuleDict()
        for name in self._names:
            table = model.get_submodule(name)
            assert isinstance(table, Embedding)
            self.twins[_key(name)] = Embedding(*table.weight.shape, std=table.std)  # type: ignore[misc]

    def forward(self, method: Callable[..., Any], *args: Any) -> Any:
        """Call `method`, which uses the model, with the twins in place of the model's tables."""
        weights = {f"{name}.weight": self.twin(name).weight for name in self._names}
        return functional_call(self._model[0], weights, (method, *args), tie_weights=False)

    def twin(self, name: str) -> Any:
        return self.twins[_key(name)]

    def pairs(self) -> Iterator[tuple[nn.Module, nn.Module]]:
        """Each of the model's tables with its twin."""
        return ((self._model[0].get_submodule(name), self.twin(name)) for name in self._names)


def _key(name: str) -> str:
    return name.replace(".", "_")
