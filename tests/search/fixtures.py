"""Fixtures of the tests of searching, of its index and of its commands."""

import os
import sqlite3
import sys
from contextlib import closing
from functools import partial
from pathlib import Path

import pytest

import ccframe
from ccframe import examples
from tests.search import toys

ROOT = Path(__file__).resolve().parents[2]
COMMAND = [sys.executable, "-c", "from ccframe.cli import main; main()"]


@pytest.fixture(scope="session")
def example_library(tmp_path_factory):
    """The demo's 35 real structures."""
    path = tmp_path_factory.mktemp("library") / "examples.h5"
    return ccframe.build_library(examples.STRUCTURES, path, examples.LABELS, threads=1)


@pytest.fixture
def toy_search(example_library):
    """`search` of the example library, with toy plugins whose calls are counted from zero."""
    toys.calls.clear()
    return partial(
        ccframe.search,
        library=example_library,
        registry=toys.registry(),
        threads=1,
        split=False,
        circular=False,
    )


@pytest.fixture
def toy_search_many(toy_search):
    return lambda queries, **keywords: list(ccframe.search_many(queries, **toy_search.keywords | keywords))


def environment_with(folder, **plugins):
    """An environment in which these modules are installed as plugins."""
    metadata = folder / "toys-1.dist-info"
    metadata.mkdir()
    (metadata / "METADATA").write_text("Metadata-Version: 2.1\nName: toys\nVersion: 1\n")
    points = "".join(f"{name} = {module}\n" for name, module in plugins.items())
    (metadata / "entry_points.txt").write_text(f"[ccframe]\n{points}")
    return {**os.environ, "PYTHONPATH": os.pathsep.join([str(folder), str(ROOT)])}


def whole_queries(db):
    """Check an index's integrity, and return how many hits it holds for each query."""
    with closing(sqlite3.connect(db)) as connection:
        assert connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        assert connection.execute("PRAGMA foreign_key_check").fetchall() == []
        if not db.stat().st_size:
            return {}
        sizes = "SELECT name, (SELECT count(*) FROM hits WHERE hits.answer = queries.answer) FROM queries"
        return dict(connection.execute(sizes))
