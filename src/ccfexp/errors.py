"""Errors whose message is all that a user needs; commands print them without a traceback."""


class CcfexpError(Exception):
    """The base of every error that this package raises on purpose."""


class SettingError(CcfexpError):
    """A setting is unknown, out of range or at odds with another."""


class DataError(CcfexpError):
    """A file is missing, unreadable or unfit for the experiment."""


class RunError(CcfexpError):
    """Training or evaluation went wrong, or a run folder cannot be used."""
