import numpy as np
import pytest

from ccframe.inputs import in_range, range_positions
from tests.loaders.protein import CA, PROBABILITIES, atom, read, read_all, text_matrix, trace

# A propeptide, a chain with an insertion and a gap, and a fused partner with numbers of its own.
NAMES = ["7A", "8A", "9A", "-1", "0", "1", "7", "8", "8B", "9", "1001", "1002", "10", "11"]
ODD = "".join(
    atom(int(name.rstrip("AB")), CA[at], code=name[-1] if name[-1] in "AB" else " ")
    for at, name in enumerate(NAMES)
)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("7A-9A", "7A 8A 9A"),
        ("A:9A-0", "9A -1 0"),
        ("7-8", "7 8"),
        ("8B-10", "8B 9 1001 1002 10"),
        ("2-8", "7 8"),
        ("1A-8A", "7A 8A"),
        ("10-500", "10 11"),
        ("11-1001", "1001 11"),
    ],
)
def test_a_segment_runs_in_the_files_order(text, expected):
    assert [NAMES[at] for at in range_positions(read(ODD), text)] == expected.split()


@pytest.mark.parametrize(
    ("content", "options"),
    [
        (ODD, {}),
        (trace("A", -3) + trace("B", shift=30), {"join_chains": True}),
        (text_matrix(PROBABILITIES), {}),
    ],
    ids=["odd", "joined", "matrix"],
)
def test_every_printed_range_selects_the_same_residues(content, options):
    protein, random = read(content, **options), np.random.default_rng(0)
    for _ in range(30):
        positions = np.flatnonzero(random.random(len(protein)) < 0.7)
        assert range_positions(protein, protein.range_text(positions)).tolist() == positions.tolist()


def test_a_printed_range_breaks_where_the_numbering_jumps():
    assert read(ODD).range_text(np.arange(6, 14)) == "7-9,1001-1002,10-11"


def test_a_range_names_its_chain_only_where_the_file_has_several():
    assert read(trace(first=5), "x_A.pdb").range_text(np.array([0, 1, 2, 9])) == "5-7,14-14"
    chains = read_all(trace("A") + trace("B", first=101, shift=30))
    assert chains[1].range_text() == "B:101-140"
    ((whole, positions),) = in_range(chains, "B:103-104")
    assert whole is chains[1]
    assert positions.tolist() == [2, 3]
