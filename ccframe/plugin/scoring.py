"""The protocols of scorers and statistics backends."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol

import numpy as np

from ccframe.model import Alignment, Alignments, Columns, Contacts, Map
from ccframe.plugin.settings import Option, Settings
from ccframe.plugin.templates import Templates


@dataclass(frozen=True, eq=False)
class Batch:
    """One query, aligned to some templates: `alignments[t]` is to `templates[indices[t]]`."""

    query: Map
    weights: np.ndarray  # the query's, under the search's representation
    templates: Templates
    indices: np.ndarray
    alignments: Alignments
    prepared: Any = None  # what the receiving plugin's `prepare_query` returned

    def __len__(self) -> int:
        return len(self.indices)

    def __iter__(self) -> Iterator[tuple[np.ndarray, Alignment]]:
        """Each template's weights, with its alignment. Simple, but slower than `contacts`."""
        return zip(map(self.templates.dense, self.indices), self.alignments, strict=True)

    @cached_property
    def contacts(self) -> Contacts:
        return self.templates.contacts(self.indices)


class Scorer(Protocol):
    """Ranks alignments, whichever aligner made them. Its name is also its column."""

    name: str
    version: str = "1"
    higher_is_better: bool = True
    transitive: bool = False  # its scores are log odds that compare across queries, so hits may be reordered
    columns: Sequence[str] = ()  # further ones, which `scores` fills
    options: Sequence[Option] = ()

    def objection(self, query: Map, templates: Templates, settings: Settings) -> str | None:
        """Why it cannot score this search, or None if it can."""
        return None

    def prepare_templates(self, templates: Templates, settings: Settings) -> None:
        """Ask `templates.derived` for whatever a library could store ahead of a search."""
        return None

    def prepare_query(self, query: Map, settings: Settings) -> Any:
        """Whatever it needs of a query only once. It comes back as `batch.prepared`."""
        return None

    @abstractmethod
    def score(self, batch: Batch, settings: Settings) -> np.ndarray:
        """One number for each alignment. It may not depend on the rest of the batch."""

    def scores(self, batch: Batch, settings: Settings) -> Columns:
        """Its own column and the further ones."""
        return {self.name: self.score(batch, settings)}


class Statistics(Protocol):
    """Adds columns that say how far to trust the scores.

    Those that declare the column `evalue` run unasked: for each query, the first that has no objection.
    """

    name: str
    version: str = "1"
    columns: Sequence[str]
    options: Sequence[Option] = ()
    reported_only: bool = False  # too slow for all that was aligned: run it on the reported hits alone

    def objection(self, query: Map, templates: Templates, settings: Settings) -> str | None:
        """Why it does not hold for this search, or None if it does. Its columns then stay empty."""
        return None

    def prepare_query(self, query: Map, settings: Settings) -> Any:
        """Whatever it needs of a query only once. It comes back as `batch.prepared`."""
        return None

    def per_pair(self, batch: Batch, scores: Columns, settings: Settings) -> Columns:
        """Columns for some templates. `scores` holds `rc`, `aligner_score` and the scorer's column."""
        return {}

    def per_query(self, scores: Columns, library_size: int, settings: Settings) -> Columns:
        """Columns for all of a query's templates, once batches and libraries are merged.

        `scores` holds what `per_pair` returned too. Of that, only the names in `columns` are reported.
        """
        return {}
