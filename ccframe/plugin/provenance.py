"""Which code a plugin is, so that a stored result is used only where it still holds."""

from __future__ import annotations

import hashlib
import sys
import uuid
from functools import cache
from pathlib import Path
from typing import Any

_FOR_READERS = (".md", ".rst", ".html", ".css", ".js", ".png", ".svg")
_DECIDE_NO_HIT = {"ccframe": ("analysis", "cli", "evaluate", "examples", "report", "training")}


def package_of(plugin: object) -> str:
    return type(plugin).__module__.partition(".")[0]


def signature(plugin: Any) -> dict[str, str]:
    plugin_class: type = type(plugin)
    source = source_digest(package_of(plugin)) or _token(plugin_class)
    return {"name": plugin.name, "version": str(plugin.version), "source": source}


@cache  # what counts is the code that was imported, not a later edit
def source_digest(package: str) -> str | None:
    """A digest of the code and data of an imported top-level package or module; None if it has no files."""
    module = sys.modules.get(package)
    files = {
        path.relative_to(folder): path
        for folder in getattr(module, "__path__", ())
        for path in Path(folder).rglob("*")
        if "__pycache__" not in path.parts
        and not path.name.startswith(".")
        and path.suffix not in _FOR_READERS
    } or {Path("module"): Path(getattr(module, "__file__", None) or "")}
    passed_over = _DECIDE_NO_HIT.get(package, ())
    present = [name for name in sorted(files) if name.parts[0] not in passed_over and files[name].is_file()]
    digest = hashlib.sha256()
    for name in present:
        digest.update(name.as_posix().encode() + files[name].read_bytes())
    return digest.hexdigest() if present else None


@cache
def _token(plugin_class: type) -> str:
    """Stands for the source of a class that was typed at a prompt: it matches nothing but that class."""
    return uuid.uuid4().hex
