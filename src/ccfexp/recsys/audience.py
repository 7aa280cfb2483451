"""Whom an export is for, and what each of them has met."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
import pandas as pd

from ccfexp.caveats import caveats_among
from ccfexp.config.validation import check_fields
from ccfexp.data.cleaning import drop_repeats, ordered_rows
from ccfexp.data.dataset import Dataset, Log
from ccfexp.data.ids import ordered_ids, positions_of
from ccfexp.data.likes import STAR_THRESHOLD, with_likes
from ccfexp.data.logs import LogReader
from ccfexp.data.sources.file import OwnFiles
from ccfexp.tables.loading import TableSource
from ccfexp.tables.matching import require_matching_ids
from ccfexp.tables.settings import Spelling

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Audience:
    ids: pd.Index
    trained_as: np.ndarray  # each one's row in the run, or -1
    log: Log  # one user for each id


def logged_audience(data: Dataset, wanted: pd.Index | None, as_of: str) -> Audience:
    log = data.log.until(data.test.history_end) if as_of == "test" else data.log.in_time_order()
    if wanted is None:
        return Audience(data.user_ids, np.arange(len(data.user_ids)), log)
    rows = data.user_ids.get_indexer(wanted)
    if len(unknown := wanted[rows < 0]):
        _log.warning(
            "The run never saw %d of the %d users, such as %r. Its ids look like %r.",
            *(len(unknown), len(wanted), unknown[0], data.user_ids[0]),
        )
    return Audience(wanted, rows, log.of_users(rows))


def read_audience(histories: TableSource, data: Dataset, config: Mapping[str, Any]) -> Audience:
    """The table is read as the run's log was, and is all that its users have met."""
    names = ("like_threshold", "likes", "repeats", "columns", *(f.name for f in fields(Spelling)))
    settings = {key: value for key, value in config["dataset"].items() if key in names}
    ratings = data.log.ratings
    if settings.get("like_threshold") is None and ratings is not None and (ratings > 1).any():
        settings["like_threshold"] = STAR_THRESHOLD  # a few rows cannot show their scale
    source = check_fields(OwnFiles, settings | {"path": ""})
    reader = LogReader(source.columns, source, "the run's dataset.")
    table = reader.histories(histories)
    for caveat in caveats_among(reader.notes):
        _log.warning("%s", caveat)
    require_matching_ids("item", data.item_ids, table["item"], ("the run", "the histories"))
    table = with_likes(table, source, randomized=True)[0]
    if "time" not in table:
        table["time"] = np.arange(len(table))
    table = drop_repeats(table, source.repeats == "keep", "rows", [])
    if new := int((positions_of(table["item"], data.item_ids) < 0).sum()):
        _log.warning("Left out %d rows of items that the run never saw.", new)
    ids = ordered_ids(table["user"])
    rows = ordered_rows(
        table[["user", "item", "liked", "time"]], ids, data.item_ids, config["data_seed"]
    )
    hides = None
    if source.repeats == "keep" or source.likes is not None:
        hides = rows.liked & (source.repeats == "first")
    log = Log(
        np.searchsorted(rows.users, np.arange(len(ids) + 1)), rows.items, rows.liked, hides=hides
    )
    return Audience(ids, data.user_ids.get_indexer(ids), log)
