import csv
import io
import json
import resource
import shutil
import signal
import subprocess
import sys

import pytest
from click.testing import CliRunner

import ccframe
from ccframe import examples
from ccframe.cli import main
from tests.search.fixtures import COMMAND, environment_with, whole_queries


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda *arguments: CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


@pytest.fixture
def search(run, example_library):
    return lambda *arguments: run("search", "-l", example_library.path, *arguments)


def rows(result):
    assert result.exit_code == 0, result.stderr
    return list(csv.DictReader(io.StringIO(result.stdout), delimiter="\t"))


def structure(id):
    return examples.STRUCTURES / f"{id}.pdb.gz"


def test_a_search_prints_what_python_finds_and_repeats_from_the_index(search, example_library, tmp_path):
    first, again = search(examples.QUERY, "--top", 3), search(examples.QUERY, "--top", 3)
    hits = ccframe.search(examples.QUERY, example_library, top=3)
    assert [(row["template"], float(row["rc"]), int(row["qstart"])) for row in rows(first)] == [
        (hit.template, pytest.approx(hit.rc, abs=1e-5), hit.qstart + 1) for hit in hits
    ]
    assert again.stdout == first.stdout
    assert "of 35 templates aligned" in first.stderr
    assert ["answered from the index" in each.stderr for each in (first, again)] == [False, True]
    assert "answered from" not in search(examples.QUERY, "--top", 3, "--recompute").stderr
    assert [path.name for path in tmp_path.iterdir()] == ["ccframe.db"]


def test_the_options_reach_the_search(search, tmp_path):
    (tmp_path / "left_out").write_text("1znf 1znf\n")
    result = search(
        *(structure("1znf"), "--db", "other.db", "--fast", "--exhaustive", "--no-split", "--scorer", "rc"),
        *("--representation", "binary", "--stats", "pvalue,permutation"),
        *("--set", "alpha=0.5", "--significant"),
        *("--library-size", 99, "--exclude", "left_out", "--range", "2-24", "--threads", 1, "--shard", "1/2"),
    )
    assert {"alignment_z", "log10_pvalue_query"} <= set(rows(result)[0])
    assert "1znf" not in {row["template"] for row in rows(result)}
    assert {(row["domain_range"], row["significant"]) for row in rows(result)} == {("2-24", "true")}
    with ccframe.Results("other.db") as results:
        run = results.run()
    expected = {"mode": "fast", "exhaustive": True, "split": False, "scorer": "rc", "library_size": 99}
    assert expected.items() <= run.settings.items()
    assert (run.settings["options"]["alpha"], run.settings["representation"]) == (0.5, "binary")
    assert run.shards == 2


def test_merge(search):
    merged = rows(search(structure("1znf"), structure("1paa"), "--merge", "--top", 4, "--no-db"))
    assert {(row["template"], row["prediction"]) for row in merged[:2]} == {
        ("1znf", "1znf"),
        ("1paa", "1paa"),
    }
    assert len({row["template"] for row in merged}) == 4


def test_a_bad_query_among_good_ones_shows_in_the_exit_code(search, tmp_path):
    (tmp_path / "empty.rr").touch()
    result = search(structure("1znf"), "empty.rr", structure("1paa"), "--top", 1, "--no-db")
    assert result.exit_code == 3
    assert [line.split("\t")[0] for line in result.stdout.splitlines()] == ["query", "1znf", "1paa"]
    assert "Error: empty.rr: the file is empty" in result.stderr
    assert "1 of 3 queries were skipped" in result.stderr


def test_an_empty_result_is_explained(search):
    result = search(structure("1znf"), "--significant", "--set", "alpha=1e-300", "--range", "1-15", "--no-db")
    assert rows(result) == []
    assert "passes the paper's filter" in result.stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["absent.rr"], "absent.rr: No such file"),
        ([examples.LABELS], "labels.tsv"),
        (["q.pdb.gz", "-l", "absent.h5"], "absent.h5"),
        (["q.pdb.gz", "-l", "q.pdb.gz"], "not a ccframe library"),
        (["q.pdb.gz", "--db", "q.pdb.gz"], "not a ccframe results index"),
        (["q.pdb.gz", "--db", "x.db", "--no-db"], "one of --db and --no-db"),
        (["q.pdb.gz", "-o", "q.pdb.gz"], "would overwrite q.pdb.gz"),
        (["q.pdb.gz", "--aligner", "nope"], "unknown aligner 'nope'"),
        (["q.pdb.gz", "--format", "nope"], "'nope' is not one of"),
        (["q.pdb.gz", "--top", "0"], "--top"),
        (["q.pdb.gz", "--fast", "--sensitive"], "one of --fast and --sensitive"),
        (["q.pdb.gz", "--set", "nope"], "NAME=VALUE"),
        (["q.pdb.gz", "--set", "nope=1"], "unknown option 'nope'"),
        (["q.pdb.gz", "--shard", "2"], "like 2/8"),
        (["q.pdb.gz", "--shard", "1/2", "--merge"], "--merge"),
        (["q.pdb.gz", "--exclude", "absent"], "absent: No such file"),
        (["q.pdb.gz", "--sort", "beauty"], "unknown column 'beauty'"),
        (["q.pdb.gz", "--sort", "representation"], "cannot be sorted"),
        (["q.pdb.gz", "--nope"], "No such option"),
    ],
)
def test_bad_input_gets_one_line_and_leaves_nothing(search, tmp_path, arguments, message):
    shutil.copy(structure("1znf"), "q.pdb.gz")
    result = search(*arguments)
    assert (result.exit_code != 0, result.stdout, len(result.stderr.splitlines())) == (True, "", 1)
    assert message in result.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["q.pdb.gz"]


