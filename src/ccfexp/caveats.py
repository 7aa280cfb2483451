"""What limits a result. A caveat goes wherever the result is shown; other notes stay in the log."""

from collections.abc import Iterable, Mapping
from typing import Any

FEW_USERS = 30  # with fewer test users, an interval would claim a precision that is not there


class Caveat(str):
    """A note that a reader of the result must see."""


def caveats_among(notes: Iterable[str]) -> list[str]:
    return [str(note) for note in notes if isinstance(note, Caveat)]


def has_few_test_users(result: Mapping[str, Any]) -> bool:
    return bool(result["counts"]["test_users"] < FEW_USERS)


def caveats_of(result: Mapping[str, Any]) -> list[str]:
    """Those of a run's result.json; none for a failed run."""
    counts = result.get("counts", {})
    few = [
        f"Only {count} {split} user{'s' * (count != 1)}: too few to {purpose}."
        for key, split, purpose in (
            ("test_users", "test", "trust a test metric, or to give an interval"),
            ("valid_users", "validation", "choose an epoch or a setting reliably"),
        )
        if (count := counts.get(key, FEW_USERS)) < FEW_USERS
    ]
    return [*few, *result.get("caveats", ())]
