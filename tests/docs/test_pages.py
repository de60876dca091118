"""The docs say what the product does."""

import re
import shlex
from dataclasses import replace
from pathlib import Path

import pytest
from click.testing import CliRunner

import ccframe
from ccframe import examples
from ccframe.build.download import default_output
from ccframe.cli import main
from ccframe.model import columns
from ccframe.report import FORMATS
from tests.docs.cli_reference import PAGE, reference
from tests.loaders.foldseek_files import write_database

ROOT = Path(__file__).resolve().parents[2]


def text_of(page):
    return (ROOT / page).read_text(encoding="utf-8")


def run_command(line, monkeypatch):
    """Runs `ccframe` and `cd`, and passes over the rest, such as `pip` and `make`. Says if ccframe ran."""
    program, *words = shlex.split(line, comments=True) or [""]
    if program == "cd" and Path(words[0]).is_dir():
        monkeypatch.chdir(words[0])
    if Path(program).name != "ccframe":
        return False
    redirected = None
    if words[-2:-1] == [">"]:
        *words, _, redirected = words
    if words[:2] == ["library", "download"]:
        # Nothing is fetched: the command line is checked, and the demo's structures stand in.
        download = main.get_command(None, "library").commands["download"]
        name = download.make_context("download", words[2:]).params["name"]
        maps = [
            replace(each, description="Protein", taxid=10090)
            for each in ccframe.load_all(examples.STRUCTURES)
        ]
        maps[0] = replace(maps[0], taxid=9606)
        database = write_database(f"{name}_db", {each.id: [each] for each in maps})
        ccframe.build_library(database, default_output(name), examples.LABELS, threads=1)
        return True
    words = [str(path) for word in words for path in (sorted(Path().glob(word)) if "*" in word else [word])]
    result = CliRunner().invoke(main, words, catch_exceptions=False)
    assert result.exit_code == 0, f"{line}\n{result.stderr}"
    if redirected:
        Path(redirected).write_text(result.stdout)
    return True


def follow(page, monkeypatch):
    """Does what a page's sh and python blocks say, in order. Returns the Python names."""
    names, ran = {}, 0
    monkeypatch.setattr("ccframe_esm.Esm.models", {"default": "8M"})  # the others are large downloads
    for language, code in re.findall(r"^```(\w*)\n(.*?)^```", text_of(page), re.MULTILINE | re.DOTALL):
        if language == "python":
            exec(compile(code, page, "exec"), names)
            ran += 1
        elif language in ("sh", "bash"):
            ran += sum(run_command(line, monkeypatch) for line in code.replace("\\\n", " ").splitlines())
    assert ran, f"{page} has nothing to run"
    return names


def test_the_readme_can_be_followed(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    follow("README.md", monkeypatch)


def test_the_tutorial_and_the_api_page_can_be_followed(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    follow("docs/tutorial.md", monkeypatch)
    page = Path("report.html").read_text(encoding="utf-8")
    assert "Convincing: fold c.2" in page and "Convincing: fold d.162" in page
    template, query = re.findall(r"^>P1;.*\n(.*)", Path("protease.pir").read_text(), re.MULTILINE)
    assert Path(template.split(":")[1]).is_file() and query.startswith("sequence:simulated_protease:")
    assert follow("docs/api.md", monkeypatch)["hits"][0].fold == "b.47"


def test_the_page_on_domains_can_be_followed(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert [row.fold for row in follow("docs/domains.md", monkeypatch)["rows"]] == ["c.2", "d.162"]


def test_the_page_on_clustering_can_be_followed(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert len(follow("docs/clustering.md", monkeypatch)["tree"]) == 3


def test_the_page_on_alignment_can_be_followed(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert len(follow("docs/alignment.md", monkeypatch)["family"].members) == 6


def test_the_sequences_page_can_be_followed(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    ccframe.build_library(examples.STRUCTURES, "scope40.h5", threads=1)
    Path("proteins.fasta").write_text(examples.SEQUENCE.read_text())
    follow("docs/sequences.md", monkeypatch)
    assert ccframe.load("maps/factor_D.rr").sequence == ccframe.load(examples.QUERY).sequence


def test_the_libraries_page_can_be_followed(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert follow("docs/libraries.md", monkeypatch)["template"].label == "b.47.1.2"


@pytest.mark.parametrize(
    "page",
    [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), *sorted(ROOT.glob("plugins/*/README.md"))],
    ids=lambda p: str(p.relative_to(ROOT)),
)
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!http)([\w./-]*)#?([\w-]*)\)", text_of(page)):
        target = page.parent / name if name else page
        assert target.exists(), name
        if anchor:
            headings = re.findall(r"^#+ (.*)", text_of(target).lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings], name


def test_the_command_reference_is_current():
    assert PAGE.read_text(encoding="utf-8") == reference(), "run: python -m tests.docs.cli_reference"


@pytest.mark.parametrize(
    ("page", "names"),
    [
        ("docs/output.md", [*columns.STANDARD, *columns.DERIVED, *FORMATS]),
        ("docs/api.md", [*ccframe.__all__, *ccframe.report.__all__]),
    ],
)
def test_every_name_is_described(page, names):
    assert [name for name in names if not re.search(rf"`[\w.]*\b{name}\b", text_of(page))] == []
