"""LightGCN (He et al. 2020): embeddings smoothed over the graph of training likes."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from scipy import sparse
from torch import Tensor
from torch.autograd import Function

from ccfexp.constraints import Few, HistoryLength, Width
from ccfexp.data.batches import TrainingData
from ccfexp.data.dataset import Sizes
from ccfexp.data.history import History
from ccfexp.models.base import Recommender
from ccfexp.models.layers import UserTable, gather_rows
from ccfexp.models.spectral import as_torch, like_vectors


@dataclass(frozen=True)
class GraphState:
    users: Tensor  # [rows, width]
    catalogue: Tensor  # [items, width]

    def __getitem__(self, rows: slice) -> "GraphState":
        return GraphState(self.users[rows], self.catalogue)


class _Smooth(Function):
    """The mean of E, AE, ..., A^layers E. A is symmetric, so the gradient is smoothed alike."""

    @staticmethod
    def forward(ctx: Any, vectors: Tensor, graph: Tensor, layers: int) -> Tensor:
        ctx.graph, ctx.layers = graph, layers
        total = vectors
        with torch.autocast(graph.device.type, enabled=False):
            for _ in range(layers):
                total = (graph @ total).add_(vectors)
        return total / (layers + 1)

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor, None, None]:
        return _Smooth.apply(gradients[0], ctx.graph, ctx.layers), None, None


class LightGCN(Recommender):
    """score = the dot product of the smoothed vectors. Only counterfactuals use the history."""

    shares = "user"
    user_table: UserTable
    edges: Tensor  # [2, likes]: users and items

    def __init__(
        self, sizes: Sizes, *, width: Width = 64, layers: Few = 3, history: HistoryLength = 10
    ) -> None:
        super().__init__(sizes, width=width, history=history, user_table=True, item_bias=False)
        self.layers = layers
        self.register_buffer("edges", torch.zeros(2, 0, dtype=torch.int32))
        self.register_load_state_dict_pre_hook(_make_room)
        self._graphs: dict[torch.device, Tensor] = {}
        self._smoothed: dict[tuple[int, int], Tensor] = {}  # between two spells of training

    @torch.no_grad()
    def initialise(self, data: TrainingData) -> None:
        if starts := like_vectors(data, self.width):
            for table, start in zip((self.user_table, self.item_table), starts, strict=True):
                table.weight.add_(start.to(table.weight), alpha=2)

    def prepare(self, data: TrainingData) -> None:
        pairs = np.stack([data.log.users, data.log.items])[:, data.log.liked]
        self.edges = torch.as_tensor(pairs).to(self.edges)

    def train(self, mode: bool = True) -> "LightGCN":
        self._smoothed.clear()
        return super().train(mode)

    def encode(self, users: Tensor, history: History) -> GraphState:
        weight = self.item_table.weight
        key = (weight.data_ptr(), weight._version)  # a view has other tables
        if self.training or torch.is_grad_enabled():
            vectors = self._smooth()
        elif (vectors := self._smoothed.get(key)) is None:  # type: ignore[assignment]
            vectors = self._smoothed[key] = self._smooth()
        return GraphState(gather_rows(vectors, users), vectors[self.sizes.n_users :])

    def encode_counterfactual(
        self, users: Tensor, edited: History, real: History, real_state: GraphState
    ) -> GraphState:
        # MF's stand-in for retraining on the edited history.
        change = self.mean_embedding(edited) - self.mean_embedding(real)
        return GraphState(real_state.users[: len(users)] + change, real_state.catalogue)

    def score(self, state: GraphState, items: Tensor) -> Tensor:
        vectors = gather_rows(state.catalogue, items)
        if len(items) == 1:
            return state.users @ vectors[0].T
        return (vectors * state.users[:, None]).sum(2)

    def _smooth(self) -> Tensor:
        vectors = torch.cat([self.user_table.weight, self.item_table.weight])
        # Only CPUs and CUDA multiply such sparse matrices, and not in half precision.
        moved = vectors.float() if vectors.is_cuda else vectors.cpu().float()
        if moved.device not in self._graphs:
            self._graphs[moved.device] = self._graph().to(moved.device)
        return _Smooth.apply(moved, self._graphs[moved.device], self.layers).to(vectors)

    def _graph(self) -> Tensor:
        """D^-1/2 A D^-1/2, over the users and then the items."""
        users, items = self.edges.cpu().numpy()
        items, size = items + self.sizes.n_users, self.sizes.table_rows
        ends = np.concatenate([users, items]), np.concatenate([items, users])
        scales = np.bincount(ends[0]).clip(1).astype(np.float32) ** -0.5
        return as_torch(sparse.csr_array((scales[ends[0]] * scales[ends[1]], ends), (size, size)))


def _make_room(model: LightGCN, state: dict[str, Tensor], prefix: str, *more: Any) -> None:
    model.edges = model.edges.new_empty(state[f"{prefix}edges"].shape)
    model._graphs.clear()
