"""Ranks popular items lower, by a penalty that is a plain attribute and not a buffer."""

import torch

from ccfexp.frameworks.base import Framework


class Demotion(Framework):
    def __init__(self, model, *, strength: float = 0.5):
        super().__init__(model)
        self.strength = strength
        self.penalty = torch.zeros(model.sizes.n_items)

    def prepare(self, data):
        self.penalty = self.strength * data.like_counts.log1p()

    def rank_scores(self, users, history, items):
        return super().rank_scores(users, history, items) - self.penalty[items]
