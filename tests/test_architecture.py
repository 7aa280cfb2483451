"""The import order of docs/architecture.md, wherever in a file an import stands."""

import ast
import re
import subprocess
import sys
from graphlib import TopologicalSorter

from ccfexp.config.code import PACKAGE_DIR, module_file
from tests.helpers import ROOT


def imports():
    """Each module's imports from the package. One that is only for annotations is marked."""
    for file in PACKAGE_DIR.rglob("*.py"):
        tree = ast.parse(file.read_text())
        guards = [
            n for n in tree.body if "TYPE_CHECKING" in ast.unparse(getattr(n, "test", tree))[:13]
        ]
        for node in ast.walk(tree):
            for alias in node.names if isinstance(node, ast.ImportFrom | ast.Import) else ():
                base = getattr(node, "module", alias.name)
                if target := module_file(f"{base}.{alias.name}") or module_file(base):
                    yield file, target, any(node in guard.body for guard in guards)


def test_imports_follow_the_documented_order():
    rows = re.findall(r"^\| (\d+) \| (.*?) \|", (ROOT / "docs/architecture.md").read_text(), re.M)
    levels = {name: int(level) for level, names in rows for name in re.findall(r"`(\w+)", names)}

    def place(file):
        part = file.relative_to(PACKAGE_DIR).parts[0].removesuffix(".py")
        return ("__main__", levels["__main__"]) if file.stem == "__main__" else (part, levels[part])

    upward = [
        f"{file.relative_to(PACKAGE_DIR)} imports {target.relative_to(PACKAGE_DIR)}"
        for file, target, _ in imports()
        if target.parent != file.parent and place(target)[1] >= place(file)[1]
        if place(target)[0] != place(file)[0]
    ]
    assert upward == []


def test_no_module_is_part_of_a_cycle():
    sorter = TopologicalSorter()
    for file, target, for_annotations in imports():
        if not for_annotations:
            sorter.add(file, target)
    assert len(list(sorter.static_order())) > 100


def test_every_built_in_choice_is_checked_without_importing_torch():
    script = """
import sys
from ccfexp.config.components import resolve
from ccfexp.config.presets import options_of
from ccfexp.recsys.command import COMMAND
from ccfexp.recsys.planning import DATASET, FRAMEWORK, LOSS, MODEL
for slot in (DATASET, MODEL, FRAMEWORK, LOSS):
    for name in options_of(slot.key):
        path = ["dataset.path=x"] * (name == "file")
        resolve(COMMAND.compose([f"{slot.key}={name}", *path])[slot.key], slot)
        assert "torch" not in sys.modules, name
"""
    subprocess.run([sys.executable, "-c", script], check=True)
