"""Neural Collaborative Reasoning (Chen et al. 2021): recommendation as a logical implication."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from ccfexp.constraints import HistoryLength, PositiveInt, Share, Weight, Width
from ccfexp.data.dataset import Sizes
from ccfexp.data.history import History
from ccfexp.models.base import Recommender
from ccfexp.models.layers import UserTable, gather_rows
from ccfexp.models.packing import Packing, common_prefix

_SCORE_SCALE = 10.0
_PAIRS_AT_ONCE = 8192  # keeps the activations of a many-item score in the processor's cache


class NCRState(NamedTuple):
    premise: Tensor  # [rows, width]: "not x1 or ... or not xn"
    user: Tensor  # [rows, width]: P_u after its half of the encoder's first layer
    history: History  # in the order of the fold
    packing: Packing
    events: Tensor  # these two are packed
    negations: Tensor
    premises: Tensor  # every partial premise of the fold


class _Network(nn.Module):
    """Linear, ReLU, Linear over its concatenated operands."""

    def __init__(self, operands: int, width: int) -> None:
        super().__init__()
        self.first = nn.Linear(operands * width, width)
        self.second = nn.Linear(width, width)

    def forward(self, *operands: Tensor) -> Tensor:
        inputs = operands[0] if len(operands) == 1 else torch.cat(operands, -1)
        return self.second(self.first(inputs).relu_())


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
        user_weight = self.encoder.first.weight[:, : self.width]
        history = self._ordered(history)
        user_vectors = self.dropout(self.user_table(users))
        user = functional.linear(user_vectors, user_weight, self.encoder.first.bias)
        return self._fold(user, history, None, None)

    def encode_counterfactual(
        self, users: Tensor, edited: History, real: History, real_state: NCRState
    ) -> NCRState:
        if edited.noise is not None:
            return self.encode(users, edited)
        edited = self._ordered(edited)
        self.dropout(real_state.user[:0])  # draws as `encode` does, so the events' masks match
        shared = common_prefix(edited, real_state.history)
        initial = gather_rows(real_state.premises, real_state.packing.slots(shared))
        return self._fold(real_state.user, edited, shared, initial)

    def _ordered(self, history: History) -> History:
        return _shuffled(history) if self.training and self.shuffle else history

    def _fold(
        self, user: Tensor, history: History, done: Tensor | None, initial: Tensor | None
    ) -> NCRState:
        """OR each row's terms together, after the first `done`, whose premise is `initial`."""
        packing = Packing(history, history.lengths - (0 if done is None else done))
        hidden = self.embed_events(
            history, packing.cells, self.encoder.first.weight[:, self.width :]
        )
        hidden = hidden + gather_rows(user, packing.cells // history.items.shape[1])
        events = self.encoder.second(hidden.relu_())
        negations = self.not_(events)
        # A disliked item's literal is NOT(event), so the premise negates it once more.
        disliked = (~history.liked.reshape(-1)[packing.cells]).nonzero()[:, 0]
        terms = negations.index_copy(0, disliked, self.not_(gather_rows(negations, disliked)))

        false = self.not_(self.true).expand_as(user)  # the premise of an empty history
        premises = [false if initial is None else gather_rows(initial, packing.order)]
        for step, term in enumerate(terms.split(packing.sizes) if packing.sizes else ()):
            if step:
                term = self.or_(premises[-1][: len(term)], term)
            elif done is not None:  # a history's first term is joined to nothing
                resumed = (done[packing.order[: len(term)], None] > 0).to(term)
                term = torch.lerp(term, self.or_(premises[0][: len(term)], term), resumed)
            premises.append(term)
        stored = torch.cat(premises)
        premise = gather_rows(stored, packing.slots())
        return NCRState(premise, user, history, packing, events, negations, stored)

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
        owners = torch.arange(block * items.shape[1], device=items.device) // items.shape[1]
        scores = []
        for user, premise, item in zip(users, premise_blocks, item_blocks, strict=True):
            # Flat [pairs, width] tensors, since in-place work on a view costs copies in backward.
            pairs = (user[:, None] + item).relu_().flatten(0, 1)
            hidden = premise.index_select(0, owners[: len(pairs)]).addmm_(pairs, merged.T)
            formula = self.or_.second(hidden.relu_())
            lengths = (torch.linalg.vecdot(formula, formula) + 1e-16).sqrt()
            scores.append((formula @ direction / lengths).view(len(user), -1))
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
        operands = torch.stack(
            [torch.cat(pair, 1) for pair in ((w, true), (w, false), (w, w), (w, not_w), (not_w, w))]
        )
        found = torch.cat(
            [self.or_(operands), self.and_(operands), torch.stack([not_not_w, not_w, not_not_w])]
        )
        wanted = [true, w, w, true, true, w, false, w, false, false, w, -w, -not_w]
        # Each law is 1 - cos for formulas that should agree, and opposites agree once negated.
        return 15 + anchors - _cosine(found, torch.stack(wanted)).mean(1).sum()

    def _formulas(self, state: NCRState, items: Tensor) -> Tensor:
        """What the batch computed. A sample of its rows gives the same mean for far less work."""
        rows = self.logic_sample or len(items)  # batches are shuffled, so the first are a sample
        cells = (state.packing.cells < rows * state.history.items.shape[1]).nonzero()[:, 0]
        joined = cells[cells >= sum(state.packing.sizes[:1])] + len(items)
        targets = self.encoder.second(
            (state.user[:rows, None] + self._item_parts(items[:rows])).relu()
        )
        finals = self.or_(state.premise[:rows, None].expand_as(targets), targets)
        past = map(
            gather_rows, (state.events, state.negations, state.premises), (cells, cells, joined)
        )
        return torch.cat([*past, targets.flatten(0, 1), finals.flatten(0, 1)])

    def _item_parts(self, items: Tensor) -> Tensor:
        weight = self.encoder.first.weight[:, self.width :]
        if items.numel() > self.sizes.n_items:
            return gather_rows(functional.linear(self.item_table.weight, weight), items)
        return functional.linear(self.item_table(items), weight)


def _cosine(a: Tensor, b: Tensor) -> Tensor:
    return (a * b).sum(-1) * ((a * a).sum(-1) * (b * b).sum(-1) + 1e-24).rsqrt()


def _shuffled(history: History) -> History:
    """One permutation for the whole batch, with each row's oldest event kept first."""
    length = history.items.shape[1]
    ranks = torch.randperm(length).to(history.items.device)
    keys = torch.where(history.present.cumsum(1) > 1, ranks + 2, history.present.long())
    return history.rearranged(keys.argsort(dim=1, stable=True), history.present)
