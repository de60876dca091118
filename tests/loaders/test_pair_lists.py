import numpy as np
import pytest
from numpy.testing import assert_allclose

from ccframe import InputError
from ccframe.loaders.distograms import RMODE_2_EDGES
from tests.loaders.protein import (
    COUPLINGS,
    DISTANCES,
    LENGTH,
    PAIRS,
    PROBABILITIES,
    SEQUENCE,
    distogram,
    read,
    read_all,
    rows,
)

RR = rows("{i} {j} 0 8 {v}")
CASP = f"PFRMAT RR\nTARGET 1234\nREMARK 1 2\nMETHOD\nMODEL  1\n{SEQUENCE[:25]}\n{SEQUENCE[25:]} \n{RR}END\n"
RAW = (COUPLINGS - 0.2) * 40 * (COUPLINGS > 0)

PROBABILITY_LISTS = {
    "casp": CASP,
    "casp, RMODE 1": "PFRMAT RR\nRMODE 1\nMODEL 1\n" + rows("{i} {j} {v}") + "END",
    "metapsicov": RR,
    "pconsc": rows("{i} {j} {v} "),
    "from 0": rows("{i} {j} {v}", base=0),
    "lower triangle": rows("{j} {i} {v}"),
    "both triangles": rows("{i} {j} {v}\n{j} {i} {v}"),
    "savetxt": rows("{i:e} {j:e} {v:e}"),
    "gremlin server": "i\tj\ti_id\tj_id\tr_sco\ts_sco\tprob\n"
    + rows("{i}\t{j}\t{i}_{a}\t{j}_{b}\t9\t4\t{v}"),
    "csv": "Residue 1,Residue 2,Probability\n" + rows("{i},{j},{v}"),
    "csv with a title": "My contacts,,\n,,\nres1,res2,score\n" + rows("{i},{j},{v}") + ",,\n",
    "csv, a title and no header": "My contacts,,\n" + rows("{i},{j},{v}"),
    "csv, with letters": "AA 2,Res 2,AA 1,Res 1,Contact probability\n" + rows("{b},{j},{a},{i},{v}"),
    "csv, quoted": '"i","j","p"\n' + rows('"{i}","{j}","{v}"'),
    "csv, reordered": "p,note,j,i\n" + rows('{v},"a, b",{j},{i}'),
    "csv from pandas": ",a,b,confidence\n" + rows("7,{i},{j},{v}"),
    "csv with bounds": "i,j,d1,d2,p\n" + rows("{i},{j},0,8,{v}"),
    "csv, decimal commas": "i;j;p\n" + rows("{i};{j};{v}").replace(".", ","),
    "tsv, decimal commas": "Residue 1\tResidue 2\tp\n" + rows("{i}\t{j}\t{v}").replace(".", ","),
    "windows": "\ufeff" + CASP.replace("\n", "\r\n\r\n").replace(" ", "\t"),
    "old mac": CASP.replace("\n", "\r"),
    "comments": "# made by me\n" + RR + "# done\n",
}
COUPLING_LISTS = {
    "psicov": (rows("{i} {j} 0 8 {v}", RAW), RAW),
    "ccmpred as rr": ("PFRMAT RR\n" + rows("{i} {j} 0 8 {v}", COUPLINGS) + "END\n", COUPLINGS),
    "plmdca": (rows("{i},{j},{v}", COUPLINGS), COUPLINGS),
    "freecontact": (rows("{i} {a} {j} {b} 0.5 {v}", RAW), RAW),
    "plmc": (rows("{i} - {j} - 0 {v}", RAW), RAW),
    "evcouplings": ("i,A_i,j,A_j,fn,cn,probability\n" + rows("{i},{a},{j},{b},0,{v},1", RAW, 123), RAW),
    "gremlin_cpp": ("i j raw apc ii jj\n" + rows("{i} {j} 5 {v} {a}1 {b}2", RAW, 0), RAW),
}


@pytest.mark.parametrize("name", PROBABILITY_LISTS)
def test_probabilities(name):
    protein = read(PROBABILITY_LISTS[name])
    assert protein.kind == "probabilities"
    assert_allclose(protein.scores, PROBABILITIES, atol=1e-6)


@pytest.mark.parametrize("name", COUPLING_LISTS)
def test_couplings(name):
    text, expected = COUPLING_LISTS[name]
    protein = read(text)
    assert protein.kind == "couplings"
    assert_allclose(protein.scores, expected, atol=1e-5)


