import json
import logging
import shutil
import sqlite3
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from importlib import import_module

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ccframe
from ccframe import Alignment, Alignments, LoadOptions, OptionError, Results, StoreError, examples
from ccframe.plugin.provenance import source_digest
from ccframe.store import index_codec
from ccframe.store.index import FORMAT_VERSION, upgrade_index
from tests.search import toys
from tests.search.fixtures import ROOT
from tests.search.toys import assert_same, calls

TABLES = ("runs", "shards", "maps", "answers", "queries", "hits", "domains", "alignments")
STRUCTURE = """SELECT m.type, m.name, c.name, c.type, c."notnull", c.pk
               FROM sqlite_master m LEFT JOIN pragma_table_info(m.name) c
               WHERE coalesce(c.name, '') NOT LIKE 'aligner.%' ORDER BY 1, 2, 3"""


@pytest.fixture
def db(tmp_path):
    return tmp_path / "results.db"


@pytest.fixture
def query(example_library):
    return example_library["1lfmA"]


def sql(path, statement):
    with closing(sqlite3.connect(path)) as connection, connection:
        return connection.execute(statement).fetchall()


def counts(path):
    return {table: sql(path, f"SELECT count(*) FROM {table}")[0][0] for table in TABLES}


@given(st.lists(st.lists(st.tuples(st.integers(1, 3), st.integers(1, 3)), max_size=8), max_size=5))
def test_alignments_survive_as_blocks(steps):
    alignments = Alignments.of(Alignment(np.cumsum(each, axis=0, dtype=int) - 1) for each in steps)
    back = index_codec.from_blocks(*index_codec.to_blocks(alignments), alignments.scores, {})
    assert list(back) == list(alignments)


def test_a_repeat_is_answered_from_the_index_under_its_new_name(toy_search, query, db, caplog):
    caplog.set_level(logging.INFO, "ccframe")
    keywords = {"stats": ["pvalue", "costly"], "top": 5}
    toy_search(query, db=db, **keywords)
    assert "answered from the index" not in caplog.text
    calls.clear()
    again = toy_search(replace(query, id="renamed"), db=db, threads=2, **keywords)
    assert not calls
    assert "answered from the index" in caplog.text
    assert_same(again, toy_search(replace(query, id="renamed"), **keywords))
    assert (counts(db)["runs"], counts(db)["hits"]) == (2, 5)

    calls.clear()
    assert_same(toy_search(replace(query, id="renamed"), db=db, recompute=True, **keywords), again)
    assert calls["aligned"] == 8
    assert (counts(db)["queries"], counts(db)["hits"], counts(db)["alignments"]) == (3, 5, 1)


@pytest.mark.parametrize(
    ("change", "aligned"),
    [
        ({"scorer": "shortness"}, 0),
        ({"stats": ["pvalue", "costly"]}, 0),
        ({"top": 3}, 0),
        ({"evalue": 1.0}, 0),
        ({"significant": True}, 0),
        ({"library_size": 99}, 0),
        ({"top": 11}, 3),
        ({"exhaustive": True}, 27),
        ({"exclude": ["1lfmA"]}, 1),
        ({"options": {"skip": 1}}, 8),
        ({"mode": "sensitive"}, 8),
        ({"representation": "binary"}, 8),
        ({"load_options": LoadOptions(range="10-90")}, 8),
    ],
)
def test_a_changed_search_aligns_only_what_it_must_and_equals_a_fresh_one(
    toy_search, query, db, change, aligned
):
    toy_search(query, top=5, db=db)
    calls.clear()
    hits = toy_search(query, db=db, **{"top": 5, **change})
    assert not hits.info["from_index"]
    assert calls["aligned"] == aligned
    assert_same(hits, toy_search(query, **{"top": 5, **change}))


