"""Refusing work that cannot fit in memory, before any of it is allocated."""

import psutil

from ccfexp.errors import CcfexpError, SettingError


def require_memory(
    size: float, what: str, advice: str, error: type[CcfexpError] = SettingError
) -> None:
    """`size` is an estimate in bytes."""
    if size > (total := psutil.virtual_memory().total):
        raise error(
            f"{what} needs about {size / 1e9:,.0f} GB, and this machine has {total / 1e9:,.0f} GB. "
            f"{advice}"
        )
