"""A worker ends with its sweep, even one that was killed too abruptly to tell it."""

import os
import socket
import threading
import time
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

import psutil

_SECONDS_BETWEEN_LOOKS = 0.5


def _place() -> str:
    """Where a process id means the same: one machine, and on Linux one container."""
    namespace = Path("/proc/self/ns/pid")
    return f"{socket.gethostname()} {namespace.stat().st_ino if namespace.exists() else ''}"


@dataclass(frozen=True)
class Lifeline:
    """Made in the sweep's process, and held in a worker's."""

    place: str = field(default_factory=_place)
    pid: int = field(default_factory=os.getpid)


@cache
def hold(lifeline: Lifeline) -> None:
    if lifeline.place == _place() and lifeline.pid != os.getpid():
        threading.Thread(target=_end_with, args=(lifeline.pid,), daemon=True).start()


def _end_with(pid: int) -> None:
    try:
        sweep = psutil.Process(pid)
        while sweep.is_running() and sweep.status() != psutil.STATUS_ZOMBIE:
            time.sleep(_SECONDS_BETWEEN_LOOKS)
    except psutil.NoSuchProcess:
        pass
    os._exit(1)  # every file is written atomically, so a run survives this as it does a kill
