"""The protocol of aligners, and a base for those that take one pair at a time."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any, Literal, Protocol

import numpy as np

from ccframe.model import Alignment, Alignments, Map, PluginError
from ccframe.plugin.settings import Option, Settings
from ccframe.plugin.templates import Templates


class Aligner(Protocol):
    """Aligns one query to a batch. Subclass it for the defaults. One object serves all threads."""

    name: str
    version: str = "1"
    needs: Literal["map", "coordinates"] = "map"
    holds_gil: bool = False  # if so, the search runs it in processes
    is_quick: bool = False  # if so, the results index keeps no alignments for later searches
    options: Sequence[Option] = ()
    default_scorer: str = "rc"
    batch_size: int = 8  # templates a call; Ctrl-C waits for a call, so it should last well under a second

    def prepare_templates(self, templates: Templates, settings: Settings) -> None:
        """Ask `templates.derived` for whatever a library could store ahead of a search."""
        return None

    def prepare_query(self, query: Map, settings: Settings) -> Any:
        """Whatever `align` wants as its query."""
        return query

    @abstractmethod
    def align(self, query: Any, templates: Templates, indices: np.ndarray, settings: Settings) -> Alignments:
        """One alignment for each index, in order. It may not depend on the rest of the batch."""

    def fingerprint(self, settings: Settings) -> str:
        """Whatever decides results besides the plugin's source, such as an external program's hash."""
        return ""


class PairAligner(Aligner):
    """The easy way to write an aligner: define `align_pair`, and `prepare` if it helps."""

    def prepare(self, protein: Map, settings: Settings) -> Any:
        """Whatever `align_pair` wants for either protein."""
        return protein

    @abstractmethod
    def align_pair(self, query: Any, template: Any, settings: Settings) -> Alignment: ...

    def prepare_query(self, query: Map, settings: Settings) -> Any:
        return self.prepare(query, settings)

    def prepare_template(self, templates: Templates, index: int, settings: Settings) -> Any:
        return self.prepare(templates[index], settings)

    def align(self, query: Any, templates: Templates, indices: np.ndarray, settings: Settings) -> Alignments:
        alignments = []
        for index in indices:
            try:
                alignment = self.align_pair(
                    query, self.prepare_template(templates, index, settings), settings
                )
            except Exception as error:
                template = templates.maps.ids[index]
                raise PluginError(f"aligner {self.name} failed on template {template}: {error}") from error
            alignments.append(alignment)
        return Alignments.of(alignments)
