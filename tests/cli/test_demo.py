import csv

from click.testing import CliRunner

import ccframe
from ccframe import examples
from ccframe.cli import main


def test_the_demo_finds_the_fold_and_says_what_is_simulated(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = CliRunner().invoke(main, ["demo", "--format", "tsv"], catch_exceptions=False)
    hits = list(csv.DictReader(result.stdout.splitlines(), delimiter="\t"))
    assert [hit["label"] for hit in hits[:5]] == ["b.47.1.2"] * 5
    assert "simulated" in result.stderr and "model-labelled" in result.stderr
    assert not list(tmp_path.iterdir())


def test_the_demo_can_leave_its_files_but_overwrites_none(tmp_path):
    arguments = ["demo", "--keep", str(tmp_path / "demo")]
    assert CliRunner().invoke(main, arguments).exit_code == 0
    assert len(ccframe.Library(tmp_path / "demo/demo.h5")) == 35
    assert (tmp_path / "demo" / examples.SEQUENCE.name).is_file()
    query = tmp_path / "demo" / examples.TWO_DOMAIN_QUERY.name
    query.write_text("edited")
    assert "File exists" in CliRunner().invoke(main, arguments).stderr
    assert query.read_text() == "edited"
