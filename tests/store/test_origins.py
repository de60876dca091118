import shutil
import tarfile
from pathlib import Path

import pytest

from ccframe import examples
from tests.analysis.test_annotation import run


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """A library and an index, made by relative paths."""
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder := tmp_path_factory.mktemp("project"))
        files = {"templates/a": "1ard", "templates/b": "1paa", "c": "5znf", "queries/q": "1znf", "r": "1adzA"}
        for name, source in files.items():
            Path(name).parent.mkdir(exist_ok=True)
            shutil.copy(examples.STRUCTURES / f"{source}.pdb.gz", f"{name}.pdb.gz")
        with tarfile.open("more.tar", "w") as archive:
            archive.add("c.pdb.gz")
        run("library", "build", "templates", "more.tar", "-o", "lib.h5", "--threads", 1)
        for query in ("queries", "r.pdb.gz", "c.pdb.gz"):
            run("search", query, "-l", "lib.h5", "--top", 1, "--threads", 1)
    return folder


@pytest.mark.parametrize("command", ["search", "annotate", "results export"])
@pytest.mark.parametrize("is_inside", [True, False])
def test_no_output_replaces_a_stored_query_or_a_template(project, monkeypatch, command, is_inside):
    monkeypatch.chdir(project if is_inside else project.parent)
    words = [*command.split(), "--db", project / "ccframe.db", "--format", "tsv"]
    if command != "results export":
        words += [project / "c.pdb.gz", "-l", project / "lib.h5", "--threads", 1]
    for name in ("queries/q.pdb.gz", "r.pdb.gz", "templates/a.pdb.gz", "templates/b.pdb.gz", "more.tar"):
        before = (project / name).read_bytes()
        assert "would overwrite" in run(*words, "-o", project / name, code=2).stderr
        assert (project / name).read_bytes() == before
    for name in ("queries/hits.tsv", "a.pdb.gz"):
        (project / name).write_text("old")
        run(*words, "-o", project / name)
        assert (project / name).read_text().startswith("query")
