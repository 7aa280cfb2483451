"""Whether the randomized rows show that a policy does harm."""

import numpy as np

from ccfexp.gating.evaluation import Resampled, Trial, summarised
from ccfexp.gating.log import TEST
from ccfexp.gating.preparation import Prepared
from ccfexp.seeds import numpy_stream

_RESAMPLES = 1000


def evidence_of_harm(data: Prepared, shown: np.ndarray, data_seed: int) -> str | None:
    """In words, if there is any."""
    outcomes, rng = data.log.outcomes, numpy_stream(data_seed, "harm")
    if not outcomes.randomized.any():
        return None

    def measured(rows: np.ndarray) -> dict[str, float]:
        part = outcomes.take(rows)
        return summarised(
            Resampled(Trial.weighted(part, part.propensity), _RESAMPLES, rng).added_by(shown[rows])
        )

    # Rows that trained the policy flatter it, so they may add to the evidence against it only.
    tested, everyone = measured(data.rows[TEST]), measured(np.flatnonzero(outcomes.randomized))
    charges = [("this policy", "effect", found) for found in (tested, everyone)]
    if not tested.get("effect_low", 0) > 0:  # a few users picked by luck must not slip through
        charges.append(("showing everyone", "effect_all", everyone))
    for what, key, found in charges:
        if found.get(f"{key}_high", 0) < 0:
            return (
                f"Nobody is shown, because showing does harm: on the randomized rows, {what} "
                f"changes the outcome by {found[key]:.3g} for each user ({found[f'{key}_low']:.3g} "
                f"to {found[f'{key}_high']:.3g})."
            )
    return None
