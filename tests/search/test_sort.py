import pytest

import ccframe
from ccframe import examples
from ccframe.report import terminal
from tests.analysis.test_annotation import run, table, write_model
from tests.report.made import named_hits

QUERY = examples.STRUCTURES / "1ni7A.pdb.gz"


@pytest.fixture(scope="module")
def every(example_library):
    return ccframe.search(QUERY, example_library, top=None, exhaustive=True)


@pytest.mark.parametrize(
    ("name", "is_highest_first"),
    [
        ("qtmscore", True),
        ("bits", True),
        ("npairs", True),
        ("rmsd", False),
        ("evalue", False),
        ("label", False),
    ],
)
def test_all_that_was_aligned_is_sorted_and_nothing_else_changes(
    example_library, every, name, is_highest_first
):
    hits = ccframe.search(QUERY, example_library, top=5, exhaustive=True, sort=name)
    assert hits.values(name) == sorted(every.values(name), reverse=is_highest_first)[:5]
    assert hits.values("rank") == [1, 2, 3, 4, 5] and hits.domains[0].verdict == every.domains[0].verdict
    pairs = set(zip(every.values("template"), every.values("evalue"), strict=True))
    assert pairs >= set(zip(hits.values("template"), hits.values("evalue"), strict=True))


def test_a_costly_statistic_is_had_for_every_row(example_library):
    keywords = {"stats": ["sampled"], "exclude": list(example_library.ids)[6:]}
    values = ccframe.search(QUERY, example_library, **keywords).values("alignment_z")
    assert ccframe.search(QUERY, example_library, top=1, sort="alignment_z", **keywords)[
        0
    ].alignment_z == max(values)


def test_the_column_is_printed_and_stored_and_each_domain_has_its_own(example_library, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    words = write_model(tmp_path / "model.pdb"), "-l", example_library.path, "--sort", "qtmscore"
    rows = table("search", *words, "--top", 3)
    assert rows.qtmscore.is_monotonic_decreasing and sorted(rows.domain) == [1, 1, 1, 2, 2, 2]
    assert table("results", "show").equals(rows)
    assert "sorted by qtmscore" in run("results", "show", "--format", "table").stdout
    annotated = table("annotate", *words)
    assert annotated.closest_qtmscore.tolist() == rows.groupby("domain").qtmscore.max().tolist()
    assert annotated.qtmscore.equals(table("annotate", *words[:3]).qtmscore)


def test_without_values_the_order_stays_and_that_is_said(example_library):
    plain, hits = (ccframe.search(examples.QUERY, example_library, sort=name) for name in (None, "qtmscore"))
    assert hits.values("template") == plain.values("template")
    assert "Not sorted by qtmscore" in " ".join(hits.info.notes)
    assert not ccframe.search(QUERY, example_library, exclude=list(example_library.ids), sort="qtmscore")


def test_the_heading_says_what_orders_the_rows():
    columns = {"info": {"scorer": "fold_score"}, "fold_score": [9.0, -3.0, -1.0]}
    assert terminal.method(named_hits("abc", context_score=[9.0, 2.0, 1.0], **columns)).endswith(
        "by context_score"
    )
    assert terminal.method(named_hits("abc", context_score=columns["fold_score"], **columns)).endswith(
        "by fold_score"
    )


def test_a_data_frame_has_what_the_table_shows(every):
    heading = next(line for line in terminal.table(every) if line.startswith("rank"))
    assert set(heading.split()) <= set(every.to_pandas().columns) and "tauthor" in heading
