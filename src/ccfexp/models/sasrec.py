"""SASRec (Kang and McAuley 2018): causal self-attention over the history."""

import torch
from torch import Tensor, nn

from ccfexp.constraints import Few, HistoryLength, Share, Width
from ccfexp.data.dataset import Sizes
from ccfexp.data.history import History
from ccfexp.models.base import Recommender
from ccfexp.models.layers import Embedding, KeyedDropout

_HIDDEN = -1e9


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

    def forward(self, events: Tensor, mask: Tensor) -> Tensor:
        """`mask` is [rows, queries, length]; the result is for the last `queries` positions."""
        rows, queries, _ = mask.shape
        width = events.shape[2]
        keys = self.attention_norm(events)
        asked = self.query_key(keys[:, -queries:]).view(rows, queries * self.heads, width)
        mask = mask.repeat_interleave(self.heads, 1)
        weights = torch.baddbmm(mask, asked, keys.mT, alpha=width**-0.5).softmax(2)
        mixed = self.value_output((weights @ keys).view(rows, queries, -1))
        events = events[:, -queries:] + self._dropped(mixed)
        hidden = self.expand(self.forward_norm(events)).relu_()
        return events + self._dropped(self.contract(hidden))

    def _dropped(self, vectors: Tensor) -> Tensor:
        # One mask for a whole row stays the same when a counterfactual moves its events.
        return self.dropout(vectors, torch.arange(len(vectors), device=vectors.device)[:, None])


class SASRec(Recommender):
    def __init__(
        self,
        sizes: Sizes,
        *,
        width: Width = 64,
        history: HistoryLength = 20,
        dropout: Share = 0.2,
        layers: Few = 1,
        heads: Few = 2,
        signs: bool = False,
    ) -> None:
        super().__init__(sizes, width=width, history=history, dropout=dropout, signs=signs)
        self.positions = Embedding(history, width)
        self.blocks = nn.ModuleList(_Block(width, heads, dropout) for _ in range(layers))
        self.output_norm = nn.LayerNorm(width)

    def encode(self, users: Tensor, history: History) -> Tensor:
        events = self.embed(history) + self.positions.weight
        length = history.items.shape[1]
        itself = torch.eye(length, dtype=torch.bool, device=users.device)
        earlier = torch.ones_like(itself).tril()
        for block in self.blocks:
            # Only the newest position is scored, so the last block computes no other.
            queries = slice(-1, None) if block is self.blocks[-1] else slice(None)
            visible = (history.present[:, None] & earlier[queries]) | itself[queries]
            events = block(events, (~visible).to(events) * _HIDDEN)
        return self.output_norm(events[:, -1]) * self.width**-0.25
