"""What holds for every bundled plugin."""

import ast
import importlib
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from ccframe.plugin import default_registry

FOLDERS = sorted(Path(__file__).parent.glob("ccframe-*"))
PUBLIC = {"ccframe", "ccframe.plugin", "ccframe.plugin.jit", "ccframe.plugin.simd", "ccframe.plugin.toolkit"}

each_plugin = pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)


def package_of(folder):
    return folder.name.replace("-", "_")


def imports(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from ((alias.name, None) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from ((node.module, alias.name) for alias in node.names)


@each_plugin
def test_imports_only_the_public_api(folder):
    used = [
        (module, name)
        for path in (folder / package_of(folder)).rglob("*.py")
        for module, name in imports(path)
        if module.startswith("ccframe") and module.split(".")[0] != package_of(folder)
    ]
    assert used
    for module, name in used:
        assert module in PUBLIC
        if name:
            assert name in getattr(importlib.import_module(module), "__all__", [name])
            assert not name.startswith("_")


@each_plugin
def test_is_found_by_its_entry_point(folder):
    [point] = tomllib.loads((folder / "pyproject.toml").read_text())["project"]["entry-points"]["ccframe"]
    registry = default_registry()
    assert any(f"{folder.name}:{point}" in each.providers.values() for each in registry.families.values())


def test_registration_imports_nothing_heavy():
    code = f"import sys, {', '.join(map(package_of, FOLDERS))}; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not {"numba", "scipy", "Bio", "tmtools"} & set(loaded.split())
