"""Tells what bare numbers are. Their range cannot: most coupling matrices lie within 0 and 1 too."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ccframe.model import InputError, Map
from ccframe.model.contents import LONG_RANGE
from ccframe.plugin import LoadOptions, Source

_ROUNDING = 1.005  # a sum of rounded probabilities can pass 1
_ASK = "say what they are with --kind"


@dataclass(frozen=True)
class Pairs:
    """Numbers by pair of 0-based positions, each pair once and with i <= j."""

    length: int
    i: np.ndarray
    j: np.ndarray
    values: np.ndarray

    def matrix(self, values: np.ndarray, absent: float) -> np.ndarray:
        matrix = np.full((self.length, self.length), absent, np.float32)
        matrix[self.i, self.j] = matrix[self.j, self.i] = values
        return matrix


def map_of(
    pairs: Pairs, source: Source, options: LoadOptions, stated: str | None = None, usual: bool = False
) -> Map:
    """The map of these numbers, whose kind is the user's word, else the `stated` one, else inferred.

    `usual` says that the layout is meant for probabilities, so they get the benefit of a doubt.
    """
    kind, values = options.kind or stated, pairs.values
    notes: tuple[str, ...] = ()
    if 0 < np.abs(values).max(initial=0) < 1e-10:
        raise source.error("every score is within rounding error of 0: the run that wrote it was degenerate")
    if np.abs(values).max(initial=0) > 1e30:
        raise source.error(f"{values[np.abs(values).argmax()]:g} is too large for a score or a distance")
    marks = values[values < 0]
    if kind in (None, "probabilities", "distances") and len(marks) > 2 and (marks == round(marks[0])).all():
        notes = (f"{marks[0]:g} is taken to mark pairs without a value",)
        values = np.maximum(values, 0)
    if kind is None:
        try:
            kind, reason = _infer(replace(pairs, values=values), usual)
        except InputError as doubt:
            raise source.error(f"cannot tell what its numbers are: {doubt}; {_ASK}") from None
        notes = (f"read as {kind}, since {reason}; --kind overrides", *notes)

    if kind == "distances":
        if (values < 0).any():
            raise source.error(f"{values.min():g} is not a distance; {_ASK}")
        distances = pairs.matrix(np.where(values > 0, values, np.nan), np.nan)
        np.fill_diagonal(distances, 0)
        return Map(source.id, "distances", distances=distances, notes=notes)
    if kind == "logits":
        kind, values = "probabilities", (1 + np.tanh(values / 2)) / 2
    elif kind == "probabilities" and len(values):
        # RaptorX has been seen to write 1.8.
        if values.min() < 0 or values.max() > 2:
            raise source.error(
                f"numbers from {values.min():g} to {values.max():g} are not probabilities; {_ASK}"
            )
        if values.max() > _ROUNDING:
            notes += (f"{np.sum(values > _ROUNDING)} probabilities above 1 were taken as 1",)
        values = np.minimum(values, 1)
    return Map(source.id, kind, scores=pairs.matrix(values, 0), notes=notes)  # type: ignore[arg-type]


class _Distribution:
    """Of the non-zero values off the diagonal. Quantiles are of the distant pairs, if there are enough."""

    def __init__(self, values: np.ndarray, separations: np.ndarray, length: int) -> None:
        self.values, self.length = values, length
        distant = values[separations >= LONG_RANGE]
        possible = (length - LONG_RANGE) * (length - LONG_RANGE + 1) / 2
        # With most pairs there, the bulk of the values is the background; else they are someone's selection.
        self.coverage = len(distant) / possible if len(distant) >= 30 else 0
        self.bulk = distant if self.coverage else values.copy()
        self.bulk.sort()
        self.low, self.median, self.high = map(self.quantile, (0.1, 0.5, 0.9))
        spread = self.high - self.low
        self.skew = (self.high + self.low - 2 * self.median) / spread if spread else 1
        adjacent = values[separations == 1]
        self.step = np.median(adjacent) if len(adjacent) > length / 2 else np.nan

    def quantile(self, share: float) -> float:
        return self.bulk[int(share * (len(self.bulk) - 1))]


def _infer(pairs: Pairs, usual: bool) -> tuple[str, str]:
    """A kind and the reason for it. Raises the reason to doubt."""
    separations = pairs.j - pairs.i
    listed = (separations > 0) & (pairs.values != 0)
    values = pairs.values[listed]
    if (values == 1).all():
        return "probabilities", "it has only 0 and 1"
    seen = _Distribution(values, separations[listed], pairs.length)
    if values.min() >= 0:
        return _past_one(seen, usual) if values.max() > _ROUNDING else _up_to_one(seen, usual)
    if values.max() < 0:
        raise InputError("none is positive")
    if seen.median < -1.5 and seen.quantile(0.8) < 0:
        return "logits", "most values are far below 0"
    return "couplings", "some values are negative"


def _past_one(seen: _Distribution, usual: bool) -> tuple[str, str]:
    values, median = seen.values, seen.median
    if 2 <= seen.step <= 8 and seen.step < median:
        return "distances", "the values grow with separation, in Å"
    if seen.step < 0.6 * median and seen.skew < 0.4:
        raise InputError("they grow with separation, but not as distances in Å do")
    if usual and np.mean(values > _ROUNDING) < 0.02 and values.max() < 2 and _crowd_at_one(values):
        return "probabilities", "the values crowd at 1, and few pass it"
    if np.mean(values < 2) > 0.02:
        return "couplings", "some values pass 1, and too many are small to be distances"
    if seen.step > median:
        return "couplings", "the values pass 1, and fall with separation"
    if len(values) > 3 and values[0] > values[-1] and (np.diff(values) <= 0).all():
        return "couplings", "the values pass 1, and the largest come first"
    # The best of a list of scores trail off upward; distances pile up under their cutoff.
    if 4 <= median <= 30 and values.max() - median < 1.5 * (median - values.min()):
        return "distances", "the values are those of residues in Å, thinning out toward the shortest"
    raise InputError("they could be distances, or the strongest couplings")


def _up_to_one(seen: _Distribution, usual: bool) -> tuple[str, str]:
    """Couplings are a bell of noise, which the best pairs pass only a few times over.

    Probabilities pile up at the bottom, with a long tail that reaches toward 1.
    """
    low, median = seen.low, seen.median
    is_bell = seen.coverage > 0.75 and seen.skew < 0.42 and low > 0.35 * median
    if is_bell and seen.bulk[-(seen.length // 4)] < 10 * median:
        return "couplings", f"the values form a bell around {median:.2g}"
    is_half_bell = 0.3 < seen.coverage < 0.7 and 0.2 < seen.skew < 0.6 and 0.1 * median < low < 0.35 * median
    # Probabilities that were thresholded or rounded stop short of 0.
    if is_half_bell and seen.bulk[0] < 0.2 * low and not usual:
        return "couplings", "the values form half a bell, as if the negative ones were cut off"
    best = np.sort(seen.values)[::-1]
    if best[0] >= 0.5 and low < 0.05 * best[0] and seen.coverage:
        return "probabilities", "most values are near 0 and none passes 1"
    if best[0] >= 0.5 and best[min(seen.length, len(best)) // 5] >= 0.75 * best[0]:
        return "probabilities", "the best values crowd together below 1"
    if usual:
        return "probabilities", "its layout is meant for them, though the values would fit couplings too"
    raise InputError("they could be weak probabilities, or couplings")


def _crowd_at_one(values: np.ndarray) -> bool:
    return bool(np.sum((values > 0.9) & (values <= _ROUNDING)) > 2 * np.sum((values > 0.6) & (values <= 0.7)))
