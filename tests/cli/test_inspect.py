import json

from click.testing import CliRunner

from ccframe.cli import main
from tests.inputs.test_ranges import ODD
from tests.loaders.protein import COUPLINGS, text_matrix, trace


def inspect(*arguments):
    return CliRunner().invoke(main, ["inspect", *map(str, arguments)])


def test_it_says_how_a_file_was_understood(tmp_path):
    (path := tmp_path / "a.mat").write_text(text_matrix(COUPLINGS))
    assert "read as couplings" in inspect(path).stdout
    (summary,) = json.loads(inspect(path, "--kind", "weights", "--range", "3-12", "--format", "json").stdout)
    facts = [
        summary[name] for name in ("id", "kind", "length", "numbering", "listed_pairs", "representation")
    ]
    assert facts == ["a", "weights", 10, "3-12", 45, "as-is"]


def test_its_numbering_is_a_range_that_selects_every_residue(tmp_path):
    (path := tmp_path / "a.pdb").write_text(ODD)
    (summary,) = json.loads(inspect(path, "--format", "json").stdout)
    assert summary["numbering"] == "A:7A-9A,A:-1-1,A:7-9,A:1001-1002,A:10-11"
    assert json.loads(inspect(path, "--format", "json", "--range", summary["numbering"]).stdout) == [summary]


def test_a_bad_file_is_one_line_and_does_not_hide_the_others(tmp_path):
    lines = trace().splitlines(keepends=True)
    (tmp_path / "a.pdb").write_text("".join(lines[:8] + lines[12:18]))
    (tmp_path / "b.pdb").touch()
    alone, both = inspect(tmp_path / "b.pdb"), inspect(tmp_path)
    assert (alone.exit_code, alone.stderr) == (1, f"Error: {tmp_path}/b.pdb: the file is empty\n")
    assert (both.exit_code, both.stderr.count("\n")) == (3, 1)
    assert "A:1-8,A:13-18" in both.stdout
    assert "chain breaks    1" in both.stdout
