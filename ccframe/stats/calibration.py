"""A calibration: how often templates of other folds reach a score, and the searches that this holds for.

What chance gives a query depends on its size and quality. So a score is first put on the query's own scale,
which runs from 0 at its tenth best unrelated score to about 1 at the best, both predicted from its traits.
One curve then serves all queries.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any, NamedTuple, get_args

import numpy as np

from ccframe.model import Classification, Representation
from ccframe.model.verdict import CONVINCING_EVALUE
from ccframe.plugin import Settings
from ccframe.plugin.settings import Mode

_TRAITS = ("length", "near_density", "far_density", "sharpness", "clustering")
_BENDS = np.log([80, 200])  # lengths at which the dependence on length may change
_USUAL_RANK = 10
_COUNTS = (300, 100, 30, 10, 3, 1)  # mean unrelated hits a query
_TAIL = 0.1  # the share of queries whose best unrelated scores give the slope of the tail
_RIDGE = 3.0  # queries: so many of them speak against any dependence on a trait
_DEEPEST = 600  # nats: the tail ends about where floats do
_PARTS = 5  # of the folds: each is judged by a fit on the others

FEWEST_FOLDS = 50  # in a library that is calibrated. With 30, most samples of SCOPe fail the check.
MOST_FALSE = 0.05  # the share of queries that may find another fold convincing


class Unrelated(NamedTuple):
    """What one query scored against templates of other folds."""

    fold: str
    traits: Mapping[str, float]
    scores: np.ndarray
    folds: np.ndarray  # of the templates that have those scores
    searched: float  # these, and the templates that were not shortlisted


def method_of(settings: Settings) -> dict[str, Any]:
    """All that the scale of a score depends on, but for the plugins' options."""
    representation = str(settings.representation or Representation.SMOOTH)
    return {"aligner": settings.aligner, "scorer": settings.scorer, "representation": representation}


@dataclass(frozen=True)
class Calibration:
    """Its fields are JSON values."""

    method: Mapping[str, Any]  # as `method_of` gives it
    versions: Mapping[str, str]  # of the aligner and the scorer
    options: Mapping[str, Any]
    mode: Mode  # the most thorough: a longer shortlist and more rounds find higher unrelated scores
    for_structures: bool  # or for maps that fix no structure
    sign: int  # -1 where a lower score is better
    trait_ranges: Sequence[Sequence[float]]  # the lowest and the highest that were fitted on
    zero: Sequence[float]  # linear in `_terms`
    log_unit: Sequence[float]
    curve: Sequence[Sequence[float]]  # a place on the scale, and the log chance that one template reaches it
    fitted_on: Mapping[str, Any] = field(default_factory=dict)

    def objection(self, settings: Settings, is_structure: bool) -> str | None:
        """For a search of its own method."""
        modes = get_args(Mode)
        if self.versions != settings.versions:
            return "another version of the aligner or scorer"
        if other := [
            name for name, value in self.options.items() if settings.options.get(name, value) != value
        ]:
            return f"{other[0]}={self.options[other[0]]}"
        if modes.index(settings.mode) > modes.index(self.mode):
            return f"the {self.mode} mode"
        if is_structure != self.for_structures:
            return "queries that are " + ("structures" if self.for_structures else "predicted maps")
        return None

    def chances(self, scores: np.ndarray, traits: Mapping[str, float]) -> np.ndarray:
        zero, unit = self._scale(traits)
        return np.exp(np.interp((self.sign * scores - zero) / unit, *np.transpose(self.curve)))

    def _scale(self, traits: Mapping[str, float]) -> tuple[float, float]:
        (terms,) = _terms(np.array([[traits[name] for name in _TRAITS]]), np.array(self.trait_ranges))
        return terms @ self.zero, np.exp(terms @ self.log_unit)

    @classmethod
    def fit(cls, settings: Settings, sign: int, queries: Sequence[Unrelated]) -> Calibration:
        traits, searched = [each.traits for each in queries], fmean(each.searched for each in queries)
        ranked = [np.sort(sign * each.scores)[::-1] for each in queries]
        best, usual = (np.array([scores[:rank][-1] for scores in ranked]) for rank in (1, _USUAL_RANK))
        table = np.array([[each[name] for name in _TRAITS] for each in traits])
        ranges = np.quantile(table, [0.005, 0.995], axis=0)
        terms = _terms(table, ranges)
        penalty = _RIDGE * np.diag([0, *terms[:, 1:].var(axis=0) + 1e-9])
        zero = np.linalg.solve(terms.T @ terms + penalty, terms.T @ usual)
        log_unit = _upper_scale(terms, best - terms @ zero, penalty)
        places = [
            (scores - row @ zero) / np.exp(row @ log_unit) for scores, row in zip(ranked, terms, strict=True)
        ]
        curve = [
            [place, min(log_count - np.log(searched), 0)] for place, log_count in _curve(places, searched)
        ]
        numbers = (np.asarray(each).tolist() for each in (ranges, zero, log_unit, curve))
        holds_for = method_of(settings), dict(settings.versions), dict(settings.options), settings.mode
        fitted_on = {"queries": len(ranked), "templates": round(searched)}
        return cls(*holds_for, bool(traits[0]["has_points"]), sign, *numbers, fitted_on)  # type: ignore[call-arg]