def test_only_an_earlier_runs_alignments_count_as_reused(toy_search_many, query, db, caplog):
    caplog.set_level(logging.INFO, "ccframe")
    renumbered = replace(query, id="again", numbering=query.numbering[::-1])
    toy_search_many([query, renumbered], db=db, top=5)
    assert calls["aligned"] == 8 and "reused" not in caplog.text
    toy_search_many([query], db=db, top=4)
    assert "reused 8 stored alignments" in caplog.text


def test_a_quick_aligners_work_is_not_kept(example_library, query, db):
    ccframe.search(query, example_library, db=db, threads=1)
    assert (counts(db)["answers"], counts(db)["alignments"]) == (1, 0)


def test_another_query_or_library_is_searched_afresh(toy_search, example_library, query, db, tmp_path):
    toy_search(query, db=db)
    assert toy_search(replace(query, cb=query.cb + np.float32(0.01)), db=db).info["reused"] == 0
    smaller = ccframe.build_library(list(example_library)[1:], tmp_path / "examples.h5", threads=1)
    assert toy_search(query, library=smaller, db=db).info["reused"] == 0
    moved = shutil.copy(example_library.path, tmp_path / "moved.h5")
    assert toy_search(query, library=moved, db=db).info["from_index"]


def test_another_plugin_version_program_or_source_is_searched_afresh(
    toy_search, query, db, tmp_path, monkeypatch
):
    monkeypatch.syspath_prepend(tmp_path)
    source = "from tests.search.toys import Diagonal\nclass Mine(Diagonal): pass\n"

    def reused(source, **attributes):
        (tmp_path / "my_plugin.py").write_text(source)
        sys.modules.pop("my_plugin", None)
        source_digest.cache_clear()
        aligner = import_module("my_plugin").Mine()
        vars(aligner).update(attributes)
        return toy_search(query, aligner="diagonal", registry=toys.registry(aligner), db=db).info["reused"]

    assert [reused(source), reused(source)] == [0, 20]
    assert reused(source, version="2") == 0
    assert reused(source, fingerprint=lambda settings: "another program") == 0
    assert reused(source + "# edited\n") == 0


def test_a_run_reads_back(toy_search_many, example_library, query, db):
    queries = [examples.QUERY, toys.without_contacts(), query]
    found = toy_search_many(queries, db=db, top=6, stats=["costly"], options={"skip": 1})
    with Results(db) as results:
        (run,) = results.runs()
        assert (run.finished, run.queries, run.skipped, run.inputs) == (True, 2, 1, [str(examples.QUERY)])
        assert (run.settings["options"], run.settings["shortlist"]) == ({"skip": 1}, "lengths")
        assert run.libraries[0]["hash"] == example_library.content_hash
        assert run.cpu_seconds == pytest.approx(sum(hits.info["cpu_seconds"] for hits in found))
        assert run.seconds > 0
        assert [(name, "no contacts" in reason) for name, reason in results.skipped()] == [("bare", True)]
        assert results.files() == [str(examples.QUERY), str(example_library.path)]
        assert results.queries() == ["simulated_protease", "1lfmA"]
        for stored, hits in zip(results.hits(), found, strict=True):
            assert_same(stored, hits)
            assert stored.query.content_hash() == hits.query.content_hash()
            assert (stored.query.source, stored.query.notes) == (hits.query.source, hits.query.notes)
            np.testing.assert_array_equal(stored.query.numbering, hits.query.numbering)
            assert stored[0].template_map.content_hash() == hits[0].template_map.content_hash()
            scores = results.scores(None, stored)[1]
            assert (len(scores), scores[:6].tolist()) == (8, hits.values("rc"))
        with pytest.raises(OptionError, match="no run 7"):
            results.hits(7)
        with pytest.raises(OptionError, match="no query 'other'"):
            results.hits(query="other")


