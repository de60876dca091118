"""Comparing two maps: a search of a library of one."""

from __future__ import annotations

import os
from contextlib import closing
from dataclasses import replace
from typing import Any

import numpy as np

from ccframe.inputs import load
from ccframe.model import Alignment, Hit, Map, MapSet, OptionError
from ccframe.plugin import PairAligner, Registry, Settings, default_registry
from ccframe.search.alignment_files import read_alignment
from ccframe.search.choices import Choices
from ccframe.search.method import PVALUE, Method
from ccframe.search.pipeline import Pipeline, check_contacts
from ccframe.search.queries import Query
from ccframe.search.targets import Targets
from ccframe.search.workers import Workers

MOMENTS = "moments"  # exact where that is quick, and sampled beyond
_FOR_LIBRARIES = ("top", "exhaustive", "significant", "evalue", "split")


class _Given(PairAligner):
    """Stands for whatever made the user's alignment."""

    name = "given"

    def __init__(self, alignment: Alignment) -> None:
        self.alignment = alignment

    def align_pair(self, query: Any, template: Any, settings: Settings) -> Alignment:
        return self.alignment


def compare(
    a: Any, b: Any, *, alignment: Any = None, registry: Registry | None = None, **choices: Any
) -> Hit:
    """Align two maps, or anything that `load` takes, and give r_c, its P-values and its moments.

    `alignment` is one to score instead: 0-based pairs, or the path of a file.
    `choices` are those of `search` that need no library. `stats=()` leaves out all statistics.
    """
    registry = registry or default_registry()
    if misplaced := [name for name in _FOR_LIBRARIES if name in choices]:
        raise OptionError(f"{misplaced[0]} is for searches, not for comparing two maps")
    chosen = Choices.of(choices)
    if choices.get("stats") is None or chosen.stats:
        chosen = replace(chosen, stats=_with_defaults(chosen, registry))
    query, template = (load(each, registry=registry) for each in (a, b))
    if alignment is not None and chosen.aligner:
        raise OptionError("an alignment that is given needs no aligner")
    aligner = None if alignment is None else _Given(_alignment(alignment, query, template))
    method = Method.of(chosen, registry, aligner=aligner, evalue=False)
    # Without a library there is nothing to shortlist or filter.
    method = replace(method, screener=None, choices=replace(method.choices, significant=False, split=False))
    for protein in (query, template):
        method.check_kind(protein)
        check_contacts(protein, protein.to_dense(method.choices.representation), method)
    with closing(Workers(1)) as workers:
        hits = Pipeline(method, Targets.of(MapSet.of([template]))).hits(Query(query), workers)
    # The paper's filter is for a library of a known size.
    columns = {
        name: each for name, each in hits.columns.items() if name != "significant" or chosen.library_size
    }
    return replace(hits, columns=columns, find_template=lambda hit: template)[0]


def _with_defaults(choices: Choices, registry: Registry) -> tuple[str, ...]:
    """The statistics asked for, and the usual ones whose columns those leave free."""
    taken = {column for name in choices.stats for column in registry.statistics.choose(name).columns}
    usual = [name for name in (PVALUE, MOMENTS) if name in registry.statistics]
    return *(name for name in usual if taken.isdisjoint(registry.statistics[name].columns)), *choices.stats


def _alignment(given: Any, query: Map, template: Map) -> Alignment:
    if isinstance(given, str | os.PathLike):
        given = read_alignment(given, query, template)
    alignment = given if isinstance(given, Alignment) else Alignment(given, score=np.nan)
    alignment.check(len(query), len(template))
    return alignment
