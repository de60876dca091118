"""Multiple alignments, mostly of members made from one protein, whose correspondences are known."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array
from scipy.spatial.transform import Rotation

import ccframe
from ccframe import InputError, Map, OptionError, examples
from ccframe.analysis.family.progressive import progressive

PROTEASES = ("1a0jA", "1cghA", "1eq9A", "1gvkB")


def variants(protein, count, seed=0):
    """Moved and shaken copies without letters, each lacking its ends and a stretch; and what each kept."""
    random, members, kept = np.random.default_rng(seed), [], []
    for number in range(count):
        positions = np.arange(random.integers(6), len(protein) - random.integers(6))
        kept.append(np.delete(positions, np.arange(6) + random.integers(10, len(positions) - 16)))
        part, turn = protein.take(kept[-1]), Rotation.random(random_state=random)
        noise = random.normal(random.normal(0, 20, 3), 0.3, part.ca.shape)
        ca, cb = turn.apply(part.ca + noise), turn.apply(part.cb + noise)
        members.append(Map(f"v{number}", "coordinates", ca=ca, cb=cb))
    return members, kept


def share_right(family, kept):
    pairs = [(a, b, family.alignment(a, b).pairs.T) for a in range(len(kept)) for b in range(a)]
    right = sum(np.count_nonzero(kept[a][i] == kept[b][k]) for a, b, (i, k) in pairs)
    return right / sum(len(np.intersect1d(kept[a], kept[b])) for a, b, _ in pairs)


def has_every_residue(rows, lengths):
    in_order = (
        np.array_equal(row[row >= 0], np.arange(length)) for row, length in zip(rows, lengths, strict=True)
    )
    return all(in_order) and (rows >= 0).any(axis=0).all()


def test_structures_and_maps_align_as_they_were_made(example_library):
    members, kept = variants(example_library["1mldA1"], 5)
    members[0] = Map("distances", "distances", distances=members[0].distance_matrix())
    members[1] = Map("contacts", "probabilities", scores=1.0 * (members[1].distance_matrix() < 8))
    members[2].ca[40:43] = members[2].cb[40:43] = np.nan
    family = ccframe.align(members, threads=1)
    assert has_every_residue(family.rows, map(len, members)) and not family.unrelated
    assert share_right(family, kept) > 0.95
    assert list(family.superpositions) == [2, 3, 4]
    # Two points that are each 0.3 Å off along three axes.
    assert np.nanmedian(family.deviation) == pytest.approx(0.3 * np.sqrt(6), rel=0.15)
    assert np.array_equal(family.rows, ccframe.align(members, threads=2).rows)


def test_a_large_family_needs_few_pairs(example_library, monkeypatch):
    from ccframe.aligners import posteriors

    monkeypatch.setattr("ccframe.analysis.family.partners.LANDMARKS", 3)
    monkeypatch.setattr("ccframe.analysis.family.partners.NEIGHBOURS", 2)
    counts, real = [], posteriors.posteriors
    monkeypatch.setattr(
        posteriors, "posteriors", lambda *given: counts.append(len(given[-1])) or real(*given)
    )
    members, kept = variants(example_library["1lfmA"], 30)
    family = ccframe.align([*members, example_library["7cfnN"]], threads=1)
    assert share_right(family, kept) > 0.95 and family.unrelated == ["7cfnN"]
    assert len(counts) == 31 and max(counts) <= 6


def test_the_catalytic_triad_lines_up_with_a_predicted_map(example_library):
    family = ccframe.align(examples.QUERY, library=example_library, ids=PROTEASES, threads=1)
    for number, letter in ((57, "H"), (102, "D"), (195, "S")):  # as chymotrypsin's are numbered
        (column,) = np.flatnonzero(
            family.rows[1] == family.members[1].numbering["number"].tolist().index(number)
        )
        assert {row[column] for row in family.sequences.values()} == {letter}
        assert family.agreement[column] > 0.9
    assert np.nanmin(family.agreement) < 0.6
    rc = ccframe.congruence(family.members[1], family.members[2], family.alignment(1, 2))
    assert family.distances[1, 2] == pytest.approx(1 - rc, abs=1e-4)


@pytest.mark.parametrize("stranger", ["1lfmA", "no contacts"])
def test_a_stranger_is_named_and_moves_nothing(example_library, caplog, stranger):
    members = [example_library[id] for id in PROTEASES]
    alone = ccframe.align(members, threads=1)
    assert not caplog.text
    odd = (
        example_library[stranger]
        if stranger in example_library
        else Map("0", "probabilities", scores=np.zeros((40, 40)))
    )
    family = ccframe.align([odd, *members], threads=1)
    assert family.unrelated == [odd.id] and odd.id in caplog.text
    assert has_every_residue(family.rows, map(len, family.members))
    theirs = (family.rows[1:] >= 0).any(axis=0)
    assert np.array_equal(family.rows[1:, theirs], alone.rows)
    assert family.deviation[theirs] == pytest.approx(alone.deviation, abs=0.3, nan_ok=True)
    assert 0 in family.tree[-1, :2]


def test_hits_are_passed_on_and_ids_are_kept_apart(example_library):
    query = replace(example_library["1ard"], id="1paa")
    family = ccframe.align(hits := ccframe.search(query, example_library, top=4, threads=1))
    assert family.ids == ["1paa", *(id.replace("1paa", "1paa_2") for id in hits.values("template"))]
    assert ccframe.align([replace(query, id="#a b|c"), query]).ids == ["_a_b|c", "1paa"]


@given(st.lists(st.integers(1, 9), min_size=2, max_size=5), st.integers(0, 99))
def test_any_links_keep_every_residue_in_order(lengths, seed):
    random, count = np.random.default_rng(seed), len(lengths)
    links = [csr_array(1.0 * (random.random((length, sum(lengths))) < 0.08)) for length in lengths]
    tree = np.array([(count + step - 1 if step else 0, step + 1) for step in range(count - 1)])
    assert has_every_residue(progressive(links, tree), lengths)


def test_refusals(example_library):
    with pytest.raises(InputError, match="two members"):
        ccframe.align(examples.QUERY)
    with pytest.raises(InputError, match="no template 'absent'"):
        ccframe.align(library=example_library, ids=["1ard", "absent"])
    with pytest.raises(OptionError, match="need a library"):
        ccframe.align(ids=["1ard", "1paa"])
    with pytest.raises(InputError, match="at most 5,000 members"):
        ccframe.align([example_library["1ard"]] * 5001)
