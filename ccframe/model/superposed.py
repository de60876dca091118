"""The superpositions of a list of hits, which are computed for many rows at once."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary

import numpy as np

from ccframe.model.alignment import offsets_of
from ccframe.model.assembly import Assembly
from ccframe.model.map import Map
from ccframe.model.superposition import Superpositions, trace

if TYPE_CHECKING:
    from ccframe.model.hit import Hit, Hits

_ROWS = 64  # at a time: a whole column pays little for Python, and a single value little for its neighbours
_computed: WeakKeyDictionary[Hits, dict[int, tuple[Superpositions, int]]] = WeakKeyDictionary()


@dataclass(frozen=True)
class TemplateFinder:
    """A `find_template` that knows the libraries, so that many templates' atoms can be read at once."""

    library_of: Callable[[Hit], Any]

    def __call__(self, hit: Hit) -> Map:
        library = self.library_of(hit)
        if not isinstance(hit.query_map, Assembly):
            return library[hit.template]
        index = library.index(f"{hit.template}_{hit.template_chains.partition(',')[0]}")
        return library.maps.assembly(index, library.entry_offsets).led_by(hit.template_chains)


def superposed(hits: Hits, row: int) -> tuple[Superpositions, int]:
    """The batch that holds this row, and its place there. The query must have coordinates."""
    done, row = _computed.setdefault(hits, {}), row % len(hits)
    if row not in done:
        block = hits[(start := row - row % _ROWS) : start + _ROWS]
        groups = defaultdict(list)
        for place, key in enumerate(zip(block.values("domain"), block.values("library"), strict=True)):
            groups[key].append(place)
        for places in groups.values():
            batch = _batch(block.take(np.array(places)))
            done.update({start + place: (batch, number) for number, place in enumerate(places)})
    return done[row]


def searched_atoms(hit: Hit) -> np.ndarray:
    """The query's CA atoms, with NaN outside the part searched: a domain's perfect match scores 1."""
    searched = np.full((len(hit.query_map), 3), np.nan)
    searched[hit.positions] = trace(hit.query_map)[hit.positions]
    return searched


def _batch(hits: Hits) -> Superpositions:
    """Of one domain and one library."""
    if isinstance(hits.find_template, TemplateFinder) and not isinstance(hits.query, Assembly):
        library = hits.find_template.library_of(hits[0])
        starts, atoms, _ = library.maps.coordinates(
            np.array(list(map(library.index, hits.values("template"))))
        )
    else:
        maps = [hit.template_map for hit in hits]
        starts = offsets_of(list(map(len, maps)))
        atoms = np.concatenate(
            [np.full((len(each), 3), np.nan) if each.ca is None else each.ca for each in maps]
        )
    return Superpositions(searched_atoms(hits[0]), atoms, starts, hits.alignments)
