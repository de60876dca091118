"""The SQLite file of a results index: recognising it, and transactions that wait for other writers."""

from __future__ import annotations

import logging
import os
import re
import sqlite3
import threading
import time
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from ccframe.model import StoreError
from ccframe.store import index_formats
from ccframe.store.index_checks import DamageError, seal, seal_views

APPLICATION_ID = int.from_bytes(b"ccfr")
FORMAT_VERSION = 3
CHECKED_FROM = 3  # the first format with checksums
SCHEMA = Path(__file__).with_name("results.sql")

RESERVED_COLUMNS = (
    *("query", "template", "library", "rank", "label", "fold", "fold_name", "prediction"),
    *("qstart", "qend", "tstart", "tend", "qcut", "qcov", "tcov", "alnlen", "qlen", "tlen"),
    *("domain", "domain_range", "domain_rank", "answer", "alignment", "second_score"),
    *("template_description", "taxid", "taxname"),
)
"""The names that no plugin's column can have."""

_POLL_SECONDS = 0.1  # SQLite cannot be interrupted while it waits for a lock
_NOTICE_SECONDS = 5
_PATIENCE_SECONDS = 3600
# What damage raises in a format without checksums.
_UNDECODABLE = (ValueError, LookupError, TypeError, SyntaxError, zlib.error, zipfile.BadZipFile)

_log = logging.getLogger("ccframe")


class Index:
    """One connection, which threads may share. A missing file is made by the first write.

    It keeps SQLite's rollback journal, since a write-ahead log does not work on network file systems.
    """

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path)
        self._absolute_path = self.path.absolute()
        self._connection: sqlite3.Connection | None = None
        self._lock = threading.RLock()
        self._closed = False
        self.version = 0  # of its format, once it is known to hold the schema
        if self.path.exists():
            self._peek()
            self.exists()

    def exists(self) -> bool:
        """Whether anything has been written, by us or by another process."""
        if not self.version and self._absolute_path.exists():
            with self.reading() as connection:
                version = self._recognise(connection)
                columns = [row["name"] for row in connection.execute("PRAGMA table_info(runs)")]
                if ("checksum" in columns) != (version >= CHECKED_FROM):
                    raise DamageError(f"its tables are not those of format {version}")
                self.version = version
        return bool(self.version)

    def check_writable(self) -> None:
        folder = self._absolute_path.resolve().parent  # where the journal goes
        if not folder.is_dir():
            raise StoreError(f"{self.path}: cannot write the results index: there is no such folder")
        if not all(os.access(path, os.W_OK) for path in (folder, self._absolute_path) if path.exists()):
            raise StoreError(f"{self.path}: cannot write the results index: it is read-only")

    @contextmanager
    def reading(self) -> Iterator[sqlite3.Connection]:
        with self._transaction("BEGIN", "read") as connection:
            try:
                yield connection
            except (DamageError, *_UNDECODABLE) as error:
                raise self._damaged(error) from error

    @contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        # With every lock taken at the start, nothing can fail halfway for another process's sake.
        if self.version != FORMAT_VERSION:
            # A small transaction of its own: a large one would write other pages before the header.
            with self._transaction("BEGIN EXCLUSIVE", "write") as connection:
                if (found := self._recognise(connection)) < FORMAT_VERSION:
                    _bring_up(connection, found)
            self.version = FORMAT_VERSION
        with self._transaction("BEGIN EXCLUSIVE", "write") as connection:
            yield connection

    def close(self) -> None:
        self._closed = True
        with self._lock:
            if self._connection:
                self._connection.close()

    def _peek(self) -> None:
        """Refuse another program's file without opening it in earnest, which could replay its journal."""
        if not self.path.is_file():
            raise self._foreign()
        if not self.path.stat().st_size:
            return
        try:
            with closing(sqlite3.connect(f"{self._absolute_path.as_uri()}?immutable=1", uri=True)) as peek:
                self._recognise(peek)
        except (sqlite3.Error, UnicodeDecodeError) as error:
            # Other faults may be those of a write under way or cut short, which a proper opening settles.
            if getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_NOTADB:
                raise self._foreign() from error

    def _recognise(self, connection: sqlite3.Connection) -> int:
        """The version of its format, or 0 for a file of no bytes, as a failed first write leaves."""
        if not self._absolute_path.stat().st_size:
            return 0
        application, version = (
            connection.execute(f"PRAGMA {name}").fetchone()[0] for name in ("application_id", "user_version")
        )
        if application != APPLICATION_ID:
            raise self._foreign()
        if version > FORMAT_VERSION:
            raise StoreError(
                f"{self.path} was written by a newer ccframe (index format {version}, "
                f"and this one reads up to {FORMAT_VERSION}); upgrade ccframe"
            )
        return version

    def _damaged(self, error: Exception) -> StoreError:
        return StoreError(
            f"{self.path} is a damaged results index: {str(error)[:200]}; search again, with another --db"
        )

    def _foreign(self) -> StoreError:
        return StoreError(f"{self.path} is not a ccframe results index, and was left untouched")

    @contextmanager
    def _transaction(self, begin: str, verb: str) -> Iterator[sqlite3.Connection]:
        with self._lock:
            try:
                connection = self._begin(begin)
                with connection:  # commits, or rolls back
                    yield connection
            except (sqlite3.Error, UnicodeDecodeError) as error:
                # An error without a code is Python's, at a text that is no UTF-8.
                if getattr(error, "sqlite_errorcode", sqlite3.SQLITE_CORRUPT) == sqlite3.SQLITE_CORRUPT:
                    raise self._damaged(error) from error
                raise StoreError(f"{self.path}: cannot {verb} the results index: {error}") from error

    def _begin(self, begin: str) -> sqlite3.Connection:
        start, told = time.monotonic(), False
        while not self._closed:
            connection = self._connection = self._connection or self._connect()
            try:
                connection.execute(begin)
                connection.execute("SELECT 1 FROM sqlite_master LIMIT 1").fetchall()  # takes the read lock
                return connection
            except sqlite3.Error as error:
                connection.rollback()
                waited = time.monotonic() - start
                if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or waited > _PATIENCE_SECONDS:
                    raise
                if waited > _NOTICE_SECONDS and not told:
                    _log.info("waiting for another program to release %s", self.path)
                    told = True
        raise StoreError(f"{self.path}: the results index has been closed")

    def _connect(self) -> sqlite3.Connection:
        connection = sqlite3.connect(
            self._absolute_path, timeout=_POLL_SECONDS, isolation_level=None, check_same_thread=False
        )
        connection.row_factory = sqlite3.Row
        connection.execute("PRAGMA foreign_keys = ON")
        return connection


