"""The results index, for reading and tidying. schemas/results.sql describes the file."""

from __future__ import annotations

import json
import logging
import math
import operator
import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, fields, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from ccframe.model import Hit, Hits, OptionError, StoreError
from ccframe.model.columns import CONTEXT
from ccframe.model.superposed import TemplateFinder
from ccframe.model.verdict import CONVINCING_EVALUE
from ccframe.store import index_codec as codec
from ccframe.store import index_merge
from ccframe.store.index import CHECKED_FROM, Index
from ccframe.store.index_checks import contents, referred_to, verified, verify_names, verify_structure
from ccframe.store.library import Library

if TYPE_CHECKING:
    import sqlite_utils

Row = dict[str, Any]

_log = logging.getLogger("ccframe")
_JSON_FIELDS = ("inputs", "settings", "plugins", "libraries")
_RUN = "SELECT * FROM runs JOIN run_list ON run = id WHERE id = ?"
_FILTERS = {
    "evalue": "evalue <= ?",
    "top": "domain_rank <= ?",
    "template": "template = ?",
    "fold": "fold = ?",
    "label": "instr(label || '.', ? || '.') = 1",
}


@dataclass(frozen=True)
class Run:
    """One search command, or all the shards of one."""

    id: int
    started: str  # ISO 8601, UTC
    finished: bool
    queries: int
    skipped: int
    seconds: float  # by the clock, summed over shards
    cpu_seconds: float  # that its answers took to compute, even where this run reused them
    inputs: list[str]
    version: str
    shards: int
    settings: dict[str, Any]
    plugins: dict[str, dict[str, str]]
    libraries: list[dict[str, Any]]

    def may_hide(self, hits: Hits, evalue: float) -> bool:
        """Whether its `top` or its own cut may have left out hits of this query that pass `evalue`."""
        cut, top = self.settings.get("evalue"), self.settings.get("top")
        lasts = [
            value
            for value, place in zip(hits.values("evalue"), hits.values("domain_rank"), strict=True)
            if place == top
        ]
        if hits.info.sort and hits.info.cut_short:
            return True
        ordered_up_to = CONVINCING_EVALUE if CONTEXT in hits.columns else math.inf
        was_cut_short = hits.info.aligned > (top or 0) and any(
            last is not None and min(last, ordered_up_to) <= evalue for last in lasts
        )
        return was_cut_short or (cut is not None and cut < evalue)


def selected(hits: Hits, **limits: Any) -> Hits:
    """The hits within the limits that `Results.hits` takes."""
    tests = {
        "evalue": ("evalue", operator.le),
        "top": ("domain_rank", operator.le),
        "label": ("label", lambda label, start: f"{label}.".startswith(f"{start}.")),
    }
    for name, limit in limits.items():
        if limit is not None:
            column, passes = tests.get(name, (name, operator.eq))
            hits = hits.take(
                np.array([each is not None and passes(each, limit) for each in hits.values(column)], bool)
            )
    return hits


