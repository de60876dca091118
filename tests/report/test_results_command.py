import json
import shutil
from pathlib import Path

import pytest
from click.testing import CliRunner

import ccframe
from ccframe import examples
from ccframe.cli import main
from tests.report.made import rows_of, written


@pytest.fixture(scope="module")
def index(library, tmp_path_factory):
    """Run 1 is the predicted protease, and run 2 a cytochrome and a trypsin."""
    db = tmp_path_factory.mktemp("results") / "ccframe.db"
    for queries in ([examples.QUERY], [library["1lfmA"], library["1a0jA"]]):
        list(ccframe.search_many(queries, library, top=8, split=False, db=db))
    return db


@pytest.fixture
def run(index, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(index, tmp_path)
    return lambda line: CliRunner().invoke(main, line.split(), catch_exceptions=False)


def test_list(run):
    runs = rows_of(run("results list").stdout)
    assert [(row["run"], row["queries"], row["finished"]) for row in runs] == [
        ("1", "1", "true"),
        ("2", "2", "true"),
    ]
    assert json.loads(run("results list --format json").stdout)[1]["queries"] == 2
    assert len(run("results list --format table").stdout.splitlines()) == 3


@pytest.mark.parametrize("format", ["tsv", "blast", "pir", "pdb"])
def test_the_index_gives_what_the_search_gave(run, predicted_hits, format):
    assert run(f"results show --run 1 --format {format}").stdout == written(predicted_hits, format)


@pytest.mark.parametrize(
    ("option", "passes"),
    [
        ("--query 1lfmA", lambda row: row["query"] == "1lfmA"),
        ("--template 1cghA", lambda row: row["template"] == "1cghA"),
        ("--fold a.3", lambda row: row["fold"] == "a.3"),
        ("--label b", lambda row: row["label"].startswith("b.")),
        ("--min-rc 0.6", lambda row: float(row["rc"]) >= 0.6),
        ("--top 2", lambda row: int(row["rank"]) <= 2),
    ],
)
def test_filters(run, option, passes):
    everything, chosen = rows_of(run("results show").stdout), rows_of(run(f"results show {option}").stdout)
    assert chosen == list(filter(passes, everything))
    assert 0 < len(chosen) < len(everything)


def test_an_empty_selection_is_explained(run):
    result = run("results show --domain 2")
    assert "No hit passes" in result.stderr and len(result.stdout.splitlines()) == 1


def test_export_writes_a_model_for_each_hit(run):
    run("results export --top 2 --format mmcif -o models/")
    assert len(list(Path("models").glob("*.cif"))) == 4
    assert len(ccframe.load(next(Path("models").glob("1lfmA_?_1lfmA.cif")))) > 100


def test_find_looks_in_every_run(run):
    found = rows_of(run("results find --fold b.47 --top 1").stdout)
    assert {(row["run"], row["query"]) for row in found} == {("1", "simulated_protease"), ("2", "1a0jA")}
    assert "No query" in run("results find --template nosuch").stderr


def test_delete_and_merge(run, index):
    run("results delete --run 2 --query 1lfmA")
    assert {row["query"] for row in rows_of(run("results show").stdout)} == {"1a0jA"}
    run("results delete --run 2")
    assert [row["run"] for row in rows_of(run("results list").stdout)] == ["1"]
    run(f"results merge ccframe.db {index} -o all.db")
    assert [row["queries"] for row in rows_of(run("results list --db all.db").stdout)] == ["1", "2"]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("results show --db nosuch.db", "no results index"),
        ("results show --run 9", "no run 9"),
        ("results show --query nosuch", "no query 'nosuch'"),
        ("results show --format-output rc,nosuch", "unknown column 'nosuch'"),
        ("results export -o all.pir", "holds one query"),
        ("results export -o ccframe.db", "which is an input"),
        ("results export --run 1 --format superposed-pdb", "needs coordinates"),
        ("results find", "say what to find"),
        ("results delete", "--run"),
        ("report -o nosuch/page.html", "No such file"),
    ],
)
def test_mistakes_get_one_line_and_write_nothing(run, line, cause):
    result = run(line)
    assert result.exit_code and cause in result.stderr.splitlines()[-1]
    assert [path.name for path in Path().iterdir()] == ["ccframe.db"]


@pytest.mark.parametrize(
    "line",
    [
        "search q.rr -l lib.h5 --sequence q.fasta --format fasta -o ./",
        "results export --format fasta -o ./",
        "results export --format tsv -o q.rr",
        "report -o q.fasta",
        "compare q.rr 1a0jA -l lib.h5 --sequence q.fasta -o q.fasta",
        "convert q.rr q.rr",
        "matrix q.rr q.rr -o q.rr",
    ],
)
def test_no_command_writes_over_what_a_run_was_made_from(run, library, line):
    shutil.copy(examples.QUERY, "q.rr")
    Path("q.fasta").write_text(f">q\n{ccframe.load('q.rr').sequence}\n")
    Path("lib.h5").symlink_to(library.path)
    before = Path("q.rr").read_text(), Path("q.fasta").read_text()
    assert run("search q.rr -l lib.h5 --sequence q.fasta --no-split --fast --threads 1").exit_code == 0
    result = run(line)
    assert result.exit_code and "would overwrite" in result.stderr
    assert (Path("q.rr").read_text(), Path("q.fasta").read_text()) == before
