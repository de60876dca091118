"""What tells two relatives from two proteins that only look alike, or that only share a part."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ccframe import fitted
from ccframe.model import Columns, Map
from ccframe.plugin import Batch, Settings, Statistics

if TYPE_CHECKING:
    from ccframe.scorers.evidence import Query


class Kinship(Statistics):
    """How alike the aligned letters are, and how much of both maps the alignment spans."""

    name = "kinship"
    columns = ("sequence_z", "contact_cover")

    @property
    def version(self) -> str:  # type: ignore[override]
        return fitted.digest("substitutions")

    def prepare_query(self, query: Map, settings: Settings) -> Query:
        from ccframe.scorers.evidence import Query

        return Query.of(query, settings.letters)

    def per_pair(self, batch: Batch, scores: Columns, settings: Settings) -> Columns:
        from ccframe.scorers.evidence import wholeness
        from ccframe.scorers.letters import Pairings

        query = batch.prepared
        z = Pairings.of(query.codes, batch).z_scores(fitted.weights("substitutions")["matrix"])
        cover, evenness = wholeness(query, batch)
        return {"sequence_z": z, "contact_cover": cover, "evenness": evenness}  # the last is for clustering
