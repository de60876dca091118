"""Results indexes of format 1. They are read as they are, and upgraded when first written to."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterable, Mapping
from typing import Any

_NEW_IN_FORMAT_2 = ("TABLE skipped", "TABLE alignments", "INDEX alignments_by_map")


def upgrade(connection: sqlite3.Connection, schema: Iterable[str]) -> None:
    """Answers stay as they are. The work behind them goes, since no later version could reuse it."""
    connection.execute("ALTER TABLE runs ADD COLUMN files TEXT NOT NULL DEFAULT '[]'")
    connection.execute("ALTER TABLE hits ADD COLUMN qcut INTEGER")
    connection.execute("DELETE FROM shortlists")
    connection.execute("DROP TABLE alignments")
    for (view,) in connection.execute(
        "SELECT name FROM sqlite_master WHERE name IN ('hit_list', 'best_hits', 'fold_queries', 'run_list')"
    ).fetchall():
        connection.execute(f"DROP VIEW {view}")
    for statement in schema:
        if statement.startswith(("PRAGMA", "CREATE VIEW", *(f"CREATE {name} " for name in _NEW_IN_FORMAT_2))):
            connection.execute(statement)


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
