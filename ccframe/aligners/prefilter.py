"""The default prefilter: an index of vectors, then quick alignments of blocks, then of residues."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ccframe import fitted
from ccframe.aligners import descriptors
from ccframe.aligners.descriptors import BLOCKS, GAPS, LEVELS, RESIDUES
from ccframe.aligners.windows import UNIT
from ccframe.model import Map
from ccframe.model.contents import Contents
from ccframe.plugin import Candidates, Prefilter, Settings, Templates

if TYPE_CHECKING:
    from ccframe.aligners.scan import Scanned
    from ccframe.aligners.superfamilies import Placed

SCANS = {1: BLOCKS, 2: RESIDUES}  # by stage
# The templates that each stage leaves. For very few, a scan by residues does not repay its time.
SHORTLISTS = {"fast": (400, 70), "default": (2000, 450, 400), "sensitive": (5000, 1600, 1000)}

_CROWDED = 100_000  # templates: past this the index keeps a fixed share, or it would lose remote relatives


class Query(NamedTuple):
    profiles: list[Scanned]  # by level
    place: Placed
    has_points: bool
    has_letters: bool


class Descriptors(Prefilter):
    """Looks up the templates' vectors, then scans the descriptors of their blocks and of their residues."""

    name = "descriptors"

    def prepare_templates(self, templates: Templates, settings: Settings) -> None:
        from ccframe.aligners.lists import lists_of

        descriptors.stored(templates)
        lists_of(templates)

    def prepare_query(self, query: Map, settings: Settings) -> Query:
        from ccframe.aligners.scan import Scanned
        from ccframe.aligners.superfamilies import Placed

        described = descriptors.of_query(query, settings.letters)
        profiles = [Scanned.of(described.residues, described.substitutions), Scanned.of(described.blocks)]
        return Query(
            profiles,
            Placed.of(described.windows),
            Contents.of(query).points is not None,
            bool(described.substitutions.any()),
        )

    def stages(self, library_size: int, settings: Settings) -> Sequence[int]:
        first, *later = SHORTLISTS[settings.mode]
        return first * max(library_size, _CROWDED) // _CROWDED, *later

    def candidates(
        self, query: Query, templates: Templates, count: int, excluded: np.ndarray, settings: Settings
    ) -> Candidates:
        from ccframe.aligners.lists import nearest

        return nearest(query.place.windows, templates, count, excluded)

    def screen(
        self, query: Query, templates: Templates, indices: np.ndarray, stage: int, settings: Settings
    ) -> np.ndarray:
        found = scan_evidence(query, templates, indices, level := SCANS[stage])
        return fitted.judge(f"scan_of_{LEVELS[level]}", found | {"query_was_fitted": 0.0})[0]

    def vectors(self, templates: Templates, indices: np.ndarray, settings: Settings) -> np.ndarray:
        wholes, _, rows = descriptors.stored(templates).locate("windows", indices)
        return rows[wholes] / UNIT


def scan_evidence(
    query: Query, templates: Templates, indices: np.ndarray, level: int
) -> dict[str, np.ndarray | float]:
    """The best alignment's score under the seed alone, what it must be corrected for, and the index's say."""
    from ccframe.aligners.index import similarities
    from ccframe.aligners.scan import best_scores

    profile, stored = query.profiles[level], descriptors.stored(templates)
    described, windows = (stored.locate(name, indices) for name in (LEVELS[level], "windows"))
    scores, m, n = best_scores(profile, described, GAPS[level]), len(profile.offsets), described.lengths
    by_index = (
        query.place.columns(windows)
        if level == RESIDUES
        else {"likeness": similarities(query.place.windows, windows)}
    )
    return {
        **by_index,
        "score": np.arcsinh(scores / 5),
        "score_by_length": scores / np.sqrt(m * np.minimum(m, n)),
        "query_length": np.log(m),
        "template_length": np.log(n),
        "mismatch": abs(np.log(m / n)),
        "query_has_points": query.has_points,
        "query_has_letters": query.has_letters,
        "template_has_points": templates.maps.are_structures[indices],
    }
