"""A search's side of the results index: finding stored answers, and storing each query whole."""

from __future__ import annotations

import json
import logging
import sqlite3
import time
from collections import deque
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any, NamedTuple

import numpy as np

from ccframe.model import Hits, Map
from ccframe.store import index_codec as codec
from ccframe.store.index import Index, insert
from ccframe.store.index_cache import QueryCache
from ccframe.store.index_checks import DamageError, is_intact, verified

_log = logging.getLogger("ccframe")


class Recorder:
    """Records one shard of a run, which appears in the index with its first query.

    `run` is the row of the table `runs`, with lists and mappings for its JSON.
    """

    def __init__(self, index: Index, run: Mapping[str, Any], shard: int, recompute: bool) -> None:
        self.index, self.shard, self.recompute = index, shard, recompute
        self._skipped = 0
        self._own_alignments: set[tuple[str, str]] = set()
        self._unwritten: deque[dict[str, Any]] = deque()  # rows of `skipped`
        self._run = {
            name: each if isinstance(each, str | int) else json.dumps(each) for name, each in run.items()
        }
        self._started = datetime.now(UTC).isoformat(timespec="microseconds")
        self._clock = time.perf_counter()

    def cache(self) -> QueryCache:
        return QueryCache(self.index, self.recompute, self._own_alignments)

    def skip(self, place: tuple[int, int], name: str, reason: str) -> None:
        """It is written with the next query, so that a search that only fails leaves no trace."""
        self._skipped += 1
        texts = {"name": codec.storable(name), "reason": codec.storable(reason)}
        self._unwritten.append({"file": place[0], "entry": place[1], "started": self._started, **texts})

    def stored(self, key: str, query: Map) -> Hits | None:
        if self.recompute or not self.index.exists():
            return None
        with self.index.reading() as connection:
            try:
                rows = list(verified(connection, "answers", "key = ?", key))
                return codec.read_hits(connection, query, rows[0]) if rows else None
            except DamageError:
                _log.warning(
                    "%s: its hits in %s are damaged, so it is searched again", query.id, self.index.path
                )
                return None

    def store(self, place: tuple[int, int], key: str, answer: Hits, cache: QueryCache | None) -> None:
        """One transaction, so that the index holds a query whole or not at all.

        `place` is the query's file and its entry in that. An answer that came from the index has no `cache`.
        """
        query = answer.query
        # Encoded before the lock is taken, since others may be waiting for it.
        encoded = _Encoded.of(answer, cache) if cache else None
        with self.index.writing() as connection:
            row = connection.execute("SELECT id FROM answers WHERE key = ?", (key,)).fetchone()
            answer_id = row and row["id"]
            if not row or encoded:
                answer_id = self._write(connection, answer_id, key, encoded or _Encoded.of(answer, cache))
            link = {"run": self._note_progress(connection), "file": place[0], "entry": place[1]}
            described = {"answer": answer_id, "started": self._started, **codec.query_row(query)}
            insert(connection, "queries", {**link, **described}, "REPLACE")

    def finish(self) -> None:
        with self.index.writing() as connection:
            drop_superseded(connection, self._note_progress(connection, finished=True), self.shard)

    def _note_progress(self, connection: sqlite3.Connection, finished: bool = False) -> int:
        run = run_id(connection, self._run)
        seconds = time.perf_counter() - self._clock
        shard = {"run": run, "shard": self.shard, "started": self._started}
        insert(
            connection,
            "shards",
            {**shard, "finished": finished, "seconds": seconds, "skipped": self._skipped},
            "REPLACE",
        )
        while self._unwritten:
            insert(connection, "skipped", {"run": run, **self._unwritten.popleft()}, "REPLACE")
        return run

    def _write(self, connection: sqlite3.Connection, old_id: int | None, key: str, encoded: _Encoded) -> int:
        content = encoded.map["hash"]
        held = connection.execute("SELECT * FROM maps WHERE hash = ?", (content,)).fetchone()
        if not (held and is_intact(held)):
            insert(connection, "maps", encoded.map, "REPLACE")
        if self.recompute:
            for row in encoded.alignments:
                connection.execute("DELETE FROM alignments WHERE key = ?", (row["key"],))
        for row in encoded.alignments:
            insert(connection, "alignments", {**row, "map": content}, "REPLACE")
        # Replacing a row deletes its hits, and keeping its id keeps the queries that share it.
        answer = insert(connection, "answers", {"id": old_id, "key": key, **encoded.answer}, "REPLACE")
        codec.write_contents(connection, answer, encoded.hits, encoded.scores)
        return answer


class _Encoded(NamedTuple):
    map: dict[str, Any]
    answer: dict[str, Any]
    hits: dict[str, list[Any]]
    scores: dict[int, np.ndarray]
    alignments: list[dict[str, Any]]

    @classmethod
    def of(cls, answer: Hits, cache: QueryCache | None) -> _Encoded:
        content = answer.query.content_hash()
        return cls(
            codec.map_row(answer.query, content),
            {"map": content, **codec.answer_row(answer)},
            codec.hit_values(answer),
            {part.number: part.scores for part in answer.parts},
            list(cache.new_rows()) if cache else [],
        )


def run_id(connection: sqlite3.Connection, run: Mapping[str, Any]) -> int:
    """The id of the run with this row's key, which is added if there is none."""
    row = connection.execute("SELECT id FROM runs WHERE key = ?", (run["key"],)).fetchone()
    return row["id"] if row else insert(connection, "runs", {**run, "id": None})


def drop_superseded(connection: sqlite3.Connection, run: int, shard: int) -> None:
    """Once a shard has been run again to its end, forget the queries that only its earlier attempts had."""
    for table in ("queries", "skipped"):
        connection.execute(
            f"""DELETE FROM {table} WHERE run = :run
                AND file % (SELECT shards FROM runs WHERE id = :run) = :shard - 1
                AND started < (SELECT started FROM shards WHERE run = :run AND shard = :shard AND finished)
            """,
            {"run": run, "shard": shard},
        )
