"""What tells two relatives from two proteins that only look alike, or that only share a part."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ccframe import fitted
from ccframe.model import Columns, Map
from ccframe.model.pairwise import letters
from ccframe.plugin import Batch, Settings, Statistics
from ccframe.plugin.homology import without_repeats
from ccframe.scorers.letters import pairings, z_scores

if TYPE_CHECKING:
    from ccframe.scorers.evidence import Query


class Kinship(Statistics):
    """How alike the aligned letters are, and how much of both maps the alignment spans."""

    name = "kinship"
    columns = ("sequence_z", "contact_cover")

    @property
    def version(self) -> str:  # type: ignore[override]
        return fitted.digest("substitutions")

    def prepare_query(self, query: Map, settings: Settings) -> tuple[str, Query]:
        from ccframe.scorers.evidence import Query

        return without_repeats(letters(query)), Query.of(query)

    def per_pair(self, batch: Batch, scores: Columns, settings: Settings) -> Columns:
        from ccframe.scorers.evidence import contact_cover

        sequence, query = batch.prepared
        z = z_scores(pairings(sequence, batch), fitted.weights("substitutions")["matrix"])
        return {"sequence_z": z, "contact_cover": contact_cover(query, batch)}