def test_filters_finding_and_views(toy_search_many, example_library, db):
    queries = [example_library[id] for id in ("1lfmA", "1m60A", "1znf")]
    for _ in range(2):
        found = toy_search_many(queries, db=db, top=6)
    first, results = found[0], Results(db)
    for limits, keep in [
        ({"top": 2}, lambda hit: hit.rank <= 2),
        ({"evalue": first[2].evalue}, lambda hit: hit.rank <= 3),
        ({"fold": "a.3"}, lambda hit: hit.fold == "a.3"),
        ({"label": "a"}, lambda hit: hit.label[0] == "a"),
        ({"label": "a.3.1.1", "template": "1m60A"}, lambda hit: hit.template == "1m60A"),
        ({"template": "x' OR 1 --"}, lambda hit: False),
    ]:
        (hits,) = results.hits(query="1lfmA", **limits)
        assert hits.values("template") == [hit.template for hit in first if keep(hit)]

    expected = {hits.query.id: best.template for hits in found for best in hits[::-1] if best.fold == "a.3"}
    rows = results.find(fold="a.3")
    assert {row["query"]: row["template"] for row in rows} == expected
    assert [row["run"] for row in rows] == [2] * len(expected)
    view = results.database["fold_queries"].rows_where("fold = 'a.3' AND run = 1")
    assert {row["query"]: row["template"] for row in view} == expected
    best = next(results.database["best_hits"].rows_where("query = '1lfmA'"))
    assert (best["template"], best["qstart"], best["tend"]) == (first[0].template, 1, first[0].tend + 1)
    results.close()


def test_deleting_keeps_what_other_runs_use(toy_search_many, example_library, db):
    a, b = example_library[0], example_library[1]
    toy_search_many([a, b], db=db)
    (kept,) = toy_search_many([a], db=db)
    with Results(db) as results:
        results.delete(1, a.id)
        assert results.queries(1) == [b.id]
        results.delete(1)
        assert counts(db) == dict.fromkeys(TABLES, 1) | {"hits": 20}
        assert_same(next(results.hits()), kept)
        results.delete(2)
        assert counts(db) == dict.fromkeys(TABLES, 0)


def test_shards_merge_into_the_run_that_one_search_gives(toy_search_many, tmp_path, db):
    keywords = {"top": 3, "stats": ["costly"]}
    whole = toy_search_many(examples.STRUCTURES, **keywords)
    shards = [tmp_path / f"{shard}.db" for shard in (1, 2, 3)]
    for shard, path in enumerate(shards, 1):
        own = toy_search_many(examples.STRUCTURES, shard=(shard, 3), db=path, **keywords)
        assert [hits.query.id for hits in own] == [hits.query.id for hits in whole[shard - 1 :: 3]]
    with Results(db, create=True) as results:
        results.merge(*shards[1:])
        assert not results.run().finished
        results.merge(*shards, db)
        (run,) = results.runs()
        assert (run.finished, run.queries, run.shards) == (True, 35, 3)
        for merged, hits in zip(results.hits(), whole, strict=True):
            assert_same(merged, hits)
    calls.clear()
    toy_search_many(examples.STRUCTURES, db=db, top=3, scorer="shortness")
    assert not calls["aligned"]


def test_a_shard_that_is_run_again_replaces_its_queries(toy_search_many, tmp_path, db):
    folder = shutil.copytree(
        examples.STRUCTURES, tmp_path / "queries", ignore=shutil.ignore_patterns("[1247]*")
    )
    old = tmp_path / "old.db"
    for shard in (1, 2):
        toy_search_many(folder, shard=(shard, 2), db=db)
    shutil.copy(db, old)
    (folder / "5eepA.pdb.gz").unlink()
    for shard in (1, 2):
        toy_search_many(folder, shard=(shard, 2), db=db)
    with Results(db) as results:
        results.merge(old)
        assert ([run.finished for run in results.runs()], results.queries()) == ([True], ["5znf"])


def test_an_abandoned_search_goes_on_where_it_stopped(toy_search, toy_search_many, example_library, db):
    queries = list(example_library)[:5]
    with closing(ccframe.search_many(queries, db=db, **toy_search.keywords)) as found:
        next(found), next(found)
    assert [hits.info["from_index"] for hits in toy_search_many(queries, db=db)] == [True] * 2 + [False] * 3
    with Results(db) as results:
        assert [(run.queries, run.finished) for run in results.runs()] == [(2, False), (5, True)]