def test_compare(run, tmp_path):
    a, b = structure("1znf"), structure("5znf")
    (row,) = rows(run("compare", a, b, "--stats", "permutation"))
    assert float(row["rc"]) == pytest.approx(ccframe.compare(a, b, stats=()).rc, abs=1e-5)
    assert {"log10_pvalue_query", "log10_pvalue_template", "rc_mean", "rc_sd", "alignment_z"} <= set(row)
    assert row["moments"].startswith("permutation")

    (tmp_path / "pairs").write_text("".join(f"{i} {i + 1}\n" for i in range(1, 20)))
    (row,) = rows(run("compare", a, b, "--alignment", "pairs", "--stats", "permutation", "--b-range", "1-20"))
    extent = [int(row[name]) for name in ("qstart", "qend", "tstart", "tend", "qlen", "tlen")]
    assert extent == [1, 19, 2, 20, 25, 20]
    assert "would overwrite pairs" in run("compare", a, b, "--alignment", "pairs", "-o", "pairs").stderr


def test_plugins_lists_what_is_registered_and_what_failed(tmp_path):
    environment = environment_with(tmp_path, toys="tests.search.toys", broken="no_such_module")
    listed = subprocess.run(
        [*COMMAND, "plugins"], env=environment, capture_output=True, text=True, check=True
    )
    for text in ("annealed", "rigid", "toys:toys", "--set skip=2", "toys:broken  ModuleNotFoundError"):
        assert text in listed.stdout


def test_plugins_as_json(run):
    assert "rc" in [each["name"] for each in json.loads(run("plugins", "--format", "json").stdout)["scorers"]]


def test_help_imports_nothing_heavy():
    heavy = {"numba", "scipy", "matplotlib", "pandas", "Bio", "pycurl", "distributed", "sqlite_utils"}
    script = "import sys, ccframe.cli; ccframe.cli.main.main(['-h'], standalone_mode=False)\n"
    script += f"print({heavy} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).endswith("set()\n")


def assert_whole(db, top):
    """Return how many queries the index holds."""
    sizes = whole_queries(db)
    assert set(sizes.values()) == {top}
    return len(sizes)


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_search_goes_on(example_library, tmp_path, stop):
    queries, db = sorted(examples.STRUCTURES.iterdir())[:8], tmp_path / "ccframe.db"
    command = [*COMMAND, "search", *queries, "-l", example_library.path, "--db", db, "--no-split"]
    command += ["--top", "35", "--aligner", "rigid", "--set", "pause=0.005", "--threads", "2"]
    keywords = {"env": environment_with(tmp_path, toys="tests.search.toys"), "text": True}
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, **keywords) as process:
        process.stdout.readline()
        process.send_signal(stop)
        _, stderr = process.communicate(timeout=60)  # it ends only when the worker processes have too
    if stop == signal.SIGINT:
        assert (process.returncode, stderr.splitlines()[-1]) == (130, "Error: interrupted")
        assert "Traceback" not in stderr
    stored = assert_whole(db, 35)
    assert 0 < stored < 8

    resumed = subprocess.run([*command, "--threads", "1"], capture_output=True, check=True, **keywords)
    assert f"{stored} of 8 queries answered from the index" in resumed.stderr
    assert (assert_whole(db, 35), len(resumed.stdout.splitlines())) == (8, 1 + 8 * 35)


def test_a_full_disk_keeps_whole_queries(search, example_library, tmp_path):
    arguments = [examples.STRUCTURES, "--no-split", "--top", "10"]
    expected = search(*arguments, "--no-db").stdout
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, limits[1]))
    try:
        full = search(*arguments)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert full.exit_code == 1
    assert full.stderr.splitlines()[-1].startswith("Error: ccframe.db: cannot write the results index")
    assert 0 < assert_whole(tmp_path / "ccframe.db", 10) < 35
    assert search(*arguments).stdout == expected


def test_an_evalue_cut_and_top_all_leave_nothing_out(search, run):
    query = structure("1a0jA")
    everything = rows(search(query, "--top", "all", "--no-db"))
    assert len({row["template"] for row in everything}) == 35
    cut = 1.001 * float(everything[24]["evalue"])
    passing = rows(search(query, "-e", cut, "--no-db"))
    expected = [(row["template"], row["evalue"]) for row in everything if float(row["evalue"]) <= cut]
    assert [(row["template"], row["evalue"]) for row in passing] == expected
    assert "--top reports only 3" in search(query, "-e", cut, "--top", 3, "--no-db").stderr
    assert len(rows(search(query))) == 20
    assert rows(run("results", "show", "-e", cut)) == passing


def test_python_has_the_columns_of_the_command(search, example_library):
    names = ["template", "rmsd", "qtmscore", "evalue"]
    printed = rows(search(structure("1a0jA"), "--top", 3, "--format-output", ",".join(names)))
    hits = ccframe.search(structure("1a0jA"), example_library, top=3)
    assert list(frame := hits.to_pandas(names)) == names
    for name in names[1:]:
        expected = pytest.approx([float(row[name]) for row in printed], rel=1e-4)
        assert frame[name].tolist() == [getattr(hit, name) for hit in hits] == expected