def test_sequences_come_from_the_header_or_the_rows():
    for text in (CASP, PROBABILITY_LISTS["gremlin server"], COUPLING_LISTS["freecontact"][0]):
        assert read(text).sequence == SEQUENCE
    assert read(RR).sequence is None
    assert read("PFRMAT RR\nMKTAYIA\nEND\n1 9 0 8 0.9\nEND\n").sequence == "MKTAYIAEND"


def test_a_region_keeps_its_numbers_and_is_placed_in_a_longer_sequence():
    text, expected = COUPLING_LISTS["evcouplings"]
    assert read(text).numbering["number"].tolist() == list(range(123, 123 + LENGTH))
    for before in (122, 3):
        protein = read(text, sequence="W" * before + SEQUENCE + "WW")
        assert_allclose(protein.scores[before:-2, before:-2], expected, atol=1e-5)
    with pytest.raises(InputError, match="line 2: it has M where the sequence has W"):
        read(text, sequence="W" * LENGTH)


def test_each_chain_of_a_complex_is_a_map():
    text = "i,j,segment_i,segment_j,p\n1,9,A,A,0.9\n2,7,B,B,0.8\n3,30,A,B,0.7\n"
    first, second = read_all(text)
    assert (first.id, len(first), second.id, len(second)) == ("x_A", 9, "x_B", 7)
    assert read(text, chain="B").scores[1, 6] == pytest.approx(0.8)


def test_rmode_2():
    bins = distogram(RMODE_2_EDGES)
    lines = (f"{i + 1} {j + 1} {bins[i, j, :3].sum()} {' '.join(map(str, bins[i, j]))}\n" for i, j in PAIRS)
    protein = read("PFRMAT RR\nRMODE  2\nMODEL 1\n" + "".join(lines) + "END\n")
    assert np.array_equal(protein.scores, (DISTANCES < 8) & (DISTANCES > 0))
    assert np.array_equal(np.isnan(protein.distances), DISTANCES > 20)
    assert np.nanmax(np.abs(protein.distances - DISTANCES)[DISTANCES > 3]) <= 1


@pytest.mark.parametrize("template", ["{i} {j} 0 9 {d}", "{i} {j} {low} {high} 1.0", "{i} {j} 0 {d} 0.2"])
def test_distances_in_rr_clothing(template):
    near = [(i, j, DISTANCES[i, j]) for i, j in PAIRS if 5.3 < DISTANCES[i, j] < 7 and j - i > 2]
    protein = read(
        "\n".join(template.format(i=i + 1, j=j + 1, d=d, low=d - 1, high=d + 1) for i, j, d in near)
    )
    assert protein.kind == "distances"
    assert_allclose([protein.distances[j, i] for i, j, _ in near], [d for *_, d in near], atol=1e-5)
    assert np.isnan(protein.distances[0, 15])


def test_the_top_of_a_raw_list_is_not_taken_for_distances():
    assert read("1 9 0 8 7.5\n2 12 0 8 7.1\n3 14 0 8 6.6\n4 15 0 8 5.9\n").kind == "couplings"


def test_doubts_are_noted():
    assert "every pair is a contact" in str(read("1 9\n2 12\n").notes)
    assert "may be truncated" in str(read("1 9 0 8 0.95\n2 12 0 8 0.9").notes)


def test_of_several_thresholds_only_8_counts():
    assert_allclose(read(rows("{i} {j} 0 8 {v}\n{i} {j} 0 12 1")).scores, PROBABILITIES, atol=1e-6)


def test_pairs_without_scores_are_contacts():
    protein = read("1 9\n4 12 \n")
    assert np.argwhere(np.triu(protein.scores) == 1).tolist() == [[0, 8], [3, 11]]
    assert "count from 1" in protein.notes[1]


def test_options_settle_the_base_the_column_and_the_length():
    assert read("1 9\n4 12\n", index_base=0).scores[1, 9] == 1
    assert_allclose(read(rows("{i} {j} 7 {v}"), column="4").scores, PROBABILITIES, atol=1e-6)
    assert read(COUPLING_LISTS["evcouplings"][0], column="Probability").kind == "probabilities"
    assert len(read(RR, sequence=SEQUENCE + "GG")) == LENGTH + 2


def test_a_probability_past_1_is_clipped_and_told():
    protein = read("i j p\n1 9 1.828\n2 10 0.5\n")
    assert protein.scores.max() == 1
    assert "above 1" in protein.notes[0]


def test_map_align():
    protein = read("LEN\t12\nCON\t0\t9\t1.5\nCON 2 11 0.25\n\nPRF\t1\tK\tH\t0.1\t0.9\n")
    assert (protein.kind, protein.sequence) == ("weights", "XKXXXXXXXXXX")
    assert (protein.to_dense()[9, 0], protein.to_dense()[2, 11], protein.to_dense().sum()) == (1.5, 0.25, 3.5)
    assert not read("LEN 12\n").scores.any()


