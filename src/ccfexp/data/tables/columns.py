"""Recognising columns by their usual names, or by the name that a user gives."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from ccfexp.data.tables.settings import ColumnName
from ccfexp.errors import DataError

_RECBOLE_TYPE = re.compile(r":(token|float)(_seq)?$")


def clean_name(name: str) -> str:
    return _RECBOLE_TYPE.sub("", name.strip().strip('"').strip())


def name_key(name: str) -> str:
    """`User ID`, `user_id` and `userId` all give the same key."""
    return re.sub(r"[\s_.-]", "", clean_name(name)).casefold()


@dataclass(frozen=True)
class Role:
    name: str
    usual: tuple[str, ...]
    last_resort: tuple[str, ...] = ()  # names that count only when no usual one is there
    required: bool = True
    chosen: ColumnName = None
    setting: str = ""  # the key that names this column

    def named(self, chosen: ColumnName, setting: str) -> "Role":
        return replace(self, chosen=chosen, setting=setting, required=self.required or bool(chosen))

    def preferring(self, name: ColumnName) -> "Role":
        """For a second table, which may or may not use the name that was given for the first."""
        if not name:
            return replace(self, chosen=name)
        return replace(
            self, chosen=None, usual=(name_key(name),), last_resort=self.usual + self.last_resort
        )

    def matches(self, header: Sequence[str]) -> list[int]:
        if self.chosen is False:
            return []
        if self.chosen is not None and self.chosen in header:
            return [position for position, name in enumerate(header) if name == self.chosen]
        keys = [name_key(name) for name in header]
        tiers = [self.usual, self.last_resort] if self.chosen is None else [[name_key(self.chosen)]]
        found = ([i for i, key in enumerate(keys) if key in tier] for tier in tiers)
        return next(filter(None, found), [])


def _with_ids(*nouns: str) -> tuple[str, ...]:
    return tuple(noun + suffix for noun in nouns for suffix in ("", "id"))


USER = Role(
    "user", (*_with_ids("user", "customer", "visitor", "client", "member"), "uid", "reviewerid")
)
ITEM = Role(
    "item",
    (
        *_with_ids("item", "product", "movie", "article", "book", "track", "song"),
        "iid",
        "sku",
        "asin",
    ),
)
RATING = Role(
    "rating", ("rating", "ratings", "stars"), ("score", "overall", "label"), required=False
)
TIME = Role(
    "time",
    ("time", "timestamp", "date", "datetime", "when", "ts", "eventtime", "createdat", "unixtime"),
    required=False,
)


def find_columns(header: Sequence[str], roles: Sequence[Role], source: str) -> dict[str, int]:
    """Each role's position. A column that a user names is not recognised as anything else."""
    claimed = {position for role in roles if role.chosen for position in role.matches(header)}
    positions: dict[str, int] = {}
    for role in roles:
        found = [i for i in role.matches(header) if role.chosen or i not in claimed]
        if len(found) > 1:
            raise DataError(
                f"{source}: the columns {[header[i] for i in found]} could each be the "
                f"{role.name}. Choose one with {role.setting}=NAME."
            )
        if found and found[0] in positions.values():
            raise DataError(f"{source}: column '{header[found[0]]}' is given two roles.")
        if found:
            positions[role.name] = found[0]
        elif role.required:
            wanted = f"column '{role.chosen}'" if role.chosen else f"{role.name} column"
            shown = [name[:40] for name in header[:30]]
            advice = f" Name the column with {role.setting}=NAME, or add a header row."
            raise DataError(
                f"{source} has no {wanted}; its header reads {shown}.{advice * bool(role.setting)}"
            )
    return positions