def test_searches_may_write_at_once(toy_search_many, example_library, db):
    queries = list(example_library)[:8]
    with ThreadPoolExecutor(4) as pool:
        runs = list(pool.map(lambda n: toy_search_many(queries[n:], db=db, threads=2), range(4)))
    with Results(db) as results:
        assert sorted(run.queries for run in results.runs()) == [5, 6, 7, 8]
    assert counts(db)["hits"] == 8 * 20
    for found in runs:
        assert_same(found[-1], runs[0][-1])


def test_a_search_waits_for_another_writer(toy_search, query, db):
    toy_search(query, db=db)
    with closing(sqlite3.connect(db, isolation_level=None, check_same_thread=False)) as other:
        other.execute("BEGIN EXCLUSIVE")
        threading.Timer(0.4, other.commit).start()
        assert toy_search(query, db=db).info["from_index"]


def test_a_failed_search_leaves_no_file(toy_search_many, db):
    toy_search_many([toys.without_contacts()], db=db)
    assert not db.exists()
    with pytest.raises(StoreError, match="there is no results index"):
        Results(db)
    assert not db.exists()
    with pytest.raises(StoreError, match="no such folder"):
        toy_search_many([examples.QUERY], db=db / "deeper.db")


def test_a_file_of_no_bytes_is_a_new_index(toy_search, query, db):
    db.touch()
    toy_search(query, db=db)
    assert counts(db)["runs"] == 1


def _foreign(db):
    sql(db, "CREATE TABLE runs (mine)")


def _foreign_with_a_log(db):
    with closing(sqlite3.connect(db.with_name("live"))) as live:
        live.executescript("PRAGMA journal_mode = WAL; CREATE TABLE mine (x)")
        for ending in ("", "-wal"):
            shutil.copy(db.with_name(f"live{ending}"), f"{db}{ending}")


def _newer(db):
    shutil.copy(ROOT / "tests/data/results-v1.db", db)
    sql(db, f"PRAGMA user_version = {FORMAT_VERSION + 1}")


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (_foreign, "not a ccframe results index"),
        (_foreign_with_a_log, "not a ccframe results index"),
        (lambda db: db.write_text("my notes\n" * 50), "not a ccframe results index"),
        (lambda db: db.write_text("x"), "not a ccframe results index"),
        (lambda db: db.mkdir(), "not a ccframe results index"),
        (_newer, "newer ccframe"),
        (lambda db: db.write_bytes((ROOT / "tests/data/results-v1.db").read_bytes()[:3000]), "damaged"),
    ],
)
def test_other_files_are_refused_by_name_and_untouched(toy_search, query, db, make, message):
    def snapshot():
        return {path: path.is_file() and path.read_bytes() for path in db.parent.iterdir()}

    make(db)
    before = snapshot()
    for attempt in (
        lambda: toy_search(query, db=db),
        lambda: Results(db, create=True),
        lambda: Results(db.with_name("merged.db"), create=True).merge(db),
    ):
        with pytest.raises(StoreError, match=rf"results\.db .*{message}"):
            attempt()
    assert snapshot() == before


def test_a_changed_library_is_not_mistaken_for_the_one_searched(
    toy_search, example_library, query, db, tmp_path
):
    path = shutil.copy(example_library.path, tmp_path / "copy.h5")
    toy_search(query, library=path, db=db)
    ccframe.build_library([query], path, overwrite=True, threads=1)
    with Results(db) as results, pytest.raises(StoreError, match="has changed since this search"):
        _ = next(results.hits())[0].template_map


