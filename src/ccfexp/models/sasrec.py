"""SASRec (Kang and McAuley 2018): causal self-attention over the history."""

from typing import Literal

import torch
from torch import Tensor, nn

from ccfexp.constraints import Few, HistoryLength, Share, Width
from ccfexp.data.batches import TrainingData
from ccfexp.data.dataset import Sizes
from ccfexp.data.history import History, Stretches
from ccfexp.models.base import Recommender
from ccfexp.models.layers import Embedding, KeyedDropout, gather_rows
from ccfexp.models.spectral import neighbourly_vectors

_HIDDEN = -1e9
_BAND = 50  # events
_STEEPEST = 1.5
_ROW_KEY = 1009


class _Block(nn.Module):
    """Attention and a feed-forward layer, each after a layer norm.

    A head's query and key maps only ever act as their product, and so do its value and output
    maps. Learning the two products leaves nothing to compute for a position that asks no query.
    """

    def __init__(self, width: int, heads: int, dropout: float) -> None:
        super().__init__()
        self.heads = heads
        self.attention_norm = nn.LayerNorm(width, elementwise_affine=False)
        self.query_key = nn.Linear(width, heads * width)
        self.value_output = nn.Linear(heads * width, width)
        self.forward_norm = nn.LayerNorm(width, elementwise_affine=False)
        self.expand = nn.Linear(width, width)
        self.contract = nn.Linear(width, width)
        self.dropout = KeyedDropout(dropout, width)

    def forward(self, events: Tensor, keys: Tensor, bias: Tensor, asking: Tensor | None) -> Tensor:
        """The new [rows, queries, width] events at the columns `asking`, or at all of them.

        `keys` choose the dropout masks. `bias` is [queries, heads, length], or has rows too.
        """
        normed = queries = self.attention_norm(events)
        if asking is not None:
            rows = torch.arange(len(events), device=events.device)[:, None]
            events, queries, keys = events[rows, asking], normed[rows, asking], keys[rows, asking]
        count, width = events.shape[1:]
        asked = self.query_key(queries).view(len(events), count * self.heads, width)
        bias = bias.expand(*bias.shape[:-2], self.heads, -1).flatten(-3, -2)
        weights = torch.baddbmm(bias, asked, normed.mT, alpha=width**-0.5).softmax(2)
        mixed = self.value_output((weights @ normed).view(len(events), count, -1))
        events = events + self.dropout(mixed, keys)
        hidden = self.expand(self.forward_norm(events)).relu_()
        return events + self.dropout(self.contract(hidden), keys)


class SASRec(Recommender):
    """With `positions=bias`, attention learns a bias for each distance between two events.

    That holds wherever the history ends, so one pass serves a whole stretch of targets. The
    authors' position `vectors` count back from the target, and need a pass for each.
    """

    shares = "stretch"

    def __init__(
        self,
        sizes: Sizes,
        *,
        width: Width = 64,
        history: HistoryLength = 50,
        dropout: Share = 0.2,
        layers: Few = 1,
        heads: Few = 2,
        signs: bool = False,
        positions: Literal["bias", "vectors"] = "bias",
    ) -> None:
        super().__init__(sizes, width=width, history=history, dropout=dropout, signs=signs)
        self.positions = Embedding(history, width) if positions == "vectors" else None
        self.blocks = nn.ModuleList(_Block(width, heads, dropout) for _ in range(layers))
        self.output_norm = nn.LayerNorm(width)
        if self.positions:
            self.shares = "row"  # type: ignore[misc, assignment]
        else:
            self.start = nn.Parameter(torch.randn(width) * 0.01)  # stands before every history
            # Each head starts with its own liking for recent events.
            slopes = torch.arange(1, heads + 1)[:, None] * (_STEEPEST / heads)
            decay = -slopes * torch.arange(history + 1).log1p()
            self.distance_bias = nn.Parameter(decay.repeat(layers, 1, 1))

    @torch.no_grad()
    def initialise(self, data: TrainingData) -> None:
        """Start as a fading mean of the history, in which items met together lie close."""
        self.start_items(2 * neighbourly_vectors(data.log, self.sizes.n_items, self.width), data)
        for block in self.blocks:
            assert isinstance(block, _Block)
            block.value_output.weight.copy_(torch.eye(self.width).repeat(1, block.heads))
            block.value_output.weight.div_(2 * block.heads)
            for parameter in (block.value_output.bias, *block.contract.parameters()):
                parameter.mul_(0.1)
        self.output_norm.weight.fill_(0.4)

    def encode(self, users: Tensor, history: History) -> Tensor:
        stretches = history.stretches
        windows = stretches.windows if stretches else history
        events = self.embed_events(windows, None)
        # An event keeps its masks when a counterfactual moves it, and each row has its own.
        keys = windows.items + _ROW_KEY * torch.arange(len(events), device=users.device)[:, None]
        if self.positions:
            states = self._with_vectors(events, keys, windows.present)
        else:
            states = self._with_bias(events, keys, windows.lengths, stretches)
        return self.output_norm(states) * self.width**-0.25

    def _with_vectors(self, events: Tensor, keys: Tensor, present: Tensor) -> Tensor:
        assert self.positions
        events = events * present[..., None] + self.positions.weight
        itself = torch.eye(present.shape[1], dtype=torch.bool, device=present.device)
        visible = (present[:, None] & torch.ones_like(itself).tril()) | itself
        bias = (~visible).to(events)[:, :, None] * _HIDDEN
        for block in self.blocks[:-1]:
            events = block(events, keys, bias, None)
        return self.blocks[-1](events, keys, bias[:, -1:], torch.full_like(keys[:, :1], -1))[:, 0]

    def _with_bias(
        self, events: Tensor, keys: Tensor, lengths: Tensor, stretches: Stretches | None
    ) -> Tensor:
        """Rows of like length go together, oldest event first, so that padding costs little."""
        rows, full = keys.shape
        columns = torch.arange(full + 1, device=keys.device)
        distances = columns[:, None] - columns
        biases = gather_rows(self.distance_bias.permute(2, 0, 1), distances.clamp(min=0))
        biases = biases.masked_fill(distances[..., None, None] < 0, _HIDDEN).permute(2, 0, 3, 1)
        # Cell 0 is the start; whatever lies past a row's last event is never attended to.
        cells = torch.arange(1, rows + 1, device=keys.device) * full - lengths
        cells = (cells[:, None] + columns).clamp(max=rows * full) * (columns > 0)
        events = torch.cat([self.start[None].to(events), events.flatten(0, 1)])
        keys = torch.cat([keys.new_zeros(1), keys.flatten()])
        bands, firsts = (lengths - 1).clamp(min=0) // _BAND, torch.empty_like(lengths)
        outputs, done = [], 0
        for band in bands.unique().tolist():
            members = (bands == band).nonzero()[:, 0]
            size = int(lengths[members].max()) + 1
            part, own = gather_rows(events, cells[members, :size]), keys[cells[members, :size]]
            for block, bias in zip(self.blocks, biases[:, :size, :, :size], strict=True):
                if stretches or block is not self.blocks[-1]:
                    part = block(part, own, bias, None)
                else:  # only the newest position is scored, so the last block computes no other
                    newest = lengths[members, None]
                    part = block(part, own, gather_rows(bias, newest), newest)
            firsts[members] = done + part.shape[1] * torch.arange(len(members), device=keys.device)
            outputs.append(part.flatten(0, 1))
            done += len(outputs[-1])
        slots = firsts[stretches.owners] + stretches.lengths if stretches else firsts
        return gather_rows(torch.cat(outputs), slots)
