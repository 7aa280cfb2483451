"""A base model of your own: a weighted mean of the history, with a learned weight for each age."""

import torch
from torch import Tensor, nn

from ccfexp.models import History, Recommender, Sizes


class Recency(Recommender):
    def __init__(self, sizes: Sizes, *, width: int = 64, history: int = 10) -> None:
        super().__init__(sizes, width=width, history=history, dropout=0.2)
        self.age_logits = nn.Parameter(torch.zeros(history))
        self.output = nn.Linear(width, width)

    def encode(self, users: Tensor, history: History) -> Tensor:
        events = self.embed(history)  # [rows, history, width], newest last, zero at padding
        return self.output(self.age_logits.softmax(0) @ events)
