"""Hold out likes at random."""

from ccfexp.data.dataset import Rows
from ccfexp.data.splits import Assignment, Request, drawn


def assign(rows: Rows, request: Request, *, valid_share: float, test_share: float) -> Assignment:
    shares = [valid_share, test_share][: len(request.held_out)]
    return drawn(rows, request, sum(shares), shares)
