"""Neural Collaborative Reasoning (Chen et al. 2021): recommendation as a logical implication."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from ccfexp.constraints import PositiveInt, Share, Weight
from ccfexp.data.dataset import Sizes
from ccfexp.data.history import History
from ccfexp.models.base import HistoryLength, Recommender, Width
from ccfexp.models.layers import UserTable, gather_rows

_SCORE_SCALE = 10.0
_PAIRS_AT_ONCE = 8192  # keeps the activations of a many-item score in the processor's cache


class NCRState(NamedTuple):
    premise: Tensor  # [rows, width]: "not x1 or ... or not xn"
    user: Tensor  # [rows, width]: P_u after its half of the encoder's first layer
    formulas: tuple[Tensor, ...]  # [rows, length, width] each: events, negations, partial ORs
    present: Tensor


class _Network(nn.Module):
    """Linear, ReLU, Linear over its concatenated operands."""

    def __init__(self, operands: int, width: int) -> None:
        super().__init__()
        self.first = nn.Linear(operands * width, width)
        self.second = nn.Linear(width, width)

    def forward(self, *operands: Tensor) -> Tensor:
        inputs = operands[0] if len(operands) == 1 else torch.cat(operands, -1)
        return self.second(self.first(inputs).relu())


class NCR(Recommender):
    """score = 10 cos(OR(premise, event(u, v)), TRUE)."""

    user_table: UserTable
    true: Tensor

    def __init__(
        self,
        sizes: Sizes,
        *,
        width: Width = 64,
        history: HistoryLength = 5,
        dropout: Share = 0.0,
        shuffle: bool = True,
        logic_weight: Weight = 0.001,
        logic_sample: PositiveInt | None = 8,
        l2: Weight = 0.0,
    ) -> None:
        super().__init__(
            sizes, width=width, history=history, dropout=dropout, user_table=True, item_bias=False
        )
        self.shuffle = shuffle
        self.logic_weight = logic_weight
        self.logic_sample = logic_sample
        self.l2 = l2
        self.encoder = _Network(2, width)
        self.not_ = _Network(1, width)
        self.or_ = _Network(2, width)
        self.and_ = _Network(2, width)
        self.register_buffer("true", torch.rand(width) * 0.1)

    def encode(self, users: Tensor, history: History) -> NCRState:
        if self.training and self.shuffle:
            history = _shuffled(history)
        user_weight, item_weight = self.encoder.first.weight.chunk(2, 1)
        user_vectors = self.dropout(self.user_table(users))
        user = functional.linear(user_vectors, user_weight, self.encoder.first.bias)
        hidden = self.embed_events(history, None, item_weight) + user[:, None]
        events = self.encoder.second(hidden.relu())
        negations = self.not_(events)
        # A disliked item's literal is NOT(event), so the premise negates it once more.
        disliked = (history.present & ~history.liked).flatten().nonzero()[:, 0]
        flat = negations.flatten(0, 1)
        terms = flat.index_copy(0, disliked, self.not_(gather_rows(flat, disliked)))

        premise = self.not_(self.true).expand_as(user)  # FALSE, for an empty history
        present = history.present[..., None].to(user).unbind(1)
        partial = []
        for column, term in enumerate(terms.view_as(events).unbind(1)):
            if column:
                term = torch.lerp(term, self.or_(premise, term), present[column - 1])
            premise = torch.lerp(premise, term, present[column])
            partial.append(premise)
        return NCRState(
            premise, user, (events, negations, torch.stack(partial, 1)), history.present
        )

    def score(self, state: NCRState, items: Tensor) -> Tensor:
        # The encoder's last layer and the OR's first are adjacent, so they act as one matrix.
        premise_weight, event_weight = self.or_.first.weight.chunk(2, 1)
        merged = event_weight @ self.encoder.second.weight
        bias = torch.addmv(self.or_.first.bias, event_weight, self.encoder.second.bias)
        premises = functional.linear(state.premise, premise_weight, bias)
        item_parts = self._item_parts(items)
        direction = _SCORE_SCALE * functional.normalize(self.true, dim=0)

        block = max(1, _PAIRS_AT_ONCE // items.shape[1])
        users, premise_blocks = state.user.split(block), premises.split(block)
        item_blocks = [item_parts] * len(users) if len(items) == 1 else item_parts.split(block)
        scores = []
        for user, premise, item in zip(users, premise_blocks, item_blocks, strict=True):
            hidden = functional.linear((user[:, None] + item).relu_(), merged)
            formula = self.or_.second(hidden.add_(premise[:, None]).relu_())
            scores.append(formula @ direction / formula.norm(dim=2).clamp(min=1e-8))
        return torch.cat(scores)

    def regulariser(self, state: NCRState, items: Tensor) -> Tensor | float:
        penalty: Tensor | float = 0.0
        if self.logic_weight:
            penalty = self.logic_weight * self.logic_penalty(self._formulas(state, items))
        if self.l2:
            penalty = penalty + self.l2 * sum(p.square().sum() for p in self.parameters())
        return penalty

    def logic_penalty(self, w: Tensor) -> Tensor:
        """The fifteen laws of NOT, OR and AND, each averaged over the [n, width] formulas w."""
        false = self.not_(self.true)
        anchors = _cosine(self.true, false) - _cosine(self.not_(false), self.true)
        true, false = self.true.expand_as(w), false.expand_as(w)
        not_w = self.not_(w)
        not_not_w = self.not_(not_w)
        left, right = torch.stack([w, w, w, w, not_w]), torch.stack([true, false, w, not_w, w])
        alike = (
            _cosine(not_not_w, w)
            + _cosine(self.or_(left, right), torch.stack([true, w, w, true, true])).sum(0)
            + _cosine(self.and_(left, right), torch.stack([w, false, w, false, false])).sum(0)
        )
        opposed = _cosine(not_w, w) + _cosine(not_not_w, not_w)
        # Each law is 1 - cos for two formulas that should agree and 1 + cos for opposites.
        return 15 + anchors + (opposed - alike).mean()

    def _formulas(self, state: NCRState, items: Tensor) -> Tensor:
        """What the batch computed. A sample of its rows gives the same mean for far less work."""
        rows = slice(None)
        if self.logic_sample is not None:
            rows = slice(self.logic_sample)  # batches are shuffled, so the first rows are a sample
        present = state.present[rows]
        joined = present & (present.cumsum(1) > 1)
        events, negations, partial = (formulas[rows] for formulas in state.formulas)
        hidden = state.user[rows, None] + self._item_parts(items[rows])
        targets = self.encoder.second(hidden.relu())
        finals = self.or_(state.premise[rows, None].expand_as(targets), targets)
        past = [events[present], negations[present], partial[joined]]
        return torch.cat([*past, targets.flatten(0, 1), finals.flatten(0, 1)])

    def _item_parts(self, items: Tensor) -> Tensor:
        weight = self.encoder.first.weight[:, self.width :]
        if items.numel() > self.sizes.n_items:
            return gather_rows(functional.linear(self.item_table.weight, weight), items)
        return functional.linear(self.item_table(items), weight)


def _cosine(a: Tensor, b: Tensor) -> Tensor:
    return (a * b).sum(-1) / (a.norm(dim=-1) * b.norm(dim=-1)).clamp(min=1e-12)


def _shuffled(history: History) -> History:
    """One permutation for the whole batch, with each row's oldest event kept first."""
    length = history.items.shape[1]
    ranks = torch.randperm(length).to(history.items.device)
    keys = torch.where(history.present.cumsum(1) > 1, ranks + 2, history.present.long())
    return history.rearranged(keys.argsort(dim=1, stable=True), history.present)