class Results:
    """A results index. Wherever `run` is None, it means the latest."""

    def __init__(self, path: str | os.PathLike[str], *, create: bool = False) -> None:
        self._index = Index(path)
        self.path = self._index.path
        self._is_sound = False  # in its structure
        self._sound_runs: set[int] = set()
        if not (create or self._index.exists()):
            raise StoreError(f"{self.path}: there is no results index; a search writes one")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<Results {self.path}>"

    def close(self) -> None:
        self._index.close()
        if "database" in self.__dict__:
            self.database.close()

    @cached_property
    def database(self) -> sqlite_utils.Database:
        """The file, for your own SQL."""
        return _database(self.path)

    def runs(self) -> list[Run]:
        """Oldest first."""
        return [self._run(id) for id in dict.fromkeys(reversed(self._run_ids()))][::-1]

    def run(self, id: int | None = None) -> Run:
        return self._run(self._run_id(id))

    def queries(self, run: int | None = None) -> list[str]:
        """Their names, in the order of the input."""
        return [row["name"] for row in self._queries(self._run_id(run), None)]

    def skipped(self, run: int | None = None) -> list[tuple[str, str]]:
        """The names of the queries that could not be searched, each with the reason."""
        run = self._run_id(run)
        with self._index.reading() as connection:
            rows = verified(connection, "skipped", "run = ? ORDER BY file, entry", run)
            return [(row["name"], row["reason"]) for row in rows] if self._index.version > 1 else []

    def files(self, run: int | None = None) -> list[str]:
        """The files and folders that a run read, libraries too."""
        chosen = self.run(run)
        (row,) = self._select("SELECT * FROM runs WHERE id = ?", chosen.id)
        read = (
            json.loads(row.get("files", "[]")) or chosen.inputs
        )  # format 1 has them only as they were typed
        return [*read, *(library["path"] for library in chosen.libraries)]

    def hits(
        self,
        run: int | None = None,
        query: str | None = None,
        *,
        evalue: float | None = None,
        top: int | None = None,
        template: str | None = None,
        fold: str | None = None,
        label: str | None = None,
        domain: int | None = None,
    ) -> Iterator[Hits]:
        """Each query's reported hits, read one query at a time.

        `evalue` and `top` (for each domain) are upper limits. `label` matches leading fields.
        """
        chosen = self.run(run)
        limits = {"top": top, "template": template, "fold": fold, "label": label, "domain": domain}
        templates = TemplateFinder(_Libraries(chosen.libraries))

        def read(row: Row) -> Hits:
            hits = self._hits(chosen, row, templates)
            if evalue is not None and top is None and chosen.may_hide(hits, evalue):
                _log.warning("%s: more hits may pass than the run kept; search with that cut", hits.query.id)
            return selected(hits, evalue=evalue, **limits)

        return map(read, self._queries(chosen.id, query))

    def scores(self, run: int | None, query: str | Hits) -> dict[int, np.ndarray]:
        """By domain, the ranking scores of all templates that were aligned, reported or not, best first.

        `query` is a name or, since names need not differ, one of the lists that `hits` gives.
        """
        if isinstance(query, Hits):
            answer: Any = query.info.answer
        else:
            answer = self._queries(self._run_id(run), query)[0]["answer"]
        with self._index.reading() as connection:
            return codec.read_contents(connection, referred_to(connection, "answers", "id", answer))[1]

    def find(
        self,
        template: str | None = None,
        fold: str | None = None,
        *,
        label: str | None = None,
        evalue: float | None = None,
        top: int | None = None,
        run: int | None = None,
    ) -> list[Row]:
        """Every query with such a hit, in any run unless one is named, by its best one.

        They are rows of the view `hit_list`, so positions count from 1. A repeated search counts once.
        """
        where, values = _where(evalue=evalue, top=top, template=template, fold=fold, label=label)
        if run is not None:
            where, values = f"{where} AND run = ?", [*values, self._run_id(run)]
        runs = set(self._run_ids()) if run is None else {values[-1]}
        self._verify_hits(runs, template=template, fold=fold, label=label)
        rows = self._select(
            f"""SELECT * FROM (
                    SELECT *, row_number() OVER (PARTITION BY query, answer ORDER BY run DESC, rank) AS place
                    FROM hit_list WHERE {where}
                ) WHERE place = 1 ORDER BY evalue IS NULL, evalue, rc DESC, query, run""",
            *values,
        )
        return [{name: each for name, each in row.items() if name not in ("place", "answer")} for row in rows]

    def delete(self, run: int, query: str | None = None) -> None:
        """Delete a run, or one query of it, with the hits, maps and alignments that nothing else uses."""
        run = self._run_id(run)
        if query is not None:
            self._queries(run, query)
        with self._index.writing() as connection:
            table = _database(connection).table
            if query is None:
                table("runs").delete(run)
            else:
                table("queries").delete_where("run = ? AND name = ?", [run, query])
            table("answers").delete_where("id NOT IN (SELECT answer FROM queries)")
            table("maps").delete_where("hash NOT IN (SELECT map FROM answers)")

    def merge(self, *paths: str | os.PathLike[str]) -> None:
        """Copy other indexes into this one. The shards of one command become one run."""
        for path in paths:
            Results(path).close()  # refuse a wrong file before anything is copied
        for path in paths:
            if not (self.path.exists() and self.path.samefile(path)):
                with closing(Index(path)) as source:
                    index_merge.merge(source, self._index)

    def _select(self, sql: str, *values: Any) -> list[Row]:
        if not self._index.exists():
            return []
        with self._index.reading() as connection:
            return list(_database(connection).query(sql, values))

    def _run(self, id: int) -> Run:
        self._verify_run(id)
        with self._index.reading() as connection:
            return _as_run(connection.execute(_RUN, (id,)).fetchall()[0])

    def _verify_run(self, id: int) -> None:
        """All but its hits and maps, which are verified as they are read."""
        if id not in self._sound_runs:
            with self._index.reading() as connection:
                list(verified(connection, "runs", "id = ?", id))
                for answer in {row["answer"] for row in verified(connection, "queries", "run = ?", id)}:
                    referred_to(connection, "answers", "id", answer)
            self._sound_runs.add(id)

    def _verify_hits(self, runs: set[int], **names: str | None) -> None:
        """A filter in SQL would pass over damage. Answers with a hit of these names are verified whole."""
        where, values = _where(**names)
        has_one = f"SELECT 1 FROM hits WHERE answer = ? AND {where}"
        for run in runs:
            with self._index.reading() as connection:
                for answer in {row["answer"] for row in verified(connection, "queries", "run = ?", run)}:
                    if self._index.version >= CHECKED_FROM:
                        verify_names(connection, answer)
                    if connection.execute(has_one, (answer, *values)).fetchone():
                        contents(connection, referred_to(connection, "answers", "id", answer))

    def _run_ids(self) -> list[int]:
        """That of each shard, oldest first."""
        if not self._index.exists():
            return []
        with self._index.reading() as connection:
            if not self._is_sound:
                verify_structure(connection, self._index.version >= CHECKED_FROM)
                self._is_sound = True
            return [row["run"] for row in verified(connection, "shards", "1 ORDER BY started, run")]

    def _run_id(self, run: int | None) -> int:
        if not (ids := self._run_ids()):
            raise StoreError(f"{self.path} holds no runs")
        if run is not None and run not in ids:
            raise OptionError(f"{self.path} has no run {run}; the latest is {ids[-1]}")
        return ids[-1] if run is None else int(run)

    def _queries(self, run: int, name: str | None) -> list[Row]:
        self._verify_run(run)
        sql = "SELECT file, entry, name, answer FROM queries WHERE run = ? AND name = coalesce(?, name)"
        rows = self._select(f"{sql} ORDER BY file, entry", run, name)
        if name is not None and not rows:
            raise OptionError(f"run {run} of {self.path} has no query {name!r}")
        return rows

    def _hits(self, run: Run, query: Row, find: TemplateFinder) -> Hits:
        with self._index.reading() as connection:
            place = "run = ? AND file = ? AND entry = ?", run.id, query["file"], query["entry"]
            if not (rows := list(verified(connection, "queries", *place))):
                raise StoreError(f"{self.path}: query {query['name']} was deleted while it was being read")
            answer = referred_to(connection, "answers", "id", rows[0]["answer"])
            protein = codec.read_map({**rows[0], **referred_to(connection, "maps", "hash", answer["map"])})
            hits = codec.read_hits(connection, protein, answer)
        paths = tuple(each["path"] for each in run.libraries)
        made: dict[str, Any] = {
            "version": hits.info.version or run.version,
            "date": hits.info.date or run.started,
        }
        info = replace(hits.info, run=run.id, answer=answer["id"], libraries=paths, **made)
        return replace(hits, info=info, find_template=find)


