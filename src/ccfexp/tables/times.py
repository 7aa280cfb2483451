"""Times as numbers that keep their true order."""

import warnings

import numpy as np
import pandas as pd
import pyarrow as pa

from ccfexp.tables.numbers import cast, refuse

_DAY_MONTH = r"^(\d{1,2})([./-])(\d{1,2})[./-]\d{2}"
_ZONE = r"(?i)\d:\d\d[\d:.,]*\s?(?:[ap]m\s?)?(?:z|utc|gmt|[+-]\d\d:?\d{0,2})$"
_NAMED_MONTH = (
    r"(?i)^(?:[a-z]+,? )?"  # a weekday
    r"(?:\d{1,2}\w*[ .-]+[a-z]{3,}[ .,-]+\d{2}"  # 5 March 2024, 05-Mar-24
    r"|[a-z]{3,}\.? +\d{1,2}\D.*\d{4})"  # March 5, 2024
)


def check_epoch_units(numbers: pd.Series) -> None:
    """Times that are all plausible epochs, but a thousandfold apart, mix two units."""
    seconds, finer = numbers.between(5e8, 5e9), numbers >= 5e11
    if seconds.any() and (seconds | finer).all():
        refuse(numbers, finer, "is in a finer unit than the epoch seconds of other rows.")


def parse_dates(text: pd.Series, day_first: bool | None, setting: str) -> pd.Series:
    """Microseconds since 1970. Times without a zone are taken to share one."""
    for kind in (pa.timestamp("us"), pa.timestamp("us", "UTC")):
        if (plain := cast(text, kind)) is not None:
            return plain.astype(np.int64)
    distinct = text.drop_duplicates()
    zoned = distinct.str.contains(_ZONE)
    if zoned.any():
        refuse(distinct, ~zoned, "has no time zone, while other rows have one.")
    year_first = distinct.str.match(r"\d{4}[./-]\d{1,2}[./-]\d")
    year_last = distinct.str.match(_DAY_MONTH)
    refuse(distinct, ~(year_first | year_last | distinct.str.match(_NAMED_MONTH)), "is not a time.")
    day_first = _day_first(distinct[year_last], day_first, setting)
    parsed = pd.concat(
        [_parse(distinct[year_last], day_first), _parse(distinct[~year_last], day_first=False)]
    )[distinct.index]
    refuse(distinct, parsed.isna(), "is not a time.")
    ticks = parsed.dt.tz_localize(None).to_numpy().astype(np.int64)
    return pd.Series(ticks[pd.Index(distinct).get_indexer(text)], text.index)


def _day_first(dates: pd.Series, stated: bool | None, setting: str) -> bool:
    parts = dates.str.extract(_DAY_MONTH)
    first, second = parts[0].astype(int), parts[2].astype(int)
    if stated is None:
        # Nobody writes the month first with dots.
        stated = bool((first > 12).any() or ((parts[1] == ".").all() and (second <= 12).all()))
        if not (stated or (second > 12).any()):
            problem = f"may have the day or the month first. Set {setting}day_first=true or false."
            refuse(dates, first != second, problem)
    order = "day" if stated else "month"
    refuse(
        dates, (second if stated else first) > 12, f"does not have the {order} first, as others do."
    )
    return stated


def _parse(dates: pd.Series, day_first: bool) -> pd.Series:
    def attempt(values: pd.Series, form: str | None) -> pd.Series:
        parsed = pd.to_datetime(values, format=form, dayfirst=day_first, utc=True, errors="coerce")
        return parsed.dt.as_unit("us")

    # One format for the column is fast; only what it misses is parsed value by value.
    with warnings.catch_warnings(action="ignore"):
        parsed = attempt(dates, None)
        return parsed.fillna(attempt(dates[parsed.isna()], "mixed"))
