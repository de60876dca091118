"""All against all, for clustering."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from ccframe.analysis.tmscores import tmscores_by_longer
from ccframe.inputs import LoadOptions
from ccframe.inputs.queries import Queries, stop
from ccframe.model import InputError, MapSet, OptionError
from ccframe.model.map import check_contacts
from ccframe.plugin import default_registry
from ccframe.search import search_many


@dataclass(frozen=True, eq=False)
class Matrix:
    """The scores of every two maps: the better of the two directions, so that they are symmetric."""

    ids: list[str]
    rc: np.ndarray
    scores: np.ndarray  # r_c, or the TM-scores or scorer that was asked for; negated if lower is better

    @property
    def distances(self) -> np.ndarray:
        """How far each score is below the highest, so 1 - r_c. Square, with a zero diagonal."""
        return (self.scores.max() - self.scores) * (1 - np.eye(len(self.ids)))

    def condensed(self) -> np.ndarray:
        """The distances as `scipy.cluster.hierarchy.linkage` takes them."""
        return self.distances[np.triu_indices(len(self.ids), 1)]


def all_against_all(maps: Any, *, tmscore: bool = False, **options: Any) -> Matrix:
    """Compare each of some maps with every other.

    `maps` is a Library, or what `search_many` takes as queries; `options` are that function's.
    With `tmscore`, the scores are TM-scores by the length of the longer structure.
    """
    if tmscore and options.get("scorer"):
        raise OptionError("the matrix holds TM-scores or a scorer's scores, not both")
    if options.get("protocol"):
        raise OptionError("the matrix holds every pair, so it takes no protocol")
    loading = (options.pop("load_options", None) or LoadOptions()).for_mode(options.get("mode", "default"))
    queries = Queries(
        maps, loading, options.get("registry") or default_registry(), threads=options.get("threads")
    )
    # A map that was skipped would stand in the matrix as unlike all others.
    proteins = [query.selected() for query in queries.usable(stop)]
    if len(proteins) < 2:
        raise InputError("all against all needs at least two maps")
    places: dict[str, int] = {}
    representation = options.get("representation")
    for place, protein in enumerate(proteins):
        check_contacts(protein, protein.to_dense(representation), representation)
        if tmscore and protein.ca is None:
            raise InputError(f"a TM-score needs coordinates, but {protein.id} holds {protein.kind}")
        if places.setdefault(protein.id, place) != place:
            first = proteins[places[protein.id]]
            raise InputError(f"two maps have the id {protein.id}: {first.source} and {protein.source}")
    rc, scores = np.zeros((len(proteins),) * 2), np.full((len(proteins),) * 2, -np.inf)
    options |= {"exhaustive": True, "top": None, "split": False, "circular": False, "on_error": stop}
    scorer = options["scorer"] = options.get("scorer") or "rc"
    for hits in search_many(proteins, MapSet.of(proteins), **options):
        # A long template may be hit more than once.
        cells = places[hits.query.id], [places[name] for name in hits.values("template")]
        np.fmax.at(rc, cells, hits.columns["rc"])
        found = tmscores_by_longer(hits) if tmscore else np.array(hits.values("bits"), float)
        np.fmax.at(scores, cells, found)
    rc, scores = np.minimum(np.maximum(rc, rc.T), 1), np.maximum(scores, scores.T)
    np.fill_diagonal(rc, 1)
    if tmscore:
        np.fill_diagonal(scores, 1)
        return Matrix(list(places), rc, scores.clip(0, 1))
    if scorer != "rc" and len(unscored := np.argwhere(~np.isfinite(scores))):
        raise InputError(f"{scorer} has no value for {' and '.join(proteins[i].id for i in unscored[0])}")
    return Matrix(list(places), rc, rc if scorer == "rc" else scores)