class _Libraries:
    """Opens a run's libraries only when a template is wanted, since they may be gone."""

    def __init__(self, libraries: list[dict[str, Any]]) -> None:
        self._described = {each["name"]: each for each in libraries}
        self._opened: dict[str, Library] = {}

    def __call__(self, hit: Hit) -> Library:
        name = hit.columns.get("library") or next(iter(self._described))
        if name not in self._opened:
            library = Library(self._described[name]["path"])
            if library.content_hash != self._described[name]["hash"]:
                raise StoreError(f"{library.path} has changed since this search; search again")
            self._opened[name] = library
        return self._opened[name]


def _database(file: Path | sqlite3.Connection) -> sqlite_utils.Database:
    import sqlite_utils  # it imports pandas where it can, which is why a search writes without it

    return sqlite_utils.Database(file, execute_plugins=False)


def _as_run(row: sqlite3.Row) -> Run:
    values = {field.name: row[field.name] for field in fields(Run)}
    values |= {name: json.loads(row[name]) for name in _JSON_FIELDS}
    return Run(**{**values, "finished": bool(row["finished"])})


def _where(**limits: Any) -> tuple[str, list[Any]]:
    given = {name: value for name, value in limits.items() if value is not None}
    values = [value.item() if isinstance(value, np.generic) else value for value in given.values()]
    return " AND ".join(["1", *(_FILTERS[name] for name in given)]), values