def _bring_up(connection: sqlite3.Connection, version: int) -> None:
    """To the current format, from an older one or from an empty file."""
    if version:
        index_formats.make_way(connection, version)
    present = {row["name"] for row in connection.execute("SELECT name FROM sqlite_master")}
    for statement in re.sub(r"--.*", "", SCHEMA.read_text("utf-8")).split(";"):
        if present.isdisjoint(re.findall(r"CREATE \w+ (\w+)", statement)):
            connection.execute(statement)
    index_formats.seal_all(connection)
    seal_views(connection)


def upgrade_index(path: str | os.PathLike[str]) -> bool:
    """Bring a results index to the current format, in one transaction. False if it has that already."""
    with closing(Index(path)) as index:
        if not index.exists():
            raise StoreError(f"{path}: there is no results index")
        if index.version == FORMAT_VERSION:
            return False
        index.check_writable()
        with index.writing():
            return True


def quoted(name: str) -> str:
    """A column's name as SQL. Plugins choose some of them."""
    return '"' + name.replace('"', '""') + '"'


def insert(
    connection: sqlite3.Connection, table: str, row: Mapping[str, Any], conflict: str = "ABORT"
) -> int:
    """Add a row with its checksum, and return its id."""
    names, marks = ", ".join(map(quoted, row)), ", ".join("?" * len(row))
    sql = f"INSERT OR {conflict} INTO {table} ({names}) VALUES ({marks})"
    cursor = connection.execute(sql, list(row.values()))
    if cursor.rowcount:
        seal(connection, table, cursor.lastrowid or 0)
    return cursor.lastrowid or 0


def add_hit_columns(connection: sqlite3.Connection, names: list[str]) -> None:
    present = {row["name"].lower() for row in connection.execute("PRAGMA table_info(hits)")}
    for name in names:
        if name.lower() not in present:
            connection.execute(f"ALTER TABLE hits ADD COLUMN {quoted(name)}")
