"""Reusing what a results index holds: the keys of stored work, and stages that look there first."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import numpy as np

from ccframe.inputs.queries import Query
from ccframe.model import Alignments, OptionError
from ccframe.plugin.provenance import signature, source_digest
from ccframe.search.method import Method
from ccframe.search.plugin_calls import PluginCalls
from ccframe.search.stages import Stages
from ccframe.store.index_cache import Aligned, QueryCache
from ccframe.store.library import Library
from ccframe.store.targets import Targets


class Keys:
    """Digests of whatever decides a result. Loader options need no place: they show in a query's content."""

    def __init__(self, method: Method, targets: Targets) -> None:
        self.settings = method.describe()
        self.libraries = [
            {"name": name, "path": str(each.path.absolute()), "hash": each.content_hash, "size": len(each)}
            for name, each in zip(targets.names, targets.libraries, strict=True)
            if isinstance(each, Library)
        ]
        if len(self.libraries) < len(targets.libraries):
            raise OptionError("a results index needs library files, not maps in memory")
        self.plugins = {
            role: {**signature(plugin), "fingerprint": plugin.fingerprint(method.settings_of(plugin))}
            for role, plugin in (("aligner", method.aligner), ("shortlist", method.prefilter))
            if plugin
        }
        for role, plugins in (("scorer", method.scorers), ("statistics", method.statistics)):
            self.plugins.update({f"{role} {name}": signature(plugin) for name, plugin in plugins.items()})
        self._hashes = [each["hash"] for each in self.libraries]
        names = targets.names if len(targets.names) > 1 else None  # only then do hits hold them
        calibrations = [getattr(each, "calibrations", None) for each in targets.templates(None)]
        self.search = _digest(self.settings, self.plugins, self._hashes, names, calibrations)

    def shards(self, inputs: Sequence[str], count: int) -> str:
        """What all the shards of one command share."""
        return _digest(self.search, inputs, count)

    def answer(self, query: Query, excluded: np.ndarray) -> str:
        protein = query.map  # an answer gives ranges in its numbers, and lists its copies
        named = protein.range_text(), protein.own_numbering()[["number", "insertion"]].tolist(), query.copies
        return _digest(
            self.search, protein.content_hash(), repr(named), _bytes(query.selection), _bytes(excluded)
        )

    def alignments(self, part: PluginCalls) -> str:
        settings = asdict(part.method.settings_of(part.method.aligner))
        return _digest(self.plugins["aligner"], settings, self._hashes, part.query.content_hash())


class ReusingStages(Stages):
    """New alignments are left in `cache`, to be stored with the answer."""

    def __init__(self, cache: QueryCache, keys: Keys, *arguments: Any, **keywords: Any) -> None:
        super().__init__(*arguments, **keywords)
        self._cache, self._keys = cache, keys

    def align(self, part: PluginCalls, numbers: np.ndarray) -> Alignments:
        # A quick aligner costs less than finding its work would, and no library numbers pieces of templates.
        if getattr(self.method.aligner, "is_quick", False) or part.targets is not self.targets:
            return super().align(part, numbers)
        key = self._keys.alignments(part)
        missing, templates, found = numbers, [], []
        for stored in self._cache.alignments(key):
            rows = np.flatnonzero(np.isin(stored.templates, missing))
            self.work = self.work.plus(stored.cost, len(rows) / len(stored.templates))
            self.reused += len(rows) * stored.is_earlier
            templates.append(stored.templates[rows])
            found.append(stored.alignments.take(rows))
            missing = missing[~np.isin(missing, stored.templates)]
        if len(missing):
            before, fresh = self.work, super().align(part, missing)
            self._cache.new_alignments.setdefault(key, []).append(
                Aligned(missing, fresh, self.work.plus(before, -1))
            )
            if len(missing) == len(numbers):
                return fresh
            templates.append(missing)
            found.append(fresh)
        known = np.concatenate(templates)
        order = np.argsort(known)
        return Alignments.concatenate(found).take(order[np.searchsorted(known, numbers, sorter=order)])


def _digest(*values: Any) -> str:
    """Of JSON values and of ccframe's own source, which holds its version."""
    return hashlib.sha256(json.dumps([source_digest("ccframe"), values], sort_keys=True).encode()).hexdigest()


def _bytes(numbers: np.ndarray | None) -> str | None:
    return None if numbers is None else hashlib.sha256(numbers.astype("<i4").tobytes()).hexdigest()
