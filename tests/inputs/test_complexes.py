"""Copies and cleaved chains, made from the example structures."""

from dataclasses import replace

import numpy as np
import pytest

import ccframe
from ccframe import LoadOptions
from ccframe.inputs.complexes import group_identical
from ccframe.model.numbering import numbering_of
from tests.report.made import rows_of, written


def write_chains(path, chains):
    """`chains` are (name, first residue number, map)."""
    lines = [
        f"ATOM  {1:5} {atom:^4} ALA {name}{first + n:4}    {x:8.3f}{y:8.3f}{z:8.3f}  1.00 20.00           C"
        for name, first, protein in chains
        for n in range(len(protein))
        for atom, (x, y, z) in (("CA", protein.ca[n]), ("CB", protein.cb[n]))
    ]
    path.write_text("\n".join(lines) + "\n")
    return path


def moved(protein, by):
    return replace(protein, ca=protein.ca + by, cb=protein.cb + by)


def test_identical_chains_are_searched_once_and_listed_together(example_library, tmp_path):
    one, other = example_library["1lfmA"], example_library["4cupA"]
    chains = [("A", 1, one), ("B", 1, moved(other, 100)), ("C", 1, moved(one, 200))]
    path, db = write_chains(tmp_path / "x.pdb", chains), tmp_path / "x.db"
    for _ in range(2):  # the second time from the index
        found = list(ccframe.search_many(path, example_library, top=1, db=db))
        listed = [(row["query"], row["copies"]) for hits in found for row in rows_of(written(hits))]
        assert listed == [("x_A", "x_C"), ("x_B", "")]
    named = ccframe.search_many(path, example_library, top=1, load_options=LoadOptions(chain="A,C"))
    assert [hits.query.id for hits in named] == ["x_A", "x_C"]


def test_copies_may_lack_an_end_or_be_numbered_on_but_not_differ_in_letters_or_shape(example_library):
    one = replace(example_library["1a0jA"], id="one")
    variants = {
        "shorter": one.take(np.arange(6, len(one))),
        "renumbered": replace(one, numbering=numbering_of(np.arange(len(one)) + 501)),
        "mutant": replace(one, sequence="W" + one.sequence[1:]),
        "refolded": replace(one, ca=one.ca[::-1]),
        "half": one.take(np.arange(100)),
    }
    groups = group_identical([one, *(replace(each, id=id) for id, each in variants.items())])
    assert groups == {0: ("shorter", "renumbered"), 3: (), 4: (), 5: ()}


@pytest.mark.parametrize("start", [0, 100, 202])
def test_chains_that_differ_by_a_small_domain_are_no_copies(example_library, start):
    whole = example_library["1a0jA"]
    is_kept = ~np.isin(np.arange(len(whole)), np.arange(start, start + 21))
    masked = replace(whole, ca=np.where(is_kept[:, None], whole.ca, np.nan))
    for less in (whole.take(np.flatnonzero(is_kept)), masked):
        assert group_identical([less, whole]) == group_identical([whole, less]) == {0: (), 1: ()}
    assert group_identical([masked, masked]) == {0: ("1a0jA",)}


@pytest.mark.parametrize(("first", "shift", "is_cleaved"), [(133, 0, True), (1, 0, False), (133, 60, False)])
def test_a_cleaved_chain_gets_a_pointer(example_library, tmp_path, first, shift, is_cleaved):
    whole = example_library["1a0jA"]
    head, tail = whole.take(np.arange(130)), whole.take(np.arange(132, len(whole)))
    path = write_chains(tmp_path / "x.pdb", [("B", 1, head), ("C", first, moved(tail, shift))])
    notes = [note for chain in ccframe.load_all(path) for note in chain.notes]
    assert sum("--chain B,C --join-chains" in note for note in notes) == is_cleaved
    assert len(ccframe.load(path, chain="B,C", join_chains=True)) == len(whole) - 2
