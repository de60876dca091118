import json
import shutil
import zlib
from dataclasses import replace

import numpy as np
import pytest

from ccframe import Results, StoreError
from ccframe.store import index_codec
from ccframe.store.index_recorder import Recorder
from tests.benchmarks import index_damage
from tests.search.fixtures import ROOT
from tests.search.toys import assert_same
from tests.store.test_results import sql

FIXTURE = ROOT / "tests/data/results-v3.db"


def test_a_flipped_bit_changes_nothing_or_is_refused(tmp_path):
    outcomes = index_damage.run(FIXTURE, tmp_path, flips=300)
    assert outcomes.keys() == {"same", "refused"} and outcomes["refused"] > 150


@pytest.mark.parametrize(
    "statement",
    [
        "DELETE FROM hits WHERE rank = 2",
        "UPDATE hits SET fold = 'z.9'",
        "UPDATE hits SET library = 0",
        "UPDATE queries SET name = 'other'",
        "DELETE FROM answers",
        "DROP VIEW hit_list",
        "PRAGMA user_version = 2",
    ],
)
def test_find_passes_over_no_damage(tmp_path, statement):
    sql(db := shutil.copy(FIXTURE, tmp_path / "results.db"), statement)
    with pytest.raises(StoreError, match=r"results\.db is a damaged results index"), Results(db) as results:
        results.find(fold="c.2")


def test_a_checksum_is_what_the_schema_says():
    ((run, shard, started, finished, seconds, skipped, stored),) = sql(FIXTURE, "SELECT * FROM shards")
    text = (
        f'[{{"finished": [{finished}], "run": [{run}], "seconds": [{seconds}], "shard": [{shard}], '
        f'"skipped": [{skipped}], "started": [{json.dumps(started)}]}}]'
    )
    assert zlib.crc32(text.encode()) == stored


def test_a_search_mends_a_damaged_answer_and_other_runs_stay_readable(
    toy_search, example_library, tmp_path, caplog
):
    db, query = tmp_path / "results.db", example_library[0]
    first, second = (toy_search(each, db=db) for each in (query, example_library[1]))
    sql(db, "UPDATE hits SET label = CAST(x'ff' AS TEXT) WHERE answer = 1")
    sql(db, "UPDATE alignments SET blocks = zeroblob(length(blocks))")
    sql(db, "UPDATE maps SET sequence = 'M' WHERE rowid = 1")
    with Results(db) as results:
        assert_same(next(results.hits(2)), second)
        with pytest.raises(StoreError, match="damaged"):
            next(results.hits(1))
        assert_same(toy_search(query, db=db), first)
        assert "damaged, so it is searched again" in caplog.text
        assert_same(next(results.hits(1)), first)


def test_any_new_column_is_stored_and_verified(toy_search, example_library, tmp_path, monkeypatch):
    db, query = tmp_path / "results.db", replace(example_library[1], description="β", taxid=9606)
    before = toy_search(example_library[0], db=db, top=3)
    new = {
        "Share": np.array([0.25, np.nan, -0.0], np.float32),
        "species": np.array([9606, None, 2**40], object),
        "title": np.array(["β", None, "12"], object),
        "nothing": np.full(3, None),
    }
    hits = toy_search(query, top=3)
    hits = replace(hits, columns=hits.columns | new)
    store = Recorder.store
    monkeypatch.setattr(
        Recorder, "store", lambda self, place, key, _, cache: store(self, place, key, hits, cache)
    )
    toy_search(query, db=db, top=3)
    with Results(db) as results:
        assert_same(next(results.hits(1)), before)
        (stored,) = results.hits(2)
        assert index_codec.hit_values(stored) == index_codec.hit_values(hits)
        assert (stored.query.description, stored.query.taxid) == ("β", 9606)
        sql(db, "UPDATE hits SET species = 1 WHERE species = 9606")
        with pytest.raises(StoreError, match="damaged"):
            next(results.hits(2))
