"""Results indexes of formats 1 and 2. They are read as they are, and upgraded when first written to."""

from __future__ import annotations

import sqlite3
from collections.abc import Mapping
from typing import Any

from ccframe.store.index_checks import seal, seal_answer

_SEALED = ("runs", "shards", "skipped", "maps", "queries")
_ADDED_COLUMNS = {  # by the format that lacks them
    1: [("runs", "files TEXT NOT NULL DEFAULT '[]'"), ("hits", "qcut INTEGER")],
    2: [
        *(("queries", column) for column in ("description TEXT", "taxid INTEGER", "taxname TEXT")),
        *(("hits", column) for column in ("template_description TEXT", "taxid INTEGER", "taxname TEXT")),
        ("hits", "prob REAL"),
        *(("answers", column) for column in ("contents INTEGER", "names INTEGER")),
        *((table, "checksum INTEGER") for table in (*_SEALED, "answers")),
    ],
}


def make_way(connection: sqlite3.Connection, version: int) -> None:
    """Widen the old tables, and drop what the schema makes anew.

    Answers stay as they are. The work behind them goes, since no later version could reuse it.
    """
    for table in ("shortlists", "alignments"):
        connection.execute(f"DROP TABLE {table}")
    for view in ("best_hits", "fold_queries", "hit_list", "run_list"):
        connection.execute(f"DROP VIEW IF EXISTS {view}")
    for older in range(version, len(_ADDED_COLUMNS) + 1):
        for table, column in _ADDED_COLUMNS[older]:
            if (version, table) != (1, "skipped"):  # which it has not got
                connection.execute(f"ALTER TABLE {table} ADD COLUMN {column}")


def seal_all(connection: sqlite3.Connection) -> None:
    for table in _SEALED:
        for (rowid,) in connection.execute(f"SELECT rowid FROM {table}").fetchall():
            seal(connection, table, rowid)
    for (answer,) in connection.execute("SELECT id FROM answers").fetchall():
        seal_answer(connection, answer)


def current_info(info: Mapping[str, Any]) -> dict[str, Any]:
    """An answer's `info`. Format 1 knew its domains only by their leading hits, without alignments."""
    if "parts" in info:
        return dict(info)
    by_domain: dict[int, list[dict[str, Any]]] = {}
    for leader in info.get("leading_folds", ()):
        by_domain.setdefault(leader["domain"], []).append(leader)
    parts = []
    for number, leaders in by_domain.items():
        text = leaders[0]["domain_range"]  # it counted the map's residues from 1
        runs = [[int(end) for end in run.split("-")] for run in text.split(",")]
        values = {name: [leader.get(name) for leader in leaders] for name in leaders[0]}
        parts.append(
            {
                "number": number,
                "runs": [[first - 1, last] for first, last in runs],
                "range": text,
                "columns": dict.fromkeys(values, "|O"),
                "leaders": {**values, "alignment": [""] * len(leaders)},
            }
        )
    return {**info, "parts": parts, "alignment_columns": ["second_score"]}
