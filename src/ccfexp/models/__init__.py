"""Base recommenders: plain `nn.Module`s that any framework can wrap."""

from ccfexp.data.dataset import Sizes
from ccfexp.data.history import History
from ccfexp.models.base import Recommender
from ccfexp.models.layers import ItemTable, UserTable

__all__ = ["History", "ItemTable", "Recommender", "Sizes", "UserTable"]
