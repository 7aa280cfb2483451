"""The two kinds of table that recommendation uses: interactions, and users."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import pandas as pd

from ccfexp.data.groups import Cuts
from ccfexp.data.tables.columns import ITEM, RATING, TIME, USER, Role, name_key
from ccfexp.data.tables.numbers import refuse
from ccfexp.data.tables.settings import Columns, Spelling
from ccfexp.data.tables.table import Table, TableSource
from ccfexp.errors import DataError

AGE_CUT = 35.0  # the paper's


@dataclass
class LogReader:
    columns: Columns
    spelling: Spelling
    section: str
    notes: list[str] = field(default_factory=list)

    def role(self, role: Role) -> Role:
        chosen = getattr(self.columns, role.name)
        return role.named(chosen, f"{self.section}columns.{role.name}")

    def pairs(self, source: TableSource, *extra: Role) -> tuple[Table, pd.DataFrame]:
        """A table with a user and an item in each row, and those two columns."""
        roles = [self.role(USER), self.role(ITEM), *extra]
        table = Table(source, roles, self.spelling, self.section, self.notes)
        table.describe()
        if ignored := [table.header[position] for position in table.other_columns()]:
            self.notes.append(f"Ignored its columns {', '.join(ignored[:20])}.")
        table.drop_without("user", "item")
        return table, pd.DataFrame(
            {key: table.ids(table.positions[key]) for key in ("user", "item")}
        )

    def interactions(self, source: TableSource, with_times: bool = True) -> pd.DataFrame:
        table, rows = self.pairs(source, *map(self.role, [RATING, TIME][: 1 + with_times]))
        if "rating" in table.positions:
            rows["rating"] = table.numbers(table.positions["rating"])
        if "time" in table.positions:
            rows["time"] = table.times(table.positions["time"])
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
        table = Table(source, [role], self.spelling, self.section, self.notes)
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
        absent = ~users[""].isin(known.unique())
        if absent.any():
            self.notes.append(f"Ignored {absent.sum():,} of its users, who have no rows.")
        if absent.all():
            raise DataError(
                f"{table.name} lists none of the users: its first id is {ids.iloc[0]!r}, and the "
                f"other table's is {next(iter(known))!r}."
            )
        return users.set_index(""), numeric


def _attributes(
    table: Table, positions: Mapping[str, int], points: Mapping[int, Sequence[float] | float]
) -> tuple[pd.DataFrame, Cuts]:
    users, cuts = pd.DataFrame(index=table.cells.index), {}
    for name, position in positions.items():
        if position in points or (name_key(name) == "age" and table.is_numeric(position)):
            cuts[name] = points.get(position, AGE_CUT)
            users[name] = table.numbers(position, missing_ok=True)
        else:
            users[name] = table.labels(position)
    return users, cuts
