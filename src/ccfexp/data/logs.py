"""The two kinds of table that recommendation uses: interactions, and users."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import pandas as pd

from ccfexp.data.groups import Cuts
from ccfexp.errors import DataError
from ccfexp.tables.columns import ITEM, TIME, USER, Role, name_key
from ccfexp.tables.feedback import (
    EVENT,
    PROPENSITY,
    RATING,
    find_event,
    find_rating,
    read_propensities,
    read_ratings,
)
from ccfexp.tables.loading import HeaderUse, TableSource
from ccfexp.tables.matching import require_matching_ids
from ccfexp.tables.numbers import refuse
from ccfexp.tables.settings import Columns, Spelling
from ccfexp.tables.table import InputTable

AGE_CUT = 35.0  # the paper's
ANONYMOUS = "anonymous"
_VISITS = ("(session|visit|anonymous|cookie)(id)?",)


@dataclass
class LogReader:
    columns: Columns
    spelling: Spelling
    section: str
    notes: list[str] = field(default_factory=list)
    _main_name: str = field(default="the main table", init=False)

    def role(self, role: Role) -> Role:
        chosen = getattr(self.columns, role.name)
        return role.named(chosen, f"{self.section}columns.{role.name}")

    def pairs(
        self, source: TableSource, *extra: Role, main: pd.DataFrame | None = None
    ) -> tuple[InputTable, pd.DataFrame]:
        """A table with a user and an item in each row, and those two columns.

        `main` holds the rows of the main table, if this is a second one that shares its ids.
        """
        table = self._open(source, extra, main)
        return table, self._ids(table, main)

    def interactions(self, source: TableSource, main: pd.DataFrame | None = None) -> pd.DataFrame:
        """User, item, and perhaps rating and event; in the main table, time and propensity too."""
        rating, event = self.role(RATING), self.role(EVENT)
        if main is None:
            roles = [rating, event, self.role(TIME), self.role(PROPENSITY)]
        else:
            roles = [rating, replace(event, required=False).preferring(event.chosen)]
        return self._events(self._open(source, roles, main), main)

    def histories(self, source: TableSource) -> pd.DataFrame:
        """Like the main table, but it needs only items. With no other column, it is one visit."""
        user = replace(USER, last_resort=_VISITS, required=False)
        roles = [
            replace(self.role(role), required=role.required).preferring(self.role(role).chosen)
            for role in (user, ITEM, RATING, EVENT, TIME)
        ]
        table = InputTable(source, roles, self.spelling, self.section, self.notes, "if_missing")
        return self._events(table, None)

    def _events(self, table: InputTable, main: pd.DataFrame | None) -> pd.DataFrame:
        rating, event = self.role(RATING), self.role(EVENT)
        if "rating" not in table.positions and rating.chosen is None:
            find_rating(table, rating.setting)
        if "event" not in table.positions and event.chosen is not False:
            find_event(table, event.setting)
        rows = self._ids(table, main)
        if "rating" in table.positions:
            rows["rating"], stars = read_ratings(table, "event" in table.positions, rating.setting)
            name = table.header[table.positions["rating"]]
            rows.attrs |= {"rating_column": name, "rating_is_stars": stars}
        if "time" in table.positions:
            rows["time"] = table.times(table.positions["time"])
        if "event" in table.positions:
            rows["event"] = table.labels(table.positions["event"])
        if "propensity" in table.positions:
            rows["propensity"] = read_propensities(table, self.role(PROPENSITY).setting)
        return rows

    def users(
        self,
        source: TableSource,
        known: pd.Series | pd.Index,
        attributes: Sequence[str] | None,
        cuts: Cuts,
    ) -> tuple[pd.DataFrame, Cuts]:
        """The attributes by user id, and the cut points of the numeric ones."""
        role = replace(self.role(USER), last_resort=("id",)).preferring(self.columns.user)
        table = InputTable(source, [role], self.spelling, self.section, self.notes, "never")
        table.describe()
        table.drop_without("user")
        named = {
            name: table.position_of(name, f"{self.section}attributes")
            for name in [*(attributes or ()), *cuts]
        }
        points = {named[name]: value for name, value in cuts.items()}
        if attributes is None:
            positions = {table.header[i].lower(): i for i in table.other_columns()}
        else:
            positions = {name: named[name] for name in attributes}
        users, numeric = _attributes(table, positions, points)

        ids = table.ids(table.positions["user"]).astype(str)
        users = users.assign(**{"": ids}).drop_duplicates()
        with table.blaming(table.positions["user"]):
            refuse(users[""], users[""].duplicated(), "is listed twice, with different attributes.")
        require_matching_ids("user", known, ids, (self._main_name, _called(table, "users")))
        absent = ~users[""].isin(known.unique())
        if absent.any():
            self.notes.append(f"Ignored {absent.sum():,} of its users, who have no rows.")
        return users.set_index(""), numeric

    def _open(
        self, source: TableSource, extra: Sequence[Role], main: pd.DataFrame | None
    ) -> InputTable:
        roles = [self.role(USER), self.role(ITEM), *extra]
        use: HeaderUse = "always" if main is None else "if_missing"
        return InputTable(source, roles, self.spelling, self.section, self.notes, use)

    def _ids(self, table: InputTable, main: pd.DataFrame | None) -> pd.DataFrame:
        table.describe()
        if ignored := [table.header[position] for position in table.other_columns()]:
            self.notes.append(f"Ignored its columns {', '.join(ignored[:20])}.")
        keys = [key for key in ("user", "item") if key in table.positions]
        if ignored and "user" not in keys:
            raise DataError(
                f"{table.name} has no user column. Is it one of {ignored[:20]}? Call it user."
            )
        table.drop_without(*keys)
        rows = pd.DataFrame(
            {"user": ANONYMOUS} | {key: table.ids(table.positions[key]) for key in keys}
        )
        if main is None:
            self._main_name = _called(table, "main")
        else:
            for key in ("user", "item"):
                names = (self._main_name, _called(table, "second"))
                require_matching_ids(key, main[key], rows[key], names)
        return rows


def _called(table: InputTable, part: str) -> str:
    return table.name.replace("The DataFrame", f"the {part} DataFrame")


def _attributes(
    table: InputTable, positions: Mapping[str, int], points: Mapping[int, Sequence[float] | float]
) -> tuple[pd.DataFrame, Cuts]:
    users, cuts = pd.DataFrame(index=table.rows), {}
    for name, position in positions.items():
        if position in points or (name_key(name) == "age" and table.is_numeric(position)):
            cuts[name] = points.get(position, AGE_CUT)
            users[name] = table.numbers(position, missing_ok=True)
        else:
            users[name] = table.labels(position)
    return users, cuts