def test_map_align_with_its_highest_index_for_a_length():
    assert len(read("LEN 9\nCON 0 9 1\n")) == 10
    assert read("LEN 9\nCON 1 9 1\n", index_base=1).scores[0, 8] == 1
    assert read("LEN 9\nCON 1 9 1\n", index_base=0).scores[1, 9] == 1


def test_aleigen():
    protein = read("45\n1 34\n20 39\n")
    assert (len(protein), protein.scores[1, 34], protein.scores.sum()) == (45, 1, 4)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1 9 0 8 0.9\n\n2 10 0 8 O.8\n", r"x, line 3: 'O.8' is not a number"),
        ("1 9 0 8 0.9\n2 10 0\n", "line 2: 3 fields"),
        ("1 9 0 8 0.9\n" * 3 + "2 10 0 8 0.8 3\n", "line 4: 6 fields"),
        ("1 9 0 8 0.9\n2 10 0 8 inf\n", "line 2: inf is not a score"),
        ("1 9 0 8 0.9\n2.5 10 0 8 0.8\n", "line 2: 2.5 is not a residue number"),
        ("1O 9 0 8 0.9\n2 10 0 8 0.8\n", "line 1: '1O' is not a number"),
        ("1 9 0 8 0.9\n2 2000000000 0 8 0.8\n", "line 2: .* past the limit of 5,000"),
        ("PFRMAT RR\n0 9 0 8 0.9\nEND\n", "line 2: residue 0.*--index-base"),
        ("MKTAYIA\n1 9 0 8 0.9\n", "line 2: residue 9 is past the end of the 7"),
        ("PFRMAT RR\nMODEL 1\nMKTAYIA\nEND\n", "no contacts"),
        (CASP[:-6], "truncated"),
        (CASP + CASP, "rows go on after"),
        ("1 9 0 3.5 0.9\n", "not a contact map"),
        (rows("{i} {j} 0 4 0.5\n{i} {j} 4 6 0.2\n{i} {j} 6 8 0.1"), "several distance bins"),
        ("1,9,0.8\n2,10,\n3,11,\n", "line 2: most rows have no score"),
        ("1 9 0.3 0.9\n", "column 3 or 4; choose with --column"),
        ("1,2,-2.4e-16\n1,3,1e-17\n", "degenerate"),
        ("1 9 0.31\n2 12 0.22\n3 14 0.2\n", "--kind"),
        ("i j p\n1 9 95\n", "not probabilities"),
        ("LEN 9\nCON 1 9 1\n", "line 2: .*--index-base"),
        ("LEN 9\nCON 1 12 1\n", "line 2: residue 12 is past the end"),
        ("LEN 9\nCON 1\n", "line 2"),
        ("LEN 2000000000\nCON 1 9 1\n", "past the limit"),
        ("CON 1 9 1\n", "no LEN"),
    ],
    ids=lambda value: value[:25],
)
def test_refusals(text, message):
    with pytest.raises(InputError, match=message):
        read(text)


@pytest.mark.parametrize("absent", ["n/a", "NaN"])
def test_a_map_align_pair_without_a_score_is_left_out(absent):
    protein = read(f"LEN 40\nCON 0 9 {absent}\nCON 1 10 0.5\n")
    assert np.argwhere(np.triu(protein.scores)).tolist() == [[1, 10]]
    assert "1 pairs have no score, and are left out" in protein.notes


@pytest.mark.parametrize("at", [0, 100, -1])
@pytest.mark.parametrize("absent", ["", "n/a", "NA", "#N/A", "nan", "-", "None"])
@pytest.mark.parametrize(
    ("header", "template"),
    [("", "{i} {j} 0 8 {v}"), ("i,j,probability\n", "{i},{j},{v}"), ("i\tj\tp\tnote\n", "{i}\t{j}\t{v}\tok")],
)
def test_a_pair_without_a_score_is_left_out(header, template, absent, at):
    lines, (i, j) = rows(template).splitlines(keepends=True), PAIRS[at]
    lines[at] = template.format(i=i + 1, j=j + 1, v=absent) + "\n"
    protein, expected = read(header + "".join(lines)), PROBABILITIES.copy()
    expected[i, j] = expected[j, i] = 0
    assert_allclose(protein.scores, expected, atol=1e-6)
    assert "1 pairs have no score, and are left out" in protein.notes
