"""Running an audit."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ccfexp.audit.lists import Lists, read_ratings, read_recommendations
from ccfexp.audit.settings import AuditSettings
from ccfexp.audit.worst import worst_pairs
from ccfexp.data.groups import group_users
from ccfexp.data.logs import LogReader
from ccfexp.errors import DataError, SettingError
from ccfexp.evaluation.metrics import catalogue
from ccfexp.evaluation.paradox import Recommenders, membership_matrix, paradox_curve, usable_length
from ccfexp.tables.loading import TableSource

_PAIR_COLUMNS = ["attribute", "pair", "kind", "item", "group", "recommend", "users"]


@dataclass(frozen=True)
class Audit:
    k: int
    metrics: dict[str, float]  # at k, under the keys that a run uses
    curve: pd.DataFrame  # a row for each attribute and K
    pairs: pd.DataFrame  # a row for each of the worst pairs' items and groups; no group is overall
    exposed: bool  # whether the pairs count the users who met an item, or everyone
    notes: list[str]


def run_audit(
    users: TableSource,
    recommendations: TableSource | None,
    ratings: TableSource | None,
    interactions: TableSource | None,
    settings: AuditSettings,
) -> Audit:
    reader = LogReader(settings.columns, settings, "")
    depth, notes = max([settings.k, *settings.curve]), reader.notes
    if recommendations is not None and ratings is None:
        lists = read_recommendations(reader, recommendations, interactions, depth, settings.seed)
    elif ratings is not None and recommendations is None and interactions is None:
        lists = read_ratings(reader, ratings, depth, settings.seed)
    else:
        raise SettingError("Give either recommendations (and perhaps interactions) or ratings.")
    table, cuts = reader.users(users, lists.user_ids, settings.attributes, settings.cuts)
    groups = group_users(table, lists.user_ids, settings.attributes, cuts, notes)
    if not groups:
        raise DataError(f"No column of the users table forms groups. {notes[-1]}")

    n_items, longest = len(lists.item_ids), lists.items.shape[1]
    k = usable_length(min(settings.k, longest), n_items)
    if k != settings.k:
        notes.append(f"K is {k}: the lists hold up to {longest} of {n_items:,} items.")
    lengths = sorted({k, *(n for n in settings.curve if n <= longest and n < n_items)})
    codes = {name: labels.codes for name, labels in groups.items()}
    curve = paradox_curve(lists.items, codes, lists.exposure, lengths, settings, settings.seed, k)
    if not curve.flat(k):
        raise DataError(curve.notes[-1])
    coverage = catalogue.coverage(catalogue.list_counts(lists.items[:, :k], n_items))
    return Audit(
        k=k,
        metrics=curve.flat(k) | {"paradox_coverage": coverage},
        curve=pd.DataFrame(curve.rows()),
        pairs=pd.DataFrame(_pair_rows(lists, groups, k, settings.pairs), columns=_PAIR_COLUMNS),
        exposed=bool(lists.exposure.nnz),
        notes=notes + curve.notes,
    )


def _pair_rows(lists: Lists, groups: dict[str, pd.Categorical], k: int, count: int) -> list[Any]:
    recommenders, exposed = Recommenders(lists.items, [k], lists.exposure), bool(lists.exposure.nnz)
    rows = []
    for attribute, labels in groups.items():
        membership = membership_matrix(labels.codes)
        (hits,) = recommenders.counts(membership, exposed)
        totals = lists.exposure @ membership if exposed else membership.sum(0)
        totals = np.broadcast_to(totals, hits.shape).astype(np.int64)
        for pair, (*items, textbook) in enumerate(worst_pairs(hits, totals, count), 1):
            for item in items:
                start = [
                    attribute,
                    pair,
                    "simpson" if textbook else "reversal",
                    lists.item_ids[item],
                ]
                counts = zip(labels.categories, hits[item], totals[item], strict=True)
                rows += [[*start, *group] for group in counts]
                rows.append([*start, None, hits[item].sum(), totals[item].sum()])
    return rows
