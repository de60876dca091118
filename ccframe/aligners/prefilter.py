"""The default prefilter: an index of vectors, then sums over all alignments of blocks, then of residues."""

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
    from ccframe.aligners.striped import Profile

SCANS = {1: BLOCKS, 2: RESIDUES}  # by stage
# The templates that each stage leaves. For very few, a scan by residues does not repay its time.
SHORTLISTS = {"fast": (550, 130), "default": (2000, 700, 600), "sensitive": (5000, 1600, 1000)}

_CROWDED = 100_000  # templates: past this the index keeps a fixed share, or it would lose remote relatives


class Query(NamedTuple):
    profiles: list[Profile]  # by level
    windows: np.ndarray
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
        from ccframe.aligners.striped import Profile

        described = descriptors.of_query(query, settings.letters)
        profiles = [Profile.of(described.residues, described.substitutions), Profile.of(described.blocks)]
        return Query(
            profiles,
            described.windows,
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

        return nearest(query.windows, templates, count, excluded)

    def screen(
        self, query: Query, templates: Templates, indices: np.ndarray, stage: int, settings: Settings
    ) -> np.ndarray:
        level = SCANS[stage]
        return fitted.judge(f"scan_of_{LEVELS[level]}", scan_evidence(query, templates, indices, level))[0]

    def vectors(self, templates: Templates, indices: np.ndarray, settings: Settings) -> np.ndarray:
        wholes, _, rows = descriptors.stored(templates).locate("windows", indices)
        return rows[wholes] / UNIT


def scan_evidence(
    query: Query, templates: Templates, indices: np.ndarray, level: int
) -> dict[str, np.ndarray | float]:
    """The sum over all alignments under the seed alone, and what it must be corrected for."""
    from ccframe.aligners.scan import log_sums

    profile, described = query.profiles[level], descriptors.stored(templates).locate(LEVELS[level], indices)
    sums, m, n = log_sums(profile, described, GAPS[level]), len(profile.columns), described.lengths
    return {
        "sum": np.arcsinh(sums / 5),
        "sum_by_length": sums / np.sqrt(m * np.minimum(m, n)),
        "query_length": np.log(m),
        "template_length": np.log(n),
        "mismatch": abs(np.log(m / n)),
        "query_has_points": query.has_points,
        "query_has_letters": query.has_letters,
        "template_has_points": templates.maps.are_structures[indices],
    }
