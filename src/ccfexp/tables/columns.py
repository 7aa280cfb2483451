"""Recognising columns by their usual names, or by the name that a user gives."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from ccfexp.errors import DataError
from ccfexp.tables.settings import ColumnName

_RECBOLE_TYPE = re.compile(r":(token|float)(_seq)?$")


def clean_name(name: str) -> str:
    return _RECBOLE_TYPE.sub("", name.strip().strip('"').strip())


def name_key(name: str) -> str:
    """`User ID`, `user_id` and `userId` all give the same key."""
    return re.sub(r"[\s_.-]", "", clean_name(name)).casefold()


def name_words(name: str) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)]


@dataclass(frozen=True)
class Role:
    name: str
    usual: tuple[str, ...]  # patterns for a whole `name_key`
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
        usual = (re.escape(name_key(name)),)
        return replace(self, chosen=None, usual=usual, last_resort=self.usual + self.last_resort)

    def matches(self, header: Sequence[str]) -> list[int]:
        if self.chosen is False:
            return []
        if self.chosen is not None and self.chosen in header:
            return [position for position, name in enumerate(header) if name == self.chosen]
        keys = [name_key(name) for name in header]
        tiers = [self.usual, self.last_resort]
        if self.chosen is not None:
            tiers = [(re.escape(name_key(self.chosen)),)]
        patterns = [re.compile("|".join(tier)) for tier in tiers if tier]
        found = ([i for i, key in enumerate(keys) if tier.fullmatch(key)] for tier in patterns)
        return next(filter(None, found), [])


USER_NOUNS = ("user", "customer", "visitor", "client", "member")
ITEM_NOUNS = ("item", "product", "movie", "article", "book", "track", "song")
USER = Role("user", (*(f"{noun}(id)?" for noun in USER_NOUNS), "uid", "reviewerid"))
ITEM = Role("item", (*(f"{noun}(id)?" for noun in ITEM_NOUNS), "iid", "sku", "asin"))
TIME = Role(
    "time",
    ("time", "timestamp", "date", "datetime", "when", "ts", "eventtime", "createdat", "unixtime"),
    (
        "(rated|rating|liked?|event)(at|on|date|datetime|time|timestamp|ts)",
        "(date|time)(rated|liked)",
    ),
    required=False,
)


def has_required(header: Sequence[str], roles: Sequence[Role]) -> bool:
    return all(role.matches(header) for role in roles if role.required)


def refuse_several(
    header: Sequence[str], found: Sequence[int], role: str, setting: str, source: str
) -> None:
    if len(found) > 1:
        raise DataError(
            f"{source}: the columns {[header[i] for i in found]} could each be the {role}. "
            f"Choose one with {setting}=NAME."
        )


def find_columns(
    header: Sequence[str], roles: Sequence[Role], source: str, if_missing: str = ""
) -> dict[str, int]:
    """Each role's position. A column that a user names is not recognised as anything else."""
    claimed = {position for role in roles if role.chosen for position in role.matches(header)}
    positions: dict[str, int] = {}
    for role in roles:
        found = [i for i in role.matches(header) if role.chosen or i not in claimed]
        refuse_several(header, found, role.name, role.setting, source)
        if found and found[0] in positions.values():
            raise DataError(f"{source}: column '{header[found[0]]}' is given two roles.")
        if found:
            positions[role.name] = found[0]
        elif role.required:
            wanted = f"column '{role.chosen}'" if role.chosen else f"{role.name} column"
            shown = [name[:40] for name in header[:30]]
            advice = f" Name the column with {role.setting}=NAME." * bool(role.setting)
            raise DataError(
                f"{source} has no {wanted}; its header reads {shown}.{advice} {if_missing}".strip()
            )
    return positions
