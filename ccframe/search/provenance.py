"""Digests of whatever decides a result, so that a stored one is used only where it still holds."""

from __future__ import annotations

import hashlib
import json
import sys
import uuid
from collections.abc import Sequence
from dataclasses import asdict
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from ccframe.model import Map, OptionError
from ccframe.search.method import Method, Plugin
from ccframe.search.steps import Steps
from ccframe.search.targets import Targets
from ccframe.store.library import Library


class Keys:
    """The keys of one search. Loader options need no place in them: they show in a query's content."""

    def __init__(self, method: Method, targets: Targets) -> None:
        self.settings = method.describe()
        self.libraries = [
            {"name": name, "path": str(each.path.absolute()), "hash": each.content_hash, "size": len(each)}
            for name, each in zip(targets.names, targets.libraries, strict=True)
            if isinstance(each, Library)
        ]
        if len(self.libraries) < len(targets.libraries):
            raise OptionError("a results index needs library files, not maps in memory")
        self.plugins = {"aligner": _aligner_signature(method, method.aligner)}
        if method.screener:
            self.plugins["shortlist"] = _aligner_signature(method, method.screener)
        for role, plugins in (("scorer", method.scorers), ("statistics", method.statistics)):
            self.plugins.update({f"{role} {name}": _signature(plugin) for name, plugin in plugins.items()})
        self._hashes = [each["hash"] for each in self.libraries]
        names = targets.names if len(targets.names) > 1 else None  # only then do hits hold them
        self._search = _digest(self.settings, self.plugins, self._hashes, names)

    def shards(self, inputs: Sequence[str], count: int) -> str:
        """What all the shards of one command share."""
        return _digest(self._search, inputs, count)

    def answer(self, query: Map, selection: np.ndarray | None, candidates: np.ndarray) -> str:
        return _digest(self._search, query.content_hash(), _bytes(selection), _bytes(candidates))

    def shortlist(self, steps: Steps, sizes: Sequence[int], candidates: np.ndarray) -> str:
        return self._work("shortlist", steps.method.screener, steps, sizes, _bytes(candidates))

    def alignments(self, steps: Steps) -> str:
        return self._work("aligner", steps.method.aligner, steps)

    def _work(self, role: str, plugin: Any, steps: Steps, *more: Any) -> str:
        settings = asdict(steps.method.settings_of(plugin))
        return _digest(role, self.plugins[role], settings, self._hashes, steps.query.content_hash(), more)


def _digest(*values: Any) -> str:
    """Of JSON values and of ccframe's own source, which holds its version."""
    return hashlib.sha256(json.dumps([source_digest("ccframe"), values], sort_keys=True).encode()).hexdigest()


def _bytes(numbers: np.ndarray | None) -> str | None:
    return None if numbers is None else hashlib.sha256(numbers.astype("<i4").tobytes()).hexdigest()


def package_of(plugin: Plugin) -> str:
    return type(plugin).__module__.partition(".")[0]


@cache  # what counts is the code that was imported, not a later edit
def source_digest(package: str) -> str | None:
    """A digest of every file of an imported top-level package or module; None if it has no files."""
    module = sys.modules.get(package)
    files = {
        str(path.relative_to(folder)): path
        for folder in getattr(module, "__path__", ())
        for path in Path(folder).rglob("*")
        if "__pycache__" not in path.parts and not path.name.startswith(".")
    } or {"": Path(getattr(module, "__file__", None) or "")}
    present = sorted((name, path) for name, path in files.items() if path.is_file())
    digest = hashlib.sha256()
    for name, path in present:
        digest.update(name.encode() + path.read_bytes())
    return digest.hexdigest() if present else None


@cache
def _token(plugin_class: type) -> str:
    """Stands for the source of a class that was typed at a prompt: it matches nothing but that class."""
    return uuid.uuid4().hex


def _signature(plugin: Plugin) -> dict[str, str]:
    plugin_class: type = type(plugin)
    source = source_digest(package_of(plugin)) or _token(plugin_class)
    return {"name": plugin.name, "version": str(plugin.version), "source": source}


def _aligner_signature(method: Method, aligner: Any) -> dict[str, str]:
    return {**_signature(aligner), "fingerprint": aligner.fingerprint(method.settings_of(aligner))}
