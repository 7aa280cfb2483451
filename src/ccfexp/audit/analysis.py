"""Running an audit."""

from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from ccfexp.audit.accuracy import read_likes, score_systems
from ccfexp.audit.lists import Lists, Sources, read_ratings, read_recommendations
from ccfexp.audit.settings import AuditSettings
from ccfexp.audit.worst import worst_pairs
from ccfexp.data.groups import group_users
from ccfexp.data.ids import ordered_ids
from ccfexp.data.logs import LogReader
from ccfexp.errors import DataError
from ccfexp.evaluation.metrics import catalogue
from ccfexp.evaluation.paradox import Recommenders, membership_matrix, paradox_curve, usable_length
from ccfexp.tables.loading import TableSource

_PAIR_COLUMNS = ["attribute", "pair", "kind", "item", "group", "recommend", "users"]


@dataclass(frozen=True)
class Audit:
    k: int
    metrics: dict[str, float]  # under the keys that a run uses
    notes: list[str]
    curve: pd.DataFrame = field(default_factory=pd.DataFrame)  # a row for each attribute and K
    # A row for each of the worst pairs' items and groups; no group is overall.
    pairs: pd.DataFrame = field(default_factory=pd.DataFrame)
    exposed: bool = False  # whether the pairs count the users who met an item, or everyone
    accuracy: pd.DataFrame = field(default_factory=pd.DataFrame)  # a row for each metric


def run_audit(sources: Sources, settings: AuditSettings) -> Audit:
    reader = LogReader(settings.columns, settings, "")
    depth, notes = max([settings.k, settings.cutoff, *settings.curve]), reader.notes

    def lists_in(source: TableSource) -> Lists:
        return read_recommendations(reader, source, sources.interactions, depth, settings.seed)

    if sources.recommendations is None:
        lists = read_ratings(reader, sources.ratings, depth, settings.seed)
    else:
        lists = lists_in(sources.recommendations)
    audit, groups_of = Audit(settings.k, {}, notes), None
    if sources.users is not None:
        table, cuts = reader.users(
            sources.users, lists.user_ids, settings.attributes, settings.cuts
        )
        groups_of = partial(group_users, table, attributes=settings.attributes, cuts=cuts)
        if not (groups := groups_of(lists.user_ids, notes=notes)):
            raise DataError(f"No column of the users table forms groups. {notes[-1]}")
        audit = _paradox(lists, groups, settings, notes)
    if sources.held_out is None:
        return audit
    likes = read_likes(reader, sources.held_out, settings)
    systems = [lists, *([] if sources.baseline is None else [lists_in(sources.baseline)])]
    users = ordered_ids(likes["user"])
    groups = groups_of(users, notes=[]) if groups_of else {}
    accuracy = score_systems(systems, likes, users, groups, settings, notes)
    metrics = audit.metrics | dict(zip(accuracy["metric"], accuracy["value"], strict=True))
    return replace(audit, metrics=metrics, accuracy=accuracy, notes=list(dict.fromkeys(notes)))


def _paradox(
    lists: Lists, groups: dict[str, pd.Categorical], settings: AuditSettings, notes: list[str]
) -> Audit:
    n_items, longest = len(lists.item_ids), lists.items.shape[1]
    k = usable_length(min(settings.k, longest), n_items)
    if k != settings.k:
        notes.append(f"K is {k}: the lists hold up to {longest} of {n_items:,} items.")
    lengths = sorted({k, *(n for n in settings.curve if n <= longest and n < n_items)})
    codes = {name: labels.codes for name, labels in groups.items()}
    curve = paradox_curve(lists.items, codes, lists.exposure, lengths, settings, settings.seed, k)
    if not curve.flat(k):
        raise DataError(curve.notes[-1])
    notes += curve.notes
    coverage = catalogue.coverage(catalogue.list_counts(lists.items[:, :k], n_items))
    return Audit(
        k=k,
        metrics=curve.flat(k) | {"paradox_coverage": coverage},
        curve=pd.DataFrame(curve.rows()),
        pairs=pd.DataFrame(_pair_rows(lists, groups, k, settings.pairs), columns=_PAIR_COLUMNS),
        exposed=bool(lists.exposure.nnz),
        notes=notes,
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
