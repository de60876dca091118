import json
import shutil

import numpy as np
import pytest
from click.testing import CliRunner

import ccframe
from ccframe import examples
from ccframe.cli import main
from ccframe.evaluate import evaluate_runs

QUERIES = ("1lfmA", "1ard", "1a7gE")
CHOICES = {"top": None, "exhaustive": True, "split": False, "threads": 1}


@pytest.fixture(scope="module")
def searched(tmp_path_factory):
    """An index with one search by each of two scorers, and the hits of the second."""
    folder = tmp_path_factory.mktemp("evaluate")
    names = [*QUERIES, "1m60A", "1paa", "2ofgX", "2sdfA", "1adzA"]
    paths = [examples.STRUCTURES / f"{name}.pdb.gz" for name in names]
    library = ccframe.build_library(paths, folder / "library.h5", examples.LABELS, threads=1)
    for scorer in ("aligner_score", "rc"):
        keywords = {"db": folder / "ccframe.db", "scorer": scorer, "stats": ["pvalue", "permutation"]}
        hits = list(ccframe.search_many(paths[:3], library, **keywords, **CHOICES))
    return folder, hits


@pytest.fixture
def evaluate(searched, monkeypatch):
    monkeypatch.chdir(searched[0])
    return lambda *words: CliRunner().invoke(main, ["evaluate", *map(str, words)], catch_exceptions=False)


def value(result, measure, **wanted):
    wanted = {"measure": measure, "level": "fold", "without": None, "against": None} | wanted
    [row] = (row for row in json.loads(result.stdout) if wanted.items() <= row.items())
    return row["n"], row["value"]


def test_the_latest_run_is_judged_by_the_librarys_labels(searched, evaluate):
    labels = ccframe.Library(searched[0] / "library.h5").classification
    ranks = [
        [hit.fold for hit in hits if hit.template != hit.query].index(
            labels.fold(labels.labels[hits.query.id])
        )
        for hits in searched[1]
    ]
    result = evaluate("--format", "json")
    assert value(result, "top1") == (3, pytest.approx(ranks.count(0) / 3))
    assert value(result, "average_precision")[1] == pytest.approx(np.mean(1 / np.add(ranks, 1)))
    assert value(result, "top20", without="superfamily") == (1, 1)  # only 1a7gE has such a relative
    assert value(result, "strict_coverage10", level="superfamily") == (2, 1)  # all hits are allowed
    assert value(result, "cpu_seconds", level=None)[1] > 0


def test_runs_and_filters_are_set_against_the_first(evaluate, tmp_path):
    result = evaluate("--run", 1, "--run", 2, "--significant", "--format", "table", "--plots", tmp_path)
    [shifts] = (table for table in result.stdout.split("\n\n") if "Wilcoxon" in table)
    assert "minus 1 annealed/aligner_score" in shifts
    assert "2 annealed/rc significant" in shifts
    assert sorted(path.name for path in tmp_path.iterdir()) == ["ranks.png", "z.png"]


def test_a_table_gives_labels_targets_and_subsets(evaluate, tmp_path):
    table = tmp_path / "targets.csv"
    table.write_text("query,target,label,set\n1lfmA,T1,g.37.1.1,a\n1ard,T1,g.37.1.1,a\nlost,T2,g.37.1.1,b\n")
    words = ("--labels", table, "--format", "json")
    assert value(evaluate(*words), "top20") == (2, 0.5)
    assert value(evaluate(*words, "--where", "set=a"), "top20") == (1, 1)
    assert value(evaluate(*words, "--searched-only", "--no-merge"), "top20") == (2, 1)


def test_excluding_afterwards_gives_what_excluding_in_the_search_does(searched, tmp_path, caplog):
    folder, hits = searched
    exclude, db = {"1a7gE": ["1m60A", "1lfmA"], "1ard": ["1paa"]}, tmp_path / "excluded.db"
    queries = [each.query for each in hits]
    list(ccframe.search_many(queries, folder / "library.h5", db=db, exclude=exclude, scorer="rc", **CHOICES))
    [before], [after] = (evaluate_runs(path, exclude=exclude) for path in (db, folder / "ccframe.db"))
    assert before.ranks().tolist() == after.ranks().tolist()
    assert len(after.ranks()) == 2
    assert "left templates out" not in caplog.text
    evaluate_runs(db)
    assert "left templates out for 2 queries" in caplog.text


@pytest.mark.parametrize(("scheme", "found"), [("ecod", {"X", "H"}), ("cath", {"class", "architecture"})])
def test_a_library_with_numbered_labels(evaluate, tmp_path, scheme, found):
    (tmp_path / "labels.tsv").write_text("1ard\t1.10.8.10\n1paa\t1.10.80.10\n")
    paths, db = (
        [examples.STRUCTURES / f"{name}.pdb.gz" for name in ("1ard", "1paa")],
        tmp_path / "numbered.db",
    )
    library = ccframe.build_library(paths, tmp_path / "numbered.h5", tmp_path / "labels.tsv", threads=1)
    ccframe.search(paths[0], library, db=db, **CHOICES)
    rows = json.loads(evaluate("--db", db, "--scheme", scheme, "--format", "json").stdout)
    assert {row["level"] for row in rows if row["measure"] == "top1"} == found


def test_short_lists_are_warned_of_and_a_moved_library_is_asked_for(searched, evaluate, tmp_path):
    library, db = shutil.copy(searched[0] / "library.h5", tmp_path), tmp_path / "short.db"
    ccframe.search(searched[1][0].query, library, db=db, **CHOICES | {"top": 1})
    assert "larger --top" in evaluate("--db", db).stderr
    moved = shutil.move(library, tmp_path / "moved.h5")
    assert "--library" in evaluate("--db", db).stderr
    assert evaluate("--db", db, "--library", moved).exit_code == 0


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--db", "absent.db"], "no results index"),
        (["--run", 9], "no run 9"),
        (["--level", "topology"], "no level 'topology'"),
        (["--without", "fold"], "no relatives"),
        (["--labels", "absent.tsv"], "absent.tsv"),
        (["--scheme", "ecod"], "not a label"),
    ],
)
def test_bad_requests_get_one_line(evaluate, words, cause):
    result = evaluate(*words)
    assert (result.exit_code, result.stdout, len(result.stderr.splitlines())) == (1, "", 1)
    assert cause in result.stderr
