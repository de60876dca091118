"""Every measure of several methods, as the rows of one long table."""

from __future__ import annotations

import logging
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ccframe.evaluate.inference import correlations, estimate, signed_rank_pvalue
from ccframe.evaluate.metrics import Evaluation

TOPS = (1, 5, 10, 20)
ERRORS = (0.1, 1, 10)

_Key = tuple[str, str | None, str | None]  # a row's measure, level and without

_log = logging.getLogger("ccframe")


class Row(NamedTuple):
    """docs/evaluation.md lists the measures."""

    method: str
    measure: str
    level: str | None
    without: str | None
    n: int
    value: float | None
    low: float | None = None
    high: float | None = None
    against: str | None = None  # the method whose value was subtracted
    domain: str | None = None
    pvalue: float | None = None
    adjusted_pvalue: float | None = None


def summarise(
    evaluations: Sequence[Evaluation],
    *,
    level: str | None = None,
    without: str | None = None,
    tops: Sequence[int] = TOPS,
    errors: Sequence[float] = ERRORS,
) -> list[Row]:
    """Each method's measures, and each later method's differences from the first.

    Rates are given for every level and exclusion unless one is named. Ranks, Z-scores and correlations are
    for one of each: by default the level of folds, with nothing excluded.
    """
    first = evaluations[0]
    hierarchy = first.hierarchy
    level, without = (name and hierarchy.levels[hierarchy.depth(name) - 1] for name in (level, without))
    main_level = level or hierarchy.levels[hierarchy.fold - 1]
    first.relatives(main_level, without)  # refuses an exclusion that leaves nothing to find
    rows, baseline = [], {}
    for number, evaluation in enumerate(evaluations):
        _warn_if_cut_short(evaluation, without, max(tops))
        by_target = dict(_by_target(evaluation, level, without, tops))
        if not without:
            by_target |= _coverages(evaluation, level or hierarchy.levels[hierarchy.superfamily - 1], errors)
        rows += [_mean(evaluation, key, values) for key, values in by_target.items()]
        if number == 0:
            baseline = by_target
        else:
            shifts = np.subtract(*evaluation.paired_ranks(first, main_level, without))
            rows += [
                _mean(evaluation, key, values - baseline[key])._replace(against=first.name)
                for key, values in by_target.items()
                if key in baseline
            ]
            shift = Row(evaluation.name, "rank_shift", main_level, without, len(shifts), _median(shifts))
            rows.append(shift._replace(against=first.name, pvalue=signed_rank_pvalue(shifts)))
        rows += _distributions(evaluation, main_level, without)
        rows.append(_mean(evaluation, ("cpu_seconds", None, None), evaluation.cpu_seconds))
    return [row for row in rows if row.n]


def _mean(evaluation: Evaluation, key: _Key, values: np.ndarray) -> Row:
    n, mean, low, high = estimate(values)
    return Row(evaluation.name, *key, n, mean, low, high)


def _by_target(
    evaluation: Evaluation, level: str | None, without: str | None, tops: Sequence[int]
) -> Iterator[tuple[_Key, np.ndarray]]:
    levels, fold = evaluation.hierarchy.levels, evaluation.hierarchy.fold
    for excluded in [without] if without else [None, *levels[fold:][::-1]]:
        for name in levels[: levels.index(excluded) if excluded else None][::-1]:
            if level in (None, name):
                yield from (((f"top{k}", name, excluded), evaluation.top(k, name, excluded)) for k in tops)
                yield ("average_precision", name, excluded), evaluation.average_precision(name, excluded)
    for name in levels[fold - 1 :][::-1]:
        if level in (None, name) and not without:
            yield ("sensitivity", name, None), evaluation.sensitivity(name)


def _coverages(evaluation: Evaluation, level: str, errors: Sequence[float]) -> dict[_Key, np.ndarray]:
    hierarchy = evaluation.hierarchy
    if hierarchy.depth(level) < hierarchy.fold or not len(evaluation.confidences()[0]):
        return {}
    return {
        (f"{name}_coverage{count:g}", level, None): evaluation.coverage(count, level, lenient=lenient)
        for name, lenient in (("strict", False), ("lenient", True))
        for count in errors
    }


def _distributions(evaluation: Evaluation, level: str, without: str | None) -> Iterator[Row]:
    samples = {"median_rank": evaluation.ranks(level, without)}
    samples |= {f"median_z_{kind}": z for kind, z in evaluation.z_scores(level, without).items()}
    for measure, values in samples.items():
        yield Row(evaluation.name, measure, level, without, len(values), _median(values))
    if domains := evaluation.accuracy_and_rank(level, without):
        pooled = correlations({"all": np.hstack(list(domains.values()))})
        for domain, (n, rho, pvalue, adjusted) in [*pooled.items(), *correlations(domains).items()]:
            row = Row(evaluation.name, "spearman", level, without, n, rho)
            yield row._replace(domain=domain, pvalue=pvalue, adjusted_pvalue=adjusted)


def _median(values: np.ndarray) -> float | None:
    """None where it lies among the templates that were not listed."""
    return median if len(values) and np.isfinite(median := float(np.median(values))) else None


def _warn_if_cut_short(evaluation: Evaluation, without: str | None, deepest: int) -> None:
    hierarchy = evaluation.hierarchy
    limit = hierarchy.depth(without) if without else hierarchy.fold + 1
    undecided = 0
    for target in evaluation.cut_short:
        ranking = evaluation.targets[target]
        found = ranking.relatives(hierarchy.fold, limit)
        no_false_positive = not without and (ranking.nearness >= hierarchy.fold).all()
        if no_false_positive or (found.total and not len(found.ranks) and found.listed < deepest):
            undecided += 1
    if undecided:
        _log.warning(
            "%s: the hits of %d targets end too early, so rates may be too low; search with a larger --top",
            *(evaluation.name, undecided),
        )
