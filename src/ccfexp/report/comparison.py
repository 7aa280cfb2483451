"""Each method against its model's baseline, as numbers."""

from collections.abc import Sequence
from math import hypot
from typing import Any

import numpy as np
import pandas as pd

from ccfexp.report.selection import Block, Pairing
from ccfexp.report.statistics import holm, is_testable, paired_mean, paired_p_value


def compare(block: Block, metrics: Sequence[str]) -> pd.DataFrame:
    """A row for each model, method and metric. Changes and tests use the seeds that both have."""

    def row(pairing: Pairing, metric: str) -> dict[str, Any]:
        own, baseline = pairing.chosen.metric(metric), block.baseline(pairing.model)
        change = relative = p_value = np.nan
        seeds = block.shared_seeds(pairing, baseline) if baseline else []
        if baseline and baseline is not pairing and seeds:
            both = (pairing.chosen, baseline.chosen)
            ours, theirs = (setting.user_values(metric, seeds) for setting in both)
            change, base = paired_mean(ours - theirs), abs(paired_mean(theirs))
            relative = change / base if base else np.nan
            if np.isfinite(change) and is_testable(metric) and not block.few_users:
                # As if independent. One labelling tends to move both alike, so this is safe.
                noise = hypot(*(setting.label_noise(metric) for setting in both))
                p_value = paired_p_value(ours - theirs, noise)
        return {
            "model": pairing.model,
            "method": pairing.method,
            "metric": metric,
            "seeds": len(own),
            "mean": own.mean(),
            "interval": pairing.chosen.interval(metric),
            "change": change,
            "relative_change": relative,
            "p": p_value,
        }

    table = pd.DataFrame([row(pairing, metric) for pairing in block.pairings for metric in metrics])
    table["p_holm"] = table.groupby(["model", "metric"])["p"].transform(holm)
    return table


def correlations(comparison: pd.DataFrame, accuracy: list[str], paradox: list[str]) -> pd.DataFrame:
    """The paper's Table 4: over a model's frameworks, gain in accuracy against drop in paradox."""
    rows = []
    for model, part in comparison.groupby("model", sort=False):
        # An excess is near 0, so its relative change would be meaningless.
        is_excess = part["metric"].str.startswith("paradox_excess/")
        part = part.assign(step=part["relative_change"].mask(is_excess, part.get("change")))
        changes = part.pivot(index="method", columns="metric", values="step")
        changes = changes[accuracy + paradox].dropna()
        gain, drop = changes[accuracy].mean(axis=1), -changes[paradox].mean(axis=1)
        if len(changes) >= 3 and gain.std() > 0 and drop.std() > 0:
            r = float(np.clip(np.corrcoef(gain, drop)[0, 1], -0.999999, 0.999999))
            reach = 1.96 / (len(changes) - 3) ** 0.5 if len(changes) > 3 else np.inf
            low, high = np.tanh(np.arctanh(r) + np.array([-reach, reach]))
            rows.append([model, len(changes), r, low, high])
    return pd.DataFrame(rows, columns=["model", "frameworks", "correlation", "low", "high"])
