"""Importing what a `_target_` names, and finding the user's own files behind it."""

import hashlib
import importlib
import sys
import sysconfig
from pathlib import Path
from types import ModuleType
from typing import Any

from ccfexp.config.code import PACKAGE_DIR, imported_names
from ccfexp.errors import SettingError

_LOADED: dict[Path, bytes] = {}


def load(target: str, key: str) -> tuple[Any, dict[Path, bytes]]:
    """The class, and the user's files behind it. Those edited since their import load again."""
    cls, home = _locate(target, key)
    modules = _own_modules(cls, home)
    if any(path in _LOADED and _LOADED[path] != path.read_bytes() for path in modules):
        for path, name in modules.items():
            if name != "__main__":
                del sys.modules[name]
                _LOADED.pop(path, None)
        cls, home = _locate(target, key)
    files = _own_modules(cls, home)
    return cls, {path: _LOADED.setdefault(path, path.read_bytes()) for path in files}


def _locate(target: str, key: str) -> tuple[Any, ModuleType | None]:
    """`package.module.Class`, or `path/to/file.py:Class`, and the module that made it."""
    place, _, name = target.rpartition(":" if ".py:" in target else ".")
    try:
        module = _import_file(Path(place)) if ".py:" in target else importlib.import_module(place)
        found = getattr(module, name)
    except Exception as error:
        raise SettingError(
            f"Cannot load {key}._target_={target}: {type(error).__name__}: {error}"
        ) from error
    if not hasattr(found, "__qualname__"):
        raise SettingError(f"{key}._target_={target} is not a class.")
    packed = vars(module).get("PACKED") is found  # see `cells`
    return found, module if packed else sys.modules.get(found.__module__)


def _import_file(path: Path) -> ModuleType:
    path = path.expanduser().resolve()
    source = path.read_bytes()
    # Named by content, so that an edit takes effect within one process too.
    name = f"ccfexp_user_{hashlib.sha256(bytes(path) + source).hexdigest()[:16]}"
    if name not in sys.modules:
        module = sys.modules[name] = ModuleType(name)
        module.__file__ = str(path)
        if str(path.parent) not in sys.path:
            sys.path.append(str(path.parent))
        try:
            exec(compile(source, path, "exec"), vars(module))
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]


def _own_modules(cls: Any, home: ModuleType | None) -> dict[Path, str]:
    """The file of a user's class, and every uninstalled file that it imports, however deeply."""
    libraries = [Path(sysconfig.get_path(name)) for name in ("stdlib", "purelib", "platlib")]
    found: dict[Path, str] = {}

    def visit(module: ModuleType | None, installed_too: bool) -> None:
        if module is None or not (file := vars(module).get("__file__")):
            return
        path = Path(file).resolve()
        installed = "site-packages" in path.parts or any(map(path.is_relative_to, libraries))
        if path in found or path.is_relative_to(PACKAGE_DIR) or (installed and not installed_too):
            return
        found[path] = module.__name__
        if path.suffix == ".py":
            for name in imported_names(path.read_bytes(), module.__package__):
                visit(sys.modules.get(name), False)

    visit(home, True)
    if not found and not cls.__module__.startswith("ccfexp."):
        raise SettingError(f"{cls.__name__} must be defined in a file, so that edits are noticed.")
    return found
