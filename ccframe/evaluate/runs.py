"""Judges the runs of a results index."""

from __future__ import annotations

import logging
import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ccframe.evaluate.benchmark import Benchmark
from ccframe.evaluate.metrics import Evaluation
from ccframe.evaluate.truth import Truth, TruthLike
from ccframe.inputs.exclusions import Exclusions, ExclusionsLike
from ccframe.model import Classification, Hits, InputError, OptionError, StoreError
from ccframe.store.library import Library
from ccframe.store.results import Results, Run

_log = logging.getLogger("ccframe")


def evaluate_runs(
    db: str | os.PathLike[str],
    labels: TruthLike | None = None,
    *,
    runs: Sequence[int] = (),
    libraries: Sequence[str | os.PathLike[str]] = (),
    scheme: str | None = None,
    where: Sequence[str] = (),
    searched_only: bool = False,
    exclude: Exclusions | ExclusionsLike | None = None,
    merge: bool = True,
    significant: bool = False,
    evalue: float | None = None,
) -> list[Evaluation]:
    """Each run, by default the latest, and after it the same run under each filter that is asked for.

    The keywords are the options of `ccframe evaluate`. Without `labels`, queries have the library's.
    """
    filters: dict[str, dict[str, Any]] = {"": {}}
    if significant:
        filters[" significant"] = {"significant": True}
    if evalue is not None:
        filters[f" E<={evalue:g}"] = {"evalue": evalue}
    with Results(db) as results:
        chosen = [results.run(id) for id in dict.fromkeys(runs)] or [results.run()]
        opened = _libraries(chosen, libraries)
        templates = _classification(opened)
        searched = [query for run in chosen for query in results.queries(run.id)]
        if labels is None:
            labels = {query: templates.labels[query] for query in searched if query in templates.labels}
            if templates.labels and not labels:
                raise InputError("the queries are not in the library, so give their labels with --labels")
        truth = Truth.of(labels)
        if unknown := set(searched) - {entry.query for entry in truth.entries}:
            _log.info("%d queries have no label and are left out, such as %s", len(unknown), min(unknown))
        truth = truth.where(*where) if where else truth
        truth = truth.among(searched) if searched_only else truth
        benchmark = Benchmark(truth, templates, scheme=scheme, exclude=exclude, merge=merge)
        ids = [id for library in opened for id in library.ids]
        if unlabelled := len(set(ids) - templates.labels.keys()):
            _log.info("%d templates have no label; hits to them are passed over", unlabelled)
        return [
            benchmark.judge(_hits(results, run, benchmark, ids), _name(run) + suffix, **keywords)
            for run in chosen
            for suffix, keywords in filters.items()
        ]


def _name(run: Run) -> str:
    mode = run.settings["mode"]
    return f"{run.id} {run.settings['aligner']}/{run.settings['scorer']}" + f" {mode}" * (mode != "default")


def _libraries(runs: Sequence[Run], paths: Sequence[str | os.PathLike[str]]) -> list[Library]:
    hashes = {frozenset(library["hash"] for library in run.libraries) for run in runs}
    if len(hashes) > 1:
        raise OptionError("these runs searched different libraries; evaluate them one at a time")
    advice = "name the one that was searched with --library"
    try:
        opened = [Library(path) for path in paths or [library["path"] for library in runs[0].libraries]]
    except StoreError as error:
        raise StoreError(f"{error}; {advice}") from error
    if {library.content_hash for library in opened} not in hashes:
        names = ", ".join(str(library.path) for library in opened)
        raise StoreError(f"{names} is not what run {runs[0].id} searched; {advice}")
    return opened


def _classification(libraries: Sequence[Library]) -> Classification:
    labelled = [library.classification for library in libraries if library.classification.labels]
    schemes = sorted({each.scheme for each in labelled}) or ["plain"]
    if len(schemes) > 1:
        raise InputError(f"the libraries mix {' and '.join(schemes)} labels, which cannot be compared")
    return Classification(schemes[0], {id: label for each in labelled for id, label in each.labels.items()})


def _hits(results: Results, run: Run, benchmark: Benchmark, ids: Sequence[str]) -> Iterator[Hits]:
    top, known, fewer = run.settings["top"], set(ids), 0
    for hits in results.hits(run.id):
        if hits.query.id in benchmark.target_of:
            fewer += hits.info.searched < len(ids) - len(known & benchmark.excluded(hits.query.id))
            full = bool(top and np.any(hits.columns["domain_rank"] == top)) and top < hits.info.aligned
            yield replace(hits, info=replace(hits.info, cut_short=full))  # format 1 did not record it
    if fewer:
        _log.warning(
            "run %d left templates out for %d queries; they count as missed unless --exclude lists them",
            *(run.id, fewer),
        )
