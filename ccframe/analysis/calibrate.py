"""Fits E-values for any aligner and scorer, from searches of a labelled library."""

from __future__ import annotations

import copy
import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from ccframe.build import store_calibration
from ccframe.build.labels import read_labels
from ccframe.inputs.queries import Queries, stop
from ccframe.model import InputError, Map, MapSet
from ccframe.model.contents import Contents
from ccframe.plugin import LoadOptions, Registry, default_registry
from ccframe.plugin.registry import Family
from ccframe.search import search_many
from ccframe.search.method import Method
from ccframe.search.request import Request
from ccframe.stats.calibration import Calibration
from ccframe.store.library import Library

SAMPLE = 300  # templates that serve as queries, if none are given
FEWEST_QUERIES, FEWEST_UNRELATED = 30, 20


def calibrate(
    library: str | os.PathLike[str],
    queries: Any = None,
    *,
    labels: str | os.PathLike[str] | Mapping[str, str] | None = None,
    sample: int = SAMPLE,
    load_options: LoadOptions | None = None,
    **keywords: Any,
) -> list[Calibration]:
    """Fit E-values for a method, and store them in the library, where later searches find them.

    queries: maps or structures of single domains, as for `search_many`. By default a `sample` of the library.
    labels: the queries' labels, by id or as a file. By default a query has that of the template of its name.
    keywords: `aligner`, `scorer`, `representation`, `mode`, `options`, `threads` and `progress`.

    Structures and predicted maps each get a calibration of their own, if there are enough of them.
    """
    opened = Library(library)
    scheme = opened.classification
    if not scheme.labels:
        raise InputError(
            f"{library} has no labels, and a calibration must know which templates are unrelated"
        )
    if queries is None:
        maps = [opened[id] for id in _spread(scheme.labels, sample)]
    else:
        registry = keywords.get("registry") or default_registry()
        reading = (load_options or LoadOptions()).for_mode(keywords.get("mode", "default"))
        inputs = Queries(queries, reading, registry)
        maps = [query.selected() for query in inputs.usable(stop)]
    given = read_labels(labels).labels if isinstance(labels, str | os.PathLike) else labels or {}
    known = {**scheme.labels, **given}
    if unknown := [each.id for each in maps if each.id not in known]:
        raise InputError(
            f"{len(unknown)} queries have no label, such as {unknown[0]}; give them with --labels"
        )
    folds = [scheme.fold(scheme.labels[id]) if id in scheme.labels else None for id in opened.ids]
    labelled = [(each, scheme.fold(known[each.id])) for each in maps]
    calibrations = fit_calibrations(labelled, opened, dict(zip(opened.ids, folds, strict=True)), **keywords)
    for each in calibrations:
        options = (f"{name}={value}" for name, value in sorted(each.options.items()))
        name = [*each.method.values(), *options, each.mode, "structures" if each.for_structures else "maps"]
        store_calibration(library, " ".join(name), asdict(each))
    return calibrations


def fit_calibrations(
    queries: Iterable[tuple[Map, str]],
    library: Library | MapSet,
    folds: Mapping[str, str | None],
    registry: Registry | None = None,
    **keywords: Any,
) -> list[Calibration]:
    """Each query comes with its fold. Templates of that fold or of none are left out of its search."""
    # With E-values a search would stop early, and the calibration would depend on the one that it replaces.
    registry = copy.copy(registry or default_registry())
    registry.statistics = Family(registry.statistics.noun)
    request = {name: value for name, value in keywords.items() if name not in ("threads", "progress")}
    method = Method.of(Request.of(request), registry)
    members = defaultdict(list)
    for id, fold in folds.items():
        members[fold].append(id)
    numbered = [(replace(query, id=str(number)), fold) for number, (query, fold) in enumerate(queries)]
    exclude = {query.id: members[fold] + members[None] for query, fold in numbered}
    found = defaultdict(list)
    for hits in search_many(
        [query for query, _ in numbered],
        library,
        exclude=exclude,
        registry=registry,
        top=None,
        split=False,
        circular=False,
        **keywords,
    ):
        scores, traits = hits.columns[hits.scorer], Contents.of(hits.query).traits
        if hits.scorer == method.scorer and np.isfinite(scores).sum() >= FEWEST_UNRELATED:
            found[traits["has_points"]].append((traits, scores[np.isfinite(scores)], hits.info.searched))
    enough = [list(zip(*rows, strict=True)) for rows in found.values() if len(rows) >= FEWEST_QUERIES]
    if not enough:
        raise InputError(
            f"a calibration needs {FEWEST_QUERIES} structures or {FEWEST_QUERIES} predicted maps that "
            f"{method.scorer} scores against {FEWEST_UNRELATED} templates of other folds each, "
            f"and there are {max(map(len, found.values()), default=0)}"
        )
    sign = 1 if method.higher_is_better else -1
    return [
        Calibration.fit(method.settings, sign, traits, scores, float(np.mean(searched)))
        for traits, scores, searched in enough
    ]


def _spread(labels: Mapping[str, str], count: int) -> list[str]:
    """Ids at random, but fewer of a label that many share."""
    sizes = Counter(labels.values())
    chances = np.array([sizes[label] ** -0.5 for label in labels.values()])
    chosen = np.random.default_rng(0).choice(
        len(labels), min(count, len(labels)), False, chances / chances.sum()
    )
    return np.array(list(labels))[np.sort(chosen)].tolist()
