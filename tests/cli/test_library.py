import json
import shutil
from pathlib import Path

import pytest
from click.testing import CliRunner

import ccframe
from ccframe import examples
from ccframe.cli import main


def run(command, exit_code=0):
    result = CliRunner().invoke(main, command.split(), catch_exceptions=False)
    assert result.exit_code == exit_code, result.output
    return result


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("pdb").mkdir()
    for id in ("1ard", "1paa", "1adzA"):
        shutil.copyfile(examples.STRUCTURES / f"{id}.pdb.gz", f"pdb/{id}.pdb.gz")
    shutil.copyfile(examples.STRUCTURES / "1znf.pdb.gz", "1znf.pdb.gz")
    shutil.copyfile(examples.LABELS, "labels.tsv")


def test_build_add_subset_prepare_and_info():
    built = run("library build pdb --labels labels.tsv -o a.h5")
    assert (built.stdout, built.stderr) == ("", "Wrote a.h5: 3 templates, 3 labelled\n")
    run("library add a.h5 1znf.pdb.gz --labels labels.tsv")
    Path("drop.txt").write_bytes("# homologues\r\n1paa\r\n".encode("utf-8-sig"))
    run("library subset a.h5 -o b.h5 --label g.37 --exclude-ids drop.txt --min-length 15")
    run("library prepare b.h5 --representation binary")
    info = json.loads(run("library info b.h5 --format json").stdout)
    assert (info["templates"], info["residues"], info["folds"], info["scheme"]) == (2, 54, 1, "scope")
    assert [each["representation"] for each in ccframe.Library("b.h5").documents["preparations"]] == [
        "binary"
    ]
    assert "templates       2\n" in run("library info b.h5").stdout
    assert run("library info b.h5 --list").stdout.splitlines()[1] == "1ard\tg.37.1.1\t29\tpdb/1ard.pdb.gz"


def test_load_options_reach_the_loaders():
    run("library build 1znf.pdb.gz --range 3-20 -o a.h5")
    assert len(ccframe.Library("a.h5")[0]) == 18


def test_the_exit_code_says_that_files_were_skipped():
    Path("pdb/empty.pdb").touch()
    assert "skipped pdb/empty.pdb: the file is empty" in run("library build pdb -o a.h5", 3).stderr
    assert len(ccframe.Library("a.h5")) == 3


@pytest.mark.parametrize(
    ("command", "exit_code", "cause"),
    [
        ("build absent -o a.h5", 1, "absent: No such file"),
        ("build labels.tsv -o a.h5", 1, "labels.tsv: not a map or a structure"),
        ("build pdb -o a.h5 --labels absent.txt", 1, "absent.txt: No such file"),
        ("build pdb -o a.h5 --labels 1znf.pdb.gz", 1, "1znf.pdb.gz, line 1"),
        ("build pdb -o a.h5 --scheme pfam", 2, "--scheme"),
        ("build pdb -o labels.tsv", 1, "--force"),
        ("add a.h5 pdb", 1, "a.h5: cannot open the library"),
        ("subset labels.tsv -o a.h5 --ids absent.txt", 1, "absent.txt: No such file"),
        ("info labels.tsv", 1, "labels.tsv is not a ccframe library"),
    ],
)
def test_bad_input_gets_one_line_and_writes_nothing(command, exit_code, cause):
    before = sorted(Path().iterdir())
    [line] = run(f"library {command}", exit_code).stderr.splitlines()
    assert cause in line
    assert sorted(Path().iterdir()) == before


@pytest.mark.parametrize("option", ["--ids", "--exclude-ids"])
def test_a_list_of_ids_is_not_written_over(option):
    run("library build pdb -o a.h5")
    Path("ids.txt").write_text("1ard\n")
    run(f"library subset a.h5 {option} ids.txt -o ids.txt --force", 2)
    assert Path("ids.txt").read_text() == "1ard\n"


@pytest.mark.parametrize(("name", "template"), [("results-v1.db", "5znf"), ("results-v2.db", "1ldmA1")])
def test_hits_are_found_in_an_index_that_is_not_upgraded(name, template):
    shutil.copyfile(Path(__file__).parents[1] / "data" / name, name)
    header, row = run(f"results find --db {name} --template {template}").stdout.splitlines()
    found = dict(zip(header.split("\t"), row.split("\t"), strict=True))
    assert (found["template"], found["prob"]) == (template, "")


def test_one_command_upgrades_libraries_and_indexes():
    for name in ("library-v1.h5", "results-v1.db"):
        shutil.copyfile(Path(__file__).parents[1] / "data" / name, name)
    command = "library upgrade library-v1.h5 results-v1.db"
    assert run(command).stderr == "Upgraded library-v1.h5\nUpgraded results-v1.db\n"
    assert run(command).stderr == "library-v1.h5 is current\nresults-v1.db is current\n"
    assert "absent.h5" in run("library upgrade absent.h5", 1).stderr