def test_a_real_index_is_what_the_schema_says(toy_search, query, db, tmp_path):
    toy_search(query, db=db)
    with closing(sqlite3.connect(tmp_path / "schema.db")) as blank:
        blank.executescript((ROOT / "schemas/results.sql").read_text())
    for statement in (STRUCTURE, "PRAGMA application_id", "PRAGMA user_version"):
        assert sql(db, statement) == sql(tmp_path / "schema.db", statement)
    assert sql(db, "PRAGMA user_version") == [(FORMAT_VERSION,)]
    assert sql(db, "PRAGMA foreign_key_check") == []
    assert sql(db, "PRAGMA journal_mode") == [("delete",)]
    ((blocks,),) = sql(db, "SELECT alignment FROM hits WHERE template = '1lfmA'")
    assert np.frombuffer(blocks, "<u2").tolist() == [0, 0, 5, 5, 7, len(query) - 7]
    assert json.loads(sql(db, "SELECT settings FROM runs")[0][0])["top"] == 20


def test_an_index_of_format_1_still_opens(toy_search, query, db):
    """Never write this file anew: it stands for the indexes that users have."""
    shutil.copy(ROOT / "tests/data/results-v1.db", db)
    with Results(db) as results:
        (hits,) = results.hits()
        assert (results.run().version, results.run().settings["aligner"]) == ("0.1.0", "annealed")
        assert results.find(template="1paa")[0]["query"] == "1znf"
    assert sorted(hits.values("template")) == ["1paa", "1znf", "5znf"]
    assert (hits[0].template, hits[0].label, hits[0].significant) == ("1znf", "g.37.1.1", True)
    assert (hits[0].rc, list(hits[0].alignment)) == (pytest.approx(1), [(i, i) for i in range(25)])
    np.testing.assert_array_equal(hits.query.ca, ccframe.load(examples.STRUCTURES / "1znf.pdb.gz").ca)
    (domain,) = hits.domains
    assert (domain.range, len(domain.positions), domain.verdict.best.template) == ("1-25", 25, "1znf")
    assert db.read_bytes() == (ROOT / "tests/data/results-v1.db").read_bytes()
    toy_search(query, db=db)
    assert counts(db)["runs"] == 2
    with Results(db) as results:
        assert_same(next(results.hits(1)), hits)


@pytest.mark.parametrize(("version", "cut"), [(2, 154), (3, 156)])
def test_an_index_of_a_later_format_still_opens(db, version, cut):
    """Never write these files anew either."""
    shutil.copy(ROOT / f"tests/data/results-v{version}.db", db)
    with Results(db) as results:
        (hits,), (skipped,) = results.hits(), results.skipped()
    assert [(each.range, each.verdict.best.fold) for each in hits.domains] == [
        (f"1-{cut}", "c.2"),
        (f"{cut + 1}-327", "d.162"),
    ]
    assert (len(hits), hits.info.searched, hits.query.kind) == (4, 35, "probabilities")
    assert len(hits[0].alignment) > 100 and "empty.rr" in str(skipped)


@pytest.mark.parametrize("version", [1, 2])
def test_an_older_index_is_upgraded_or_merged_whole(db, tmp_path, version):
    def read(results):
        (hits,) = results.hits()
        later = dict.fromkeys(["qcut", "template_description", "taxid", "taxname", "prob"])
        found = [later | row for row in results.find(template=hits[0].template)]
        return hits, (found, results.skipped(), results.files(), results.runs())

    old = shutil.copy(ROOT / f"tests/data/results-v{version}.db", tmp_path / "old.db")
    with Results(old) as results, Results(db, create=True) as merged:
        hits, rest = read(results)
        merged.merge(old)
    assert [upgrade_index(old), upgrade_index(old)] == [True, False]
    assert sql(old, STRUCTURE) == sql(db, STRUCTURE)
    for path in (old, db):
        with Results(path) as results:
            after = read(results)
        assert_same(after[0], hits)
        assert after[1] == rest
    sql(old, "UPDATE hits SET rc = 0.5")
    with Results(old) as results, pytest.raises(StoreError, match="damaged"):
        next(results.hits())
