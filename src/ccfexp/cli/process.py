"""How every command starts, and how it ends when something goes wrong."""

import atexit
import gc
import logging
from collections.abc import Iterator
from contextlib import contextmanager

from ccfexp.console import messages, show_log
from ccfexp.errors import CcfexpError, SettingError, stop_on_sigterm

_ALLOCATIONS_BETWEEN_COLLECTIONS = 100_000


def prepare_process(log_level: int = logging.INFO) -> None:
    show_log(log_level)
    # Importing Lightning makes a million objects that stay. Scanning them again and again, and
    # once more at exit, takes a third of a short command's time.
    gc.set_threshold(_ALLOCATIONS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)


@contextmanager
def short_errors() -> Iterator[None]:
    """End the process with one line for anything that a user can put right."""
    prepare_process()
    try:
        with stop_on_sigterm():
            yield
    except BrokenPipeError:
        raise SystemExit(141) from None
    except (CcfexpError, OSError) as error:
        messages.print(f"Error: {error}", style="red")
        raise SystemExit(2 if isinstance(error, SettingError) else 1) from None
    except KeyboardInterrupt:
        messages.print("Interrupted. Repeat the command to go on.")
        raise SystemExit(130) from None
