"""Comparing two maps: a search of a library of one."""

from __future__ import annotations

import os
from contextlib import closing
from dataclasses import replace
from typing import Any

import numpy as np

from ccframe.inputs import load
from ccframe.inputs.alignment_files import read_alignment
from ccframe.model import Alignment, Hit, InputError, Map, MapSet, OptionError
from ccframe.model.map import check_contacts
from ccframe.plugin import PairAligner, Registry, Settings, default_registry
from ccframe.scheduling import Workers
from ccframe.search.algorithm import search_query
from ccframe.search.answer import answer_of
from ccframe.search.method import PVALUE, Method
from ccframe.search.request import Request
from ccframe.search.stages import Stages
from ccframe.store.targets import Libraries, Targets

MOMENTS = "moments"  # exact where that is quick, and sampled beyond
_FOR_LIBRARIES = (
    *("top", "prefilter", "exhaustive", "significant", "evalue"),
    *("exclude_homologues", "split", "taxon", "sort"),
)


class _Given(PairAligner):
    """Stands for whatever made the user's alignment."""

    name = "given"

    def __init__(self, alignment: Alignment) -> None:
        self.alignment = alignment

    def align_pair(self, query: Any, template: Any, settings: Settings) -> Alignment:
        return self.alignment


def compare(
    a: Any,
    b: Any,
    *,
    alignment: Any = None,
    library: Libraries | None = None,
    registry: Registry | None = None,
    **choices: Any,
) -> Hit:
    """Align two maps, or anything that `load` takes, and give r_c, its P-values and its moments.

    `alignment` is one to score instead: 0-based pairs, or the path of a file.
    With a `library`, `b` is the id of a template, and the hit has its label and a search's E-value.
    `library_size` alone gives the E-value too.
    `choices` are those of `search` that need no library. `stats=()` leaves out all statistics.
    """
    registry = registry or default_registry()
    if misplaced := [name for name in _FOR_LIBRARIES if name in choices]:
        raise OptionError(f"{misplaced[0]} is for searches, not for comparing two maps")
    chosen = Request.of(choices)
    if chosen.complex:
        from ccframe.search.complexes.pair import compare_complexes  # which loads Numba

        if alignment is not None:
            raise OptionError("an alignment that is given is for single chains, not for complexes")
        return compare_complexes(a, b, library, chosen, registry)
    if choices.get("stats") is None or chosen.stats:
        chosen = replace(chosen, stats=_with_defaults(chosen, registry))
    query = load(a, registry=registry, predictor_model=chosen.mode)
    if library is None:
        template = load(b, registry=registry, predictor_model=chosen.mode)
        targets, only = Targets.of(MapSet.of([template])), np.arange(1)
    else:
        targets = Targets.of(library)
        if not len(only := targets.numbers_of([b])[:1]):
            raise InputError(f"{', '.join(targets.names)}: there is no template {b!r}")
        template = targets[only[0]]
    if alignment is not None and chosen.aligner:
        raise OptionError("an alignment that is given needs no aligner")
    aligner = None if alignment is None else _Given(_alignment(alignment, query, template))
    method = Method.of(replace(chosen, exhaustive=True, split=False), registry, aligner)
    circular = aligner is None and method.request.circular is not False
    # One pair is not filtered, and an E-value is for a library.
    request = replace(method.request, significant=False, circular=circular)
    has_size = library is not None or chosen.library_size is not None
    method = replace(method, request=request, prefilter=None, reports_evalues=has_size)
    for protein in (query, template):
        method.check_kind(protein)
        check_contacts(protein, protein.to_dense(request.representation), request.representation)
    method = method.for_query(query, targets.templates(request.representation))
    with closing(Workers(1)) as workers:
        stages = Stages(query, method, targets, workers, only=only)
        hits = answer_of(stages, search_query(stages))
    if not has_size:
        hits.columns.pop("significant", None)  # the paper's filter is for a library of a known size
    info = replace(hits.info, libraries=tuple(str(each.path) for each in targets.libraries if library))
    return replace(hits, info=info, find_template=lambda hit: template)[0]


def _with_defaults(choices: Request, registry: Registry) -> tuple[str, ...]:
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
