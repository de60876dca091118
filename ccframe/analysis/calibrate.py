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
from ccframe.stats.calibration import (
    FEWEST_FOLDS,
    MOST_FALSE,
    Calibration,
    Unrelated,
    count_folds,
    falsely_convincing,
    method_of,
)
from ccframe.store.library import Library

SAMPLE = 300  # templates that serve as queries, if none are given
FEWEST_QUERIES, FEWEST_UNRELATED = 30, 20
_ADVICE = (
    "Calibrate a more varied library, then take the templates that you want with `ccframe library subset`. "
    "The default method needs no calibration."
)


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
    One that fails on folds that it was not fitted on raises InputError, and nothing is stored.
    """
    opened = Library(library)
    scheme = opened.classification
    if not scheme.labels:
        raise InputError(
            f"{library} has no labels, and a calibration must know which templates are unrelated"
        )
    if (count := count_folds(scheme)) < FEWEST_FOLDS:
        raise InputError(
            f"{library} has {count} folds, and it takes {FEWEST_FOLDS} to learn what chance gives. " + _ADVICE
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
    method = _method(keywords)
    sorts = _unrelated(labelled, opened, dict(zip(opened.ids, folds, strict=True)), **keywords)
    calibrations = [_checked(method, each) for each in sorts]
    for each in calibrations:
        options = (f"{name}={value}" for name, value in sorted(each.options.items()))
        name = [*each.method.values(), *options, each.mode, "structures" if each.for_structures else "maps"]
        store_calibration(library, " ".join(name), asdict(each))
    return calibrations


def remove_calibrations(library: str | os.PathLike[str], **keywords: Any) -> list[str]:
    """Remove a library's calibrations for an `aligner`, `scorer` and `representation`, and name them."""
    held, method = Library(library).calibrations, method_of(_method(keywords).settings)
    if not (names := [name for name, each in held.items() if each["method"] == method]):
        raise InputError(
            f"{library} has no calibration for {' '.join(method.values())}; "
            f"it has {', '.join(held) or 'none'}"
        )
    for name in names:
        store_calibration(library, name, None)
    return names


def fit_calibrations(
    queries: Iterable[tuple[Map, str]],
    library: Library | MapSet,
    folds: Mapping[str, str | None],
    **keywords: Any,
) -> list[Calibration]:
    """Unchecked, and not stored. Each query comes with its fold."""
    method = _method(keywords)
    sorts = _unrelated(queries, library, folds, **keywords)
    return [Calibration.fit(method.settings, _sign(method), each) for each in sorts]


def _checked(method: Method, queries: list[Unrelated]) -> Calibration:
    if (count := len({each.fold for each in queries})) < FEWEST_QUERIES:
        raise InputError(f"a calibration needs queries of {FEWEST_QUERIES} folds, and these are of {count}")
    if (share := falsely_convincing(method.settings, _sign(method), queries)) > MOST_FALSE:
        raise InputError(
            f"the calibration fails on folds that it was not fitted on: {share:.1%} of {len(queries)} "
            f"queries find another fold convincing, and {MOST_FALSE:.0%} may. More queries may help. "
            + _ADVICE
        )
    fit = Calibration.fit(method.settings, _sign(method), queries)
    return replace(fit, fitted_on={**fit.fitted_on, "folds": count, "falsely_convincing": share})


def _method(keywords: Mapping[str, Any]) -> Method:
    request = {name: value for name, value in keywords.items() if name not in ("threads", "progress")}
    registry = request.pop("registry", None) or default_registry()
    return Method.of(Request.of(request), registry)


def _sign(method: Method) -> int:
    return 1 if method.higher_is_better else -1


def _unrelated(
    queries: Iterable[tuple[Map, str]],
    library: Library | MapSet,
    folds: Mapping[str, str | None],
    registry: Registry | None = None,
    **keywords: Any,
) -> list[list[Unrelated]]:
    """Structures and predicted maps apart. Templates of a query's fold, or of none, are not searched."""
    # With E-values a search would stop early, and the calibration would depend on the one that it replaces.
    registry = copy.copy(registry or default_registry())
    registry.statistics = Family(registry.statistics.noun)
    method = _method(keywords | {"registry": registry})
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
        if hits.scorer == method.scorer and (scored := np.isfinite(scores)).sum() >= FEWEST_UNRELATED:
            fold, theirs = (
                numbered[int(hits.query.id)][1],
                np.array([folds[id] for id in hits.values("template")]),
            )
            found[traits["has_points"]].append(
                Unrelated(fold, traits, scores[scored], theirs[scored], hits.info.searched)
            )
    enough = [rows for rows in found.values() if len(rows) >= FEWEST_QUERIES]
    if not enough:
        raise InputError(
            f"a calibration needs {FEWEST_QUERIES} structures or {FEWEST_QUERIES} predicted maps that "
            f"{method.scorer} scores against {FEWEST_UNRELATED} templates of other folds each, "
            f"and there are {max(map(len, found.values()), default=0)}"
        )
    return enough


def _spread(labels: Mapping[str, str], count: int) -> list[str]:
    """Ids at random, but fewer of a label that many share."""
    sizes = Counter(labels.values())
    chances = np.array([sizes[label] ** -0.5 for label in labels.values()])
    chosen = np.random.default_rng(0).choice(
        len(labels), min(count, len(labels)), False, chances / chances.sum()
    )
    return np.array(list(labels))[np.sort(chosen)].tolist()