def falsely_convincing(settings: Settings, sign: int, queries: Sequence[Unrelated]) -> float:
    """The share of queries with a convincing hit of another fold, under fits that never met their own.

    Their folds are left out as templates too, since a chance match of two folds shows from both sides.
    """
    folds, count = sorted({each.fold for each in queries}), 0
    for aside in (folds[start::_PARTS] for start in range(_PARTS)):
        rest = [
            each._replace(scores=each.scores[kept], searched=each.searched * kept.mean())
            for each in queries
            if each.fold not in aside and (kept := ~np.isin(each.folds, aside)).any()
        ]
        fit = Calibration.fit(settings, sign, rest)
        count += sum(
            fit.chances(each.scores, each.traits).min() * each.searched <= CONVINCING_EVALUE
            for each in queries
            if each.fold in aside
        )
    return float(count / len(queries))


def count_folds(classification: Classification) -> int:
    return len({classification.fold(label) for label in set(classification.labels.values())})


def is_unfounded(stored: Any, classification: Classification) -> bool:
    """Whether a library's calibration was never checked, and rests on too few folds to have passed."""
    match stored:
        case {"fitted_on": {"templates": templates} as basis} if "falsely_convincing" not in basis:
            return min(templates + 1, count_folds(classification)) < FEWEST_FOLDS
    return False


def _terms(traits: np.ndarray, ranges: np.ndarray) -> np.ndarray:
    """A query that is stranger than any in the fit counts as the nearest of those."""
    clipped = traits.clip(*ranges)
    bends = (clipped[:, :1] - _BENDS).clip(min=0)
    return np.column_stack([np.ones(len(traits)), clipped - ranges.mean(axis=0), bends])


def _upper_scale(terms: np.ndarray, excess: np.ndarray, penalty: np.ndarray) -> np.ndarray:
    """The logarithm of the excess that a share _TAIL of such queries pass, by quantile regression."""
    from scipy.optimize import minimize

    unit = max(np.quantile(excess, 1 - _TAIL), 1e-9)

    def loss(coefficients: np.ndarray) -> float:
        errors = excess / unit - np.exp(terms @ coefficients)
        smooth_pinball = 0.05 * np.logaddexp(0, errors / 0.05) - _TAIL * errors
        return smooth_pinball.sum() + coefficients @ penalty @ coefficients

    coefficients = minimize(loss, np.zeros(terms.shape[1])).x
    coefficients[0] += np.log(unit)
    return coefficients


def _curve(places: Sequence[np.ndarray], searched: float) -> list[tuple[float, float]]:
    """Increasing places, each with the logarithm of its E-value.

    Unrelated hits come in groups, as a few queries match a whole neighbouring fold. So from 1 up an E-value
    is their mean number, and below that the share of queries that have any.
    """
    best, pooled = np.array([each[0] for each in places]), np.sort(np.concatenate(places))[::-1]
    start = np.quantile(best, 1 - _TAIL)
    # The very highest are mostly real relatives that the labels part, so they count as the next ones do.
    excess = best[best >= start] - start
    decay = max(excess.clip(max=np.quantile(excess, 1 - _TAIL)).mean() / (1 - _TAIL), 1e-3)
    counts = [count for count in _COUNTS if 2 * count * len(places) <= len(pooled)]
    points = [(pooled[count * len(places)], np.log(count)) for count in counts]
    points = [point for point in points if point[0] < start - decay] + [(start, np.log(_TAIL))]
    lowest = points[0][0] - 2 * decay * (np.log(searched) - points[0][1])
    return [(lowest, np.log(searched)), *points, (start + _DEEPEST * decay, np.log(_TAIL) - _DEEPEST)]
