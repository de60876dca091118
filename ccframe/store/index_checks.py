"""The checksums of a results index. SQLite checks a file's structure, but never a stored value.

They are taken of rows as SQLite gives them back, whatever their columns. results.sql has the formula.
"""

from __future__ import annotations

import json
import sqlite3
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

_VIEWS = "SELECT sql FROM sqlite_master WHERE name IN ('run_list', 'hit_list') ORDER BY name"
_NAMES = """SELECT CAST(group_concat(quote(template) || quote(fold) || quote(label), '') AS BLOB)
    FROM (SELECT template, fold, label FROM hits WHERE answer = ? ORDER BY rank)"""
# A row that these lose is missed by no checksum, but by its table's index.
_LISTS = ("runs", "shards", "queries", "skipped")


class DamageError(Exception):
    """What was read is not what was written."""


def checksum(*tables: Sequence[sqlite3.Row]) -> int:
    """Empty columns do not count, so that adding one changes no checksum."""
    filled = [
        {
            name: values
            for name, values in zip(rows[0].keys(), zip(*rows, strict=True), strict=True)
            if name != "checksum" and values.count(None) < len(values)
        }
        for rows in tables
        if rows
    ]
    return zlib.crc32(json.dumps(filled, sort_keys=True, default=zlib.crc32).encode())


def is_intact(row: sqlite3.Row) -> bool:
    """Rows of formats 1 and 2 have no checksum to doubt them by."""
    return "checksum" not in row.keys() or row["checksum"] == checksum([row])  # noqa: SIM118


def verified(
    connection: sqlite3.Connection, table: str, where: str = "1", *values: Any
) -> Iterator[sqlite3.Row]:
    with _decoding():
        for row in connection.execute(f"SELECT * FROM {table} WHERE {where}", values):
            if not is_intact(row):
                raise DamageError(f"a row of its table {table} has changed")
            yield row


def referred_to(connection: sqlite3.Connection, table: str, key: str, value: Any) -> sqlite3.Row:
    """The row that another names, so that it must be there."""
    if not (rows := list(verified(connection, table, f"{key} = ?", value))):
        raise DamageError(f"a row of its table {table} is missing")
    return rows[0]


def contents(connection: sqlite3.Connection, answer: sqlite3.Row) -> tuple[list[sqlite3.Row], ...]:
    """An answer's rows of `hits` and of `domains`, verified."""
    tables = _contents(connection, answer["id"])
    if "checksum" in answer.keys() and answer["contents"] != checksum(*tables):  # noqa: SIM118
        raise DamageError("some of its hits have changed")
    return tables


def verify_names(connection: sqlite3.Connection, answer: int) -> None:
    """Only what its hits are looked up by, which is far quicker than `contents`."""
    stored = [row[0] for row in connection.execute("SELECT names FROM answers WHERE id = ?", (answer,))]
    if stored != [_names(connection, answer)]:
        raise DamageError("some of its hits have changed")


def verify_structure(connection: sqlite3.Connection, has_checksums: bool) -> None:
    for table in _LISTS if has_checksums else _LISTS[:-1]:
        if connection.execute(f"PRAGMA integrity_check({table})").fetchone()[0] != "ok":
            raise DamageError(f"its table {table} is broken")
    if has_checksums:
        stored = [row[0] for row in connection.execute("SELECT checksum FROM views")]
        if stored != [checksum(connection.execute(_VIEWS).fetchall())]:
            raise DamageError("its views have changed")


def seal(connection: sqlite3.Connection, table: str, rowid: int) -> None:
    rows = connection.execute(f"SELECT * FROM {table} WHERE rowid = ?", (rowid,)).fetchall()
    connection.execute(f"UPDATE {table} SET checksum = ? WHERE rowid = ?", (checksum(rows), rowid))


def seal_answer(connection: sqlite3.Connection, answer: int) -> None:
    """Once its hits and domains are written."""
    sums = checksum(*_contents(connection, answer)), _names(connection, answer)
    connection.execute("UPDATE answers SET contents = ?, names = ? WHERE id = ?", (*sums, answer))
    seal(connection, "answers", answer)


def seal_views(connection: sqlite3.Connection) -> None:
    connection.execute("INSERT INTO views VALUES (?)", (checksum(connection.execute(_VIEWS).fetchall()),))


def _names(connection: sqlite3.Connection, answer: int) -> int:
    return zlib.crc32(connection.execute(_NAMES, (answer,)).fetchone()[0] or b"")


@contextmanager
def _decoding() -> Iterator[None]:
    try:
        yield
    except sqlite3.OperationalError as error:
        if hasattr(error, "sqlite_errorcode"):
            raise
        raise DamageError("a text in it is no longer UTF-8") from error


@_decoding()
def _contents(connection: sqlite3.Connection, answer: int) -> tuple[list[sqlite3.Row], ...]:
    return tuple(
        connection.execute(f"SELECT * FROM {table} WHERE answer = ? ORDER BY {order}", (answer,)).fetchall()
        for table, order in (("hits", "rank"), ("domains", "domain"))
    )
