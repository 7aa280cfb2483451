"""The interface between base models and frameworks."""

from collections.abc import Callable
from typing import Any, ClassVar, Literal

import torch
from torch import Tensor, nn
from torch.nn import functional

from ccfexp.data.batches import TrainingData
from ccfexp.data.dataset import Sizes
from ccfexp.data.history import History
from ccfexp.models.layers import ItemTable, KeyedDropout, UserTable, distinct_keys, gather_rows


class Recommender(nn.Module):
    """A base model. A subclass writes `encode`, and `score` unless that is a dot product.

    Its keyword-only constructor arguments are its `model.*` settings. Frameworks never look
    inside a state, so it can be any object.
    """

    learns: ClassVar[bool] = True  # false for a model that `prepare` fits completely
    gives: ClassVar[Literal["logits", "affinities", "popularity"]] = "logits"  # what a score is
    # What one pass can serve in training: a "row", a "stretch" of a user's consecutive rows, or
    # all rows of a "user", for a model that ignores the history. See `History.stretches`.
    shares: ClassVar[Literal["row", "stretch", "user"]] = "row"
    user_table: UserTable | None

    def __init_subclass__(cls) -> None:
        cls.shares = vars(cls).get("shares", "row")  # a subclass may encode in any other way

    def __init__(
        self,
        sizes: Sizes,
        *,
        width: int = 64,
        history: int = 10,
        dropout: float = 0.0,
        user_table: bool = False,
        item_bias: bool = True,
        signs: bool = False,
    ) -> None:
        super().__init__()
        self.sizes = sizes
        self.width = width
        self.history_length = history
        self.item_table = ItemTable(sizes.n_items, width)
        self.item_bias = ItemTable(sizes.n_items, 1, std=0.0) if item_bias else None
        self.user_table = UserTable(sizes.n_users, width) if user_table else None
        self.dislike = nn.Parameter(torch.zeros(width)) if signs else None
        self.dropout = KeyedDropout(dropout, width)

    def initialise(self, data: TrainingData) -> None:
        """Choose starting weights from the training rows, unless `training.init_std` is set."""

    def prepare(self, data: TrainingData) -> None:
        """Compute statistics of the training rows, once, before training."""

    def encode(self, users: Tensor, history: History) -> Any:
        """The state of [rows] users. Read the history's items through `embed`."""
        raise NotImplementedError(f"{type(self).__name__} must define encode(users, history).")

    def encode_counterfactual(
        self, users: Tensor, edited: History, real: History, real_state: Any
    ) -> Any:
        """The state under an edited history. Override it to make use of the real pass.

        If that pass was over stretches, `real` are their windows, and these rows its first ones.
        """
        return self.encode(users, edited)

    def score(self, state: Any, items: Tensor) -> Tensor:
        """[rows, n] scores of items that are [rows, n], or [1, n] when all rows share them."""
        if len(items) == 1:
            vectors = self.item_table(items[0])
            bias = None if self.item_bias is None else self.item_bias(items[0])[:, 0]
            return functional.linear(state, vectors, bias)
        scores = (self.item_table(items) * state[:, None]).sum(2)
        return scores if self.item_bias is None else scores + self.item_bias(items)[..., 0]

    def regulariser(self, state: Any, items: Tensor) -> Tensor | float:
        """The model's own loss term; `items` is [rows, 2], each row's target and one negative."""
        return 0.0

    @torch.no_grad()
    def start_items(self, vectors: Tensor, data: TrainingData) -> None:
        """For `initialise`: add these to the item table, and start the biases at log popularity."""
        self.item_table.weight.add_(vectors.to(self.item_table.weight))
        if self.item_bias is not None and not data.has_dislikes:
            popularity = data.like_counts.log1p()
            self.item_bias.weight[:, 0] = popularity - popularity.mean()

    @torch.no_grad()
    def shift_start(self, shifts: Tensor) -> None:
        """Move biases that start at log popularity, for a framework that wants them elsewhere."""
        if self.item_bias is not None and self.item_bias.weight.any():
            self.item_bias.weight[:, 0] += shifts - shifts.mean()

    def embed(self, history: History) -> Tensor:
        """[rows, length, width] event vectors, with dropout and any noise; zero at padding."""
        return self.embed_events(history, None) * history.present[..., None]

    def embed_events(
        self, history: History, cells: Tensor | None, weight: Tensor | None = None
    ) -> Tensor:
        """The events at flat positions `cells` (None for all), times `weight` transposed."""
        parts = [gather_rows(*lookup) for lookup in self.event_lookups(history, cells, weight)]
        return sum(parts[1:], parts[0])

    def event_lookups(
        self, history: History, cells: Tensor | None, weight: Tensor | None
    ) -> list[tuple[Tensor, Tensor]]:
        """(table, index) pairs whose rows add up to `embed_events`.

        The work is done once for each distinct event, however often a batch holds it.
        """

        def chosen(table: Tensor) -> Tensor:
            return table if cells is None else table.reshape(-1).index_select(0, cells)

        def projected(vectors: Tensor) -> Tensor:
            return vectors if weight is None else functional.linear(vectors, weight)

        keys = history.items * 2
        if self.dislike is not None:
            keys = keys + ~history.liked
        distinct, inverse = distinct_keys(chosen(keys), 2 * self.sizes.n_items)
        vectors = self.item_table(distinct >> 1)
        if self.dislike is not None:
            vectors = torch.addcmul(vectors, (distinct & 1)[:, None].to(vectors), self.dislike)
        lookups = [(projected(self.dropout(vectors, distinct >> 1)), inverse)]
        if history.noise is not None:
            lookups.append((projected(history.noise.vectors), chosen(history.noise.choice)))
        return lookups

    def mean_embedding(self, history: History) -> Tensor:
        """[rows, width]; zero for an empty history."""
        shares = history.present / history.lengths.clamp(min=1)[:, None]
        return sum(  # type: ignore[return-value]
            functional.embedding_bag(index, table, mode="sum", per_sample_weights=shares.to(table))
            for table, index in self.event_lookups(history, None, None)
        )

    def forward(self, method: Callable[..., Any], *args: Any) -> Any:
        """Lets `torch.func.functional_call` run any method over other tables."""
        return method(*args)
