"""Tells what bare numbers are. Their range cannot: most coupling matrices lie within 0 and 1 too."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ccframe.model import InputError, Map
from ccframe.plugin import LoadOptions, Source

_ROUNDING = 1.005  # a sum of rounded probabilities can pass 1
_LONG_RANGE = 6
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
    if kind is None:
        try:
            kind, reason = _infer(pairs, usual)
        except InputError as doubt:
            raise source.error(f"cannot tell what its numbers are: {doubt}; {_ASK}") from None
        notes = (f"read as {kind}, since {reason}; --kind overrides",)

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


def _infer(pairs: Pairs, usual: bool) -> tuple[str, str]:
    separations = pairs.j - pairs.i
    listed = (separations > 0) & (pairs.values != 0)
    values, separations = pairs.values[listed], separations[listed]
    if (values == 1).all():
        return "probabilities", "it has only 0 and 1"
    distant = values[separations >= _LONG_RANGE]
    possible = max(pairs.length - _LONG_RANGE, 0) * (pairs.length - _LONG_RANGE + 1) / 2
    # With most pairs there, the bulk of the values is the background; else they are someone's selection.
    coverage = len(distant) / possible if len(distant) >= 30 else 0
    bulk = np.sort(distant if coverage else values)
    low, median, high = (bulk[int(share * (len(bulk) - 1))] for share in (0.1, 0.5, 0.9))
    skew = (high + low - 2 * median) / (high - low) if high > low else 1

    if values.min() < 0:
        if values.max() <= 0:
            raise InputError("none is positive")
        if median < -1.5 and bulk[int(0.8 * len(bulk))] < 0:
            return "logits", "most values are far below 0"
        return "couplings", "some values are negative"

    if values.max() > _ROUNDING:
        adjacent = values[separations == 1]
        step = np.median(adjacent) if len(adjacent) > pairs.length / 2 else np.nan
        if 2 <= step <= 8 and step < median:
            return "distances", "the values grow with separation, in Å"
        if step < 0.6 * median and skew < 0.4:
            raise InputError("they grow with separation, but not as distances in Å do")
        if np.mean(values < 2) > 0.02:
            if usual and np.mean(values > _ROUNDING) < 0.02 and values.max() < 2 and _crowd_at_one(values):
                return "probabilities", "the values crowd at 1, and few pass it"
            return "couplings", "some values pass 1, and too many are small to be distances"
        if step > median:
            return "couplings", "some values pass 1, and they fall with separation"
        # The best of a list of scores trail off upward; distances pile up under their cutoff.
        if 4 <= median <= 30 and values.max() - median < 1.5 * (median - values.min()):
            return "distances", "the values are those of residues in Å, thinning out toward the shortest"
        raise InputError("they could be distances, or the strongest couplings")

    best = np.sort(values)[::-1]
    if coverage > 0.75:
        # Couplings are a bell of noise around some level, which the best pairs pass only a few times over.
        if skew < 0.42 and low > 0.35 * median and bulk[-max(pairs.length // 4, 1)] < 10 * median:
            return "couplings", f"the values form a bell around {median:.2g}"
    elif (
        not usual
        and 0.3 < coverage < 0.7
        and 0.2 < skew < 0.6
        and 0.1 * median < low < 0.35 * median
        and bulk[0] < 0.2 * low
    ):
        return "couplings", "the values form half a bell, as if the negative ones were cut off"
    if best[0] >= 0.5 and low < 0.05 * best[0] and coverage:
        return "probabilities", "most values are near 0 and none passes 1"
    if best[0] >= 0.5 and best[min(pairs.length, len(best)) // 5] >= 0.75 * best[0]:
        return "probabilities", "the best values crowd together below 1"
    if usual:
        return (
            "probabilities",
            "the layout is meant for them and none passes 1, though couplings would fit too",
        )
    raise InputError("they could be weak probabilities, or couplings")


def _crowd_at_one(values: np.ndarray) -> bool:
    return bool(np.sum((values > 0.9) & (values <= _ROUNDING)) > 2 * np.sum((values > 0.6) & (values <= 0.7)))
