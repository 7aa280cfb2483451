"""Hold out likes at random."""

from ccfexp.data.dataset import Rows
from ccfexp.data.splits import USUAL_SHARE, Assignment, Request, drawn


def assign(
    rows: Rows,
    request: Request,
    *,
    valid_share: float = USUAL_SHARE,
    test_share: float = USUAL_SHARE,
) -> Assignment:
    shares = [valid_share, test_share][: len(request.held_out)]
    return drawn(rows, request, sum(shares), shares)
