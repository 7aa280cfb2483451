"""Any system's lists against held-out likes, and against another system's."""

from typing import Any

import numpy as np
import pandas as pd

from ccfexp.audit.lists import Lists
from ccfexp.audit.settings import AuditSettings
from ccfexp.caveats import FEW_USERS
from ccfexp.data.ids import positions_of
from ccfexp.data.likes import with_likes
from ccfexp.data.logs import LogReader
from ccfexp.errors import DataError
from ccfexp.evaluation.metrics import subsets
from ccfexp.evaluation.ranking import Standing, ranking_metrics
from ccfexp.report.statistics import half_interval
from ccfexp.report.verdicts import ALPHA, judge
from ccfexp.tables.loading import TableSource
from ccfexp.tables.matching import require_matching_ids


def read_likes(reader: LogReader, source: TableSource, settings: AuditSettings) -> pd.DataFrame:
    rows = reader.interactions(source)
    try:
        rows, rule = with_likes(rows, settings)
    except DataError as error:  # the audit's settings have no section
        raise DataError(str(error).replace("dataset.", "")) from error
    likes = rows.loc[rows["liked"], ["user", "item"]].drop_duplicates()
    reader.notes.append(f"{len(likes):,} held-out rows are likes ({rule}).")
    return likes


def score_systems(
    systems: list[Lists],
    likes: pd.DataFrame,
    users: pd.Index,
    groups: dict[str, pd.Categorical],
    settings: AuditSettings,
    notes: list[str],
) -> pd.DataFrame:
    """A row for each metric of the first system, and its verdict against a second one."""
    k, measured = settings.cutoff, []
    for lists, name in zip(systems, ("the lists", "the baseline"), strict=False):
        require_matching_ids("user", lists.user_ids, users, (name, "the held-out likes"))
        require_matching_ids("item", lists.item_ids, likes["item"], (name, "the held-out likes"))
        if missing := int((lists.user_ids.get_indexer(users) < 0).sum()):
            notes.append(f"{missing:,} users with a held-out like are not in {name}, and score 0.")
        values = _user_values(lists, likes, users, k)
        for attribute, labels in groups.items():
            for code in np.unique(labels.codes[labels.codes >= 0]):
                key = f"{subsets.GROUP}{attribute}/{labels.categories[code]}/full/ndcg@{k}"
                values[key] = values[f"full/ndcg@{k}"].where(labels.codes == code)
        measured.append(values)

    n_groups, rows = sum(key.startswith(subsets.GROUP) for key in measured[0]), []
    for key in measured[0]:
        own, *other = (values[key].dropna() for values in measured)
        enough = len(own) >= FEW_USERS
        row: dict[str, Any] = {"metric": key, "users": len(own), "value": own.mean()}
        row["interval"] = half_interval(own) if enough else np.nan
        if other:
            alpha = ALPHA / (n_groups if key.startswith(subsets.GROUP) else 1)
            row |= _compared(
                own, other[0], -1 if key.startswith("popularity") else 1, settings.margin, alpha
            )
        rows.append(row)
    return pd.DataFrame(rows)


def _user_values(lists: Lists, likes: pd.DataFrame, users: pd.Index, k: int) -> pd.DataFrame:
    owners = positions_of(likes["user"], users)
    order, rows = owners.argsort(kind="stable"), lists.user_ids.get_indexer(users)
    tops = np.where(rows[:, None] >= 0, lists.items[rows, :k], -1)
    targets = positions_of(likes["item"], lists.item_ids)[order, None]
    found = (tops[owners[order]] == targets) & (targets >= 0)
    above = np.where(found.any(1), found.argmax(1), k)
    metrics = ranking_metrics(Standing(owners[order], above, np.ones_like(above)), [k])
    values = pd.DataFrame({f"full/{key}": column for key, column in metrics.items()})
    if lists.met.any():
        values[f"popularity@{k}"] = pd.DataFrame(lists.met[tops]).where(tops >= 0).mean(axis=1)
    return values


def _compared(
    own: pd.Series, theirs: pd.Series, way: int, margin: float, alpha: float
) -> dict[str, Any]:
    """Each system gave its lists once, so the users are all the repeats that there are."""
    both = pd.concat([own, theirs], axis=1, join="inner").to_numpy()
    row = {
        "baseline": theirs.mean(),
        "change": None,
        "low": None,
        "high": None,
        "verdict": "undecided",
    }
    if len(both) >= FEW_USERS:
        verdict = judge(both[:, :1], both[:, 1:], way, margin, alpha)
        row |= {key: getattr(verdict, key) for key in ("change", "low", "high", "verdict")}
    return row
