"""Copying one results index into another."""

from __future__ import annotations

import sqlite3

from ccframe.store import index_codec as codec
from ccframe.store.index import FORMAT_VERSION, Index, insert
from ccframe.store.index_checks import DamageError, verified
from ccframe.store.index_recorder import drop_superseded, run_id


def merge(source: Index, target: Index) -> None:
    """One transaction: the target gets all of the source or nothing. What it has already is left."""
    with source.reading() as old:  # by itself, or the target would be blamed
        if old.execute("PRAGMA integrity_check(1)").fetchone()[0] != "ok":
            raise DamageError("its tables are broken")
    with source.reading() as old, target.writing() as new:
        for table in ("maps", "alignments") if source.version == FORMAT_VERSION else ("maps",):
            for row in verified(old, table):
                insert(new, table, dict(row), "IGNORE")
        answers = {row["id"]: _copy_answer(old, new, row) for row in verified(old, "answers")}
        runs = {row["id"]: run_id(new, dict(row)) for row in verified(old, "runs", "1 ORDER BY id")}
        for row in verified(old, "queries"):
            query = {**row, "run": runs[row["run"]], "answer": answers[row["answer"]]}
            _keep_later(new, "queries", query, "run = :run AND file = :file AND entry = :entry")
        for row in verified(old, "skipped") if source.version > 1 else ():
            skipped = {**row, "run": runs[row["run"]]}
            _keep_later(new, "skipped", skipped, "run = :run AND file = :file AND entry = :entry")
        for row in verified(old, "shards"):
            _keep_later(new, "shards", {**row, "run": runs[row["run"]]}, "run = :run AND shard = :shard")
            drop_superseded(new, runs[row["run"]], row["shard"])


def _copy_answer(old: sqlite3.Connection, new: sqlite3.Connection, answer: sqlite3.Row) -> int:
    if present := new.execute("SELECT id FROM answers WHERE key = ?", (answer["key"],)).fetchone():
        return present["id"]
    copy = insert(new, "answers", {**answer, "id": None})
    codec.write_contents(new, copy, *codec.read_contents(old, answer))
    return copy


def _keep_later(new: sqlite3.Connection, table: str, row: dict[str, object], same: str) -> None:
    """Of two attempts at one shard, the later one counts."""
    if not new.execute(f"SELECT 1 FROM {table} WHERE {same} AND started > :started", row).fetchone():
        insert(new, table, row, "REPLACE")
