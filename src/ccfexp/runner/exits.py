"""How every command ends when something goes wrong."""

from collections.abc import Iterator
from contextlib import contextmanager

from ccfexp.errors import CcfexpError, SettingError
from ccfexp.runner.console import messages, show_log


@contextmanager
def short_errors() -> Iterator[None]:
    """End the process with one line for anything that a user can put right."""
    show_log()
    try:
        yield
    except BrokenPipeError:
        raise SystemExit(141) from None
    except (CcfexpError, OSError) as error:
        messages.print(f"Error: {error}", style="red")
        raise SystemExit(2 if isinstance(error, SettingError) else 1) from None
    except KeyboardInterrupt:
        messages.print("Interrupted. Repeat the command to go on.")
        raise SystemExit(130) from None
