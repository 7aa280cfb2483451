"""Errors whose message is all that a user needs; commands print them without a traceback."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager


class CcfexpError(Exception):
    """The base of every error that this package raises on purpose."""


class SettingError(CcfexpError):
    """A setting is unknown, out of range or at odds with another."""


class DataError(CcfexpError):
    """A file is missing, unreadable or unfit for the experiment."""


class RunError(CcfexpError):
    """Training or evaluation went wrong, or a run folder cannot be used."""


@contextmanager
def stop_on_sigterm() -> Iterator[None]:
    """Treat it as Ctrl-C. Left alone, it skips all clean-up, and Lightning's tests ignore it."""
    in_charge = threading.current_thread() is threading.main_thread()
    if not in_charge or signal.getsignal(signal.SIGTERM) != signal.SIG_DFL:
        yield
        return
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
