"""All against all, for clustering."""

from __future__ import annotations

import os
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from ccframe.inputs import LoadOptions, iter_sources, load, load_source
from ccframe.model import InputError, Map, MapSet, OptionError
from ccframe.search import search_many


@dataclass(frozen=True, eq=False)
class Matrix:
    """The r_c of every two maps: the higher of the two directions, so that it is symmetric."""

    ids: list[str]
    rc: np.ndarray

    @property
    def distances(self) -> np.ndarray:
        """1 - r_c, square, with a zero diagonal."""
        return 1 - self.rc

    def condensed(self) -> np.ndarray:
        """The distances as `scipy.cluster.hierarchy.linkage` takes them."""
        return self.distances[np.triu_indices(len(self.ids), 1)]


def all_against_all(maps: Any, **options: Any) -> Matrix:
    """Compare each of some maps with every other.

    `maps` is a Library, or what `search_many` takes as queries; `options` are that function's.
    """
    if options.get("scorer") not in (None, "rc") or options.get("protocol"):
        raise OptionError("the matrix holds every pair's rc, so it takes no other scorer and no protocol")
    proteins = list(_each_map(maps, options.pop("load_options", LoadOptions())))
    if len(proteins) < 2:
        raise InputError("all against all needs at least two maps")
    places: dict[str, int] = {}
    for place, protein in enumerate(proteins):
        if places.setdefault(protein.id, place) != place:
            first = proteins[places[protein.id]]
            raise InputError(f"two maps have the id {protein.id}: {first.source} and {protein.source}")
    rc = np.zeros((len(proteins), len(proteins)))
    whole: dict[str, Any] = {
        "exhaustive": True,
        "top": None,
        "split": False,
        "scorer": "rc",
        "on_error": _stop,
    }
    for hits in search_many(proteins, MapSet.of(proteins), **options | whole):
        rc[places[hits.query.id], [places[name] for name in hits.values("template")]] = hits.columns["rc"]
    rc = np.minimum(np.maximum(rc, rc.T), 1)
    np.fill_diagonal(rc, 1)
    return Matrix(list(places), rc)


def _each_map(maps: Any, options: LoadOptions) -> Iterator[Map]:
    for item in [maps] if isinstance(maps, str | os.PathLike) else maps:
        if isinstance(item, str | os.PathLike):
            for source in iter_sources([item]):
                yield from load_source(source, options)
        else:
            yield load(item)


def _stop(error: Exception) -> None:
    """A map that was skipped would stand in the matrix as unlike all others."""
    raise error
