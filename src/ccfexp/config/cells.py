"""Naming a live class, as a setting must. One from a notebook's cell is first put in a file."""

import hashlib
import io
import sys
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import cloudpickle

from ccfexp.config.presets import CONF_DIR
from ccfexp.errors import SettingError
from ccfexp.files import write_text

_MOST_BYTES = 50_000_000


def choice_for(thing: Any, group: str, runs_dir: Path) -> str:
    """What `model=`, `framework=` or `loss=` takes for a name, a class or a function."""
    if isinstance(thing, str):
        return thing
    if not (isinstance(thing, type | FunctionType) and thing.__name__.isidentifier()):
        raise SettingError(f"{group} takes a name or a class, not {thing!r:.60}.")
    module = sys.modules.get(thing.__module__)
    importable = hasattr(module, "__file__") and getattr(module, thing.__name__, None) is thing
    if thing.__module__ == "__main__" or not importable:
        return f"{_packed(thing, runs_dir)}:{thing.__name__}"
    dotted = f"{thing.__module__}.{thing.__name__}"
    files = (CONF_DIR / group).glob("*.yaml")
    # A built-in class brings the training settings of its option.
    return next((f.stem for f in files if f"_target_: {dotted}\n" in f.read_text("utf-8")), dotted)


class _Packer(cloudpickle.Pickler):
    """It takes the class with all that it uses, and leaves out what differs between sessions."""

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self.modules: set[str] = set()

    def reducer_override(self, thing: Any) -> Any:
        if isinstance(thing, CodeType):  # a cell's file name holds its number
            return self.dispatch_table[CodeType](thing.replace(co_filename="<cell>"))
        reduced = super().reducer_override(thing)
        if isinstance(thing, ModuleType):
            self.modules.add(thing.__name__)
        elif isinstance(thing, type | FunctionType) and reduced is NotImplemented:
            self.modules.add(thing.__module__)
        elif isinstance(thing, type) and len(reduced) > 2:
            # The argument before the last is a random id, by which loading would find the live
            # class and change it.
            make, (*arguments, _, extra), *state = reduced
            return (make, (*arguments, None, extra), *state)
        return reduced


def _packed(thing: Any, runs_dir: Path) -> Path:
    """The file is named by its content, so an edit to the class or its helpers makes a new run."""
    packer = _Packer(buffer := io.BytesIO())
    try:
        packer.dump(thing)
    except Exception as error:
        raise SettingError(
            f"{thing.__name__} uses something that cannot be saved: {error}"
        ) from error
    if buffer.tell() > _MOST_BYTES:
        raise SettingError(f"{thing.__name__} uses over {_MOST_BYTES:,} bytes of global variables.")
    # The imports let a run's identity cover the modules that the class uses.
    names = sorted({"pickle", *packer.modules} & sys.modules.keys() - {"__main__"})
    source = "".join(f"import {name}\n" for name in names)
    source += f"PACKED = {thing.__name__} = pickle.loads({buffer.getvalue()!r})\n"
    path = runs_dir / ".cache" / f"cell_{hashlib.sha256(source.encode()).hexdigest()[:16]}.py"
    write_text(path, source)
    return path.resolve()
