"""The protocol of prefilters, which choose the templates that are worth aligning."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol, runtime_checkable

import numpy as np

from ccframe.model import Map
from ccframe.plugin.settings import Option, Settings
from ccframe.plugin.templates import Templates


class Candidates(NamedTuple):
    """Templates of one library, in any order. Higher scores are better, and compare across libraries."""

    indices: np.ndarray
    scores: np.ndarray


class Prefilter(Protocol):
    """Stages that each keep the best of what the last one left. The last scores order the shortlist."""

    name: str
    version: str = "1"
    holds_gil: bool = False  # if so, the search runs it in processes
    options: Sequence[Option] = ()

    def prepare_templates(self, templates: Templates, settings: Settings) -> None:
        """Ask `templates.derived` for whatever a library could store ahead of a search."""
        return None

    def prepare_query(self, query: Map, settings: Settings) -> Any:
        """Whatever `candidates` and `screen` want as their query."""
        return query

    @abstractmethod
    def stages(self, library_size: int, settings: Settings) -> Sequence[int]:
        """How many templates each stage keeps. The search may ask for more, or for fewer."""

    def candidates(
        self, query: Any, templates: Templates, count: int, excluded: np.ndarray, settings: Settings
    ) -> Candidates | None:
        """Stage 0 as an index: the `count` best with all that tie, but none of the sorted `excluded`.

        A score may not depend on the rest of the library. None has every template screened instead.
        """
        return None

    def screen(
        self, query: Any, templates: Templates, indices: np.ndarray, stage: int, settings: Settings
    ) -> np.ndarray:
        """A score for each index, higher is better. It may not depend on the rest of the batch."""
        raise NotImplementedError(f"it has no `screen` for stage {stage}")

    def vectors(self, templates: Templates, indices: np.ndarray, settings: Settings) -> np.ndarray | None:
        """A unit vector for each index. Doubtful hits then rise by their cosine with a query's good ones."""
        return None

    def fingerprint(self, settings: Settings) -> str:
        """Whatever decides results besides the plugin's source."""
        return ""


@runtime_checkable
class Shortlist(Protocol):
    """An aligner that has these two methods of `Prefilter` is its own prefilter."""

    def stages(self, library_size: int, settings: Settings) -> Sequence[int]: ...

    def screen(
        self, query: Any, templates: Templates, indices: np.ndarray, stage: int, settings: Settings
    ) -> np.ndarray: ...


def candidates_of(
    prefilter: Any, query: Any, templates: Templates, count: int, excluded: np.ndarray, settings: Settings
) -> Candidates | None:
    """What its index gives, checked. An aligner that is its own prefilter may have none."""
    look_up = getattr(prefilter, "candidates", None)
    if look_up is None or (found := look_up(query, templates, count, excluded, settings)) is None:
        return None
    indices, scores = np.asarray(found[0]).astype(np.int64, casting="same_kind"), np.asarray(found[1], float)
    if indices.ndim != 1 or indices.shape != scores.shape:
        raise ValueError("its candidates need one score for each index")
    ordered = np.sort(indices)
    if len(indices) and (ordered[0] < 0 or ordered[-1] >= len(templates) or not np.diff(ordered).all()):
        raise ValueError("its candidates are not distinct indices of the library")
    if len(excluded) and np.isin(indices, excluded).any():
        raise ValueError("it returned an excluded template")
    return Candidates(indices, scores)
