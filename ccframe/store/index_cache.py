"""A slow aligner's alignments in a results index, which later searches reuse."""

from __future__ import annotations

import hashlib
import json
import sqlite3
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from ccframe.model import Alignments
from ccframe.scheduling import Cost
from ccframe.store.index import FORMAT_VERSION, Index
from ccframe.store.index_checks import is_intact
from ccframe.store.index_codec import from_blocks, to_blocks


class Aligned(NamedTuple):
    templates: np.ndarray
    alignments: Alignments
    cost: Cost
    is_earlier: bool = False  # another run stored it


class QueryCache:
    """Reads what is stored, and holds one query's new work until its answer is stored with it.

    `own` has the key and digest of each row of alignments that this run has stored.
    """

    def __init__(self, index: Index, recompute: bool, own: set[tuple[str, str]]) -> None:
        self.new_alignments: dict[str, list[Aligned]] = {}
        self._index, self._recompute, self._own = index, recompute, own
        self._read: dict[str, list[Aligned]] = {}

    def alignments(self, key: str) -> list[Aligned]:
        if key not in self._read:  # a search asks again for each wave
            self._read[key] = [
                _aligned(row, (key, row["digest"]) not in self._own) for row in self._rows(key)
            ]
        return self._read[key]

    def new_rows(self) -> Iterator[dict[str, Any]]:
        """For the table `alignments`."""
        for key, batches in self.new_alignments.items():
            for numbers, alignments, cost, _ in batches:
                templates, (counts, blocks) = numbers.astype("<i4").tobytes(), to_blocks(alignments)
                self._own.add((key, digest := hashlib.sha256(templates).hexdigest()[:16]))
                yield {
                    "key": key,
                    "digest": digest,
                    **cost._asdict(),
                    "templates": templates,
                    "columns": json.dumps(list(alignments.columns)),
                    "scores": np.array([alignments.scores, *alignments.columns.values()], "<f8").tobytes(),
                    "block_counts": counts.astype("<u2").tobytes(),
                    "blocks": blocks,
                }

    def _rows(self, key: str) -> list[sqlite3.Row]:
        if self._recompute or not self._index.exists() or self._index.version != FORMAT_VERSION:
            return []
        with self._index.reading() as connection:
            rows = connection.execute("SELECT * FROM alignments WHERE key = ? ORDER BY rowid", (key,))
            return list(filter(is_intact, rows))  # damaged work is done again


def _aligned(row: sqlite3.Row, is_earlier: bool) -> Aligned:
    counts, names = np.frombuffer(row["block_counts"], "<u2"), json.loads(row["columns"])
    scores, *columns = np.frombuffer(row["scores"], "<f8").reshape(1 + len(names), -1)
    alignments = from_blocks(counts, row["blocks"], scores, dict(zip(names, columns, strict=True)))
    templates = np.frombuffer(row["templates"], "<i4").astype(np.int64)
    return Aligned(templates, alignments, Cost(row["seconds"], row["cpu_seconds"]), is_earlier)
