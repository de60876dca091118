"""The default aligner, which maximises tr(X Y^α) by annealing, and its prefilter."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from ccframe.aligners import schedule
from ccframe.model import Alignments, Contacts, Map
from ccframe.plugin import Aligner, Settings, Templates


def _describe(w: np.ndarray) -> np.ndarray:
    out = np.zeros((len(w), 16), np.float32)
    w = np.abs(w)
    out[:, 0], out[:, 1] = np.sqrt(np.triu(w).sum(1)), np.sqrt(np.tril(w).sum(1))
    return out - out.mean(0)


def _blocks(w: np.ndarray) -> np.ndarray:
    edges = np.arange(0, len(w), 4)
    b = np.add.reduceat(np.add.reduceat(w, edges, 0), edges, 1) / 4
    np.fill_diagonal(b, 0)
    b[b < 0.03] = 0
    return b


class Annealed(Aligner):
    name = "annealed"
    batch_size = 128

    def prepare_templates(self, templates: Templates, settings: Settings) -> None:
        templates.contacts(np.arange(0))
        self._derived(templates)

    def _derived(self, templates: Templates) -> Any:
        def compute() -> Any:
            fine, coarse = [], []
            for index in range(len(templates)):
                w = templates.dense(index)
                fine.append(_describe(w))
                coarse.append(_blocks(w))
            return {
                "fine": np.concatenate(fine),
                "coarse": np.concatenate([_describe(b) for b in coarse]),
                **Contacts.of(coarse)._asdict(),
            }

        return templates.derived(self.name, 0, compute)

    def prepare_query(self, query: Map, settings: Settings) -> Any:
        from ccframe.aligners.striped import StripedQuery

        w = query.to_dense(settings.representation)
        return StripedQuery.of(w, _describe(w)), StripedQuery.of(_blocks(w), _describe(_blocks(w)))

    def stages(self, library_size: int, settings: Settings) -> Sequence[int]:
        return [500]

    def screen(
        self, query: Any, templates: Templates, indices: np.ndarray, stage: int, settings: Settings
    ) -> np.ndarray:
        from ccframe.aligners.level import Level

        arrays = self._derived(templates)
        contacts = Contacts(*(arrays[name] for name in Contacts._fields)).take(indices)
        level = Level(contacts, np.ones(len(indices)), arrays["coarse"])
        return level.screen(query[1], schedule.COARSE) / (contacts.norms + 1)

    def align(self, query: Any, templates: Templates, indices: np.ndarray, settings: Settings) -> Alignments:
        from ccframe.aligners.level import Level

        descriptors = self._derived(templates)["fine"]
        if templates.representation == "distance":
            offsets = templates.maps.offsets
            descriptors = np.concatenate([descriptors[offsets[t] : offsets[t + 1]] for t in indices])
        return Level(templates.contacts(indices), np.ones(len(indices)), descriptors).align(
            query[0], schedule.FULL
        )
