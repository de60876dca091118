from dataclasses import replace

import numpy as np
import pytest

import ccframe
from ccframe import InputError, Map, OptionError, examples, stats
from ccframe.inputs.alignment_files import read_alignment
from ccframe.report import write
from tests.search import toys


@pytest.fixture
def fingers(example_library):
    return example_library["1znf"], example_library["5znf"]


def test_compare_agrees_with_the_search(example_library):
    found = ccframe.search(examples.QUERY, example_library, top=1)[0]
    hit = ccframe.compare(examples.QUERY, example_library[found.template], stats=())
    assert (hit.alignment, hit.rc) == (found.alignment, found.rc)
    assert not {"evalue", "significant", "alignment_z"} & set(hit.columns)


def test_compare_gives_the_statistics_and_says_how(fingers):
    a, b = fingers
    hit, moments = ccframe.compare(a, b), stats.alignment_moments(a, b)
    assert (hit.rc_mean, hit.rc_sd, hit.moments) == (
        pytest.approx(moments.mean),
        pytest.approx(moments.sd),
        "exact",
    )
    assert hit.alignment_z == pytest.approx((hit.rc - moments.mean) / moments.sd)
    for side, protein in (("query", a), ("template", b)):
        expected = stats.log10_pvalue(hit.rc, np.count_nonzero(np.triu(protein.to_dense(), 1)))
        assert hit.columns[f"log10_pvalue_{side}"] == pytest.approx(expected)
    assert ccframe.compare(a, b, stats=["permutation"]).moments.startswith("permutation")
    with pytest.raises(OptionError, match="both fill the column"):
        ccframe.compare(a, b, stats=["exact", "sampled"])


def test_the_papers_protocol_filters_no_pair_away(fingers):
    hit = ccframe.compare(*fingers, protocol="paper", alignment=[(0, 0)], stats=())
    assert (hit.rc, hit.info["representation"]) == (0, "binary")


def test_a_given_alignment(fingers):
    pairs = toys.diagonal(*map(len, fingers), skip=2)
    hit = ccframe.compare(*fingers, alignment=pairs, stats=())
    assert hit.rc == pytest.approx(ccframe.congruence(*fingers, pairs))
    assert (hit.aligner_score, hit.info["aligner"]) == (None, "given")
    with pytest.raises(InputError, match="not increasing"):
        ccframe.compare(*fingers, alignment=pairs[::-1])
    with pytest.raises(OptionError, match="needs no aligner"):
        ccframe.compare(*fingers, alignment=pairs, aligner="annealed")


def test_either_map_is_told_that_it_has_no_contacts(fingers):
    for pair in ((fingers[0], toys.without_contacts()), (toys.without_contacts(), fingers[0])):
        with pytest.raises(InputError, match="bare has no contacts"):
            ccframe.compare(*pair)


def test_our_own_fasta_is_read_back(fingers, tmp_path):
    hit = ccframe.compare(*fingers, stats=())
    write(hit, tmp_path / "pair.fasta")
    assert ccframe.compare(*fingers, alignment=tmp_path / "pair.fasta", stats=()).alignment == hit.alignment


A, B = (Map(id, "weights", scores=np.eye(len(s)), sequence=s) for id, s in (("a", "MKVLAG"), ("b", "KVWLAG")))


@pytest.mark.parametrize(
    "text",
    [
        ">x\nMKV-LAG\n>y\n-KVWLA-\n",
        ">x\nKV-\nLA\n\n>y\nkvwla\n",
        ">b\nKVWLA\n>c\nAAAAA\n>a first\nKV.LA\n",
        '(":" denotes aligned residue pairs)\nMKV-LAG-\n :: ::  \n-KVWLA-G\n\n',
        "TMP 0_1 3 0:0\nMAX 0_2_0\ta.map\tb.map\t3\t-1.5\t2.5\t4\t1:0\t2:1\t3:3\t4:4\n",
        "2 1\n3 2\n4 4\n5 5",
        "Template,Query\n1.0,2.0\n2.000e+00,3.000e+00\n4,4\n5,5\n",
        '\ufeff"query";"template"\r\n2;1\r\n3;2\r\n;\r\n4;4\r\n5;5\r\n',
    ],
)
def test_alignment_files(tmp_path, text):
    (tmp_path / "file").write_bytes(text.encode())
    assert list(read_alignment(tmp_path / "file", A, B)) == [(1, 0), (2, 1), (3, 3), (4, 4)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "aligns no residues"),
        ("0 0\n1 1\n", "line 1: 0 0 is out of range; positions count from 1"),
        ("1 1\n3 3\n2 4\n", "line 3: the alignment is not increasing"),
        ("1 1\n2 2 0.5\n", "line 2 cannot be read"),
        (">x\nKVWLA\n>y\nKV-LA\n", "not in the sequence of a.*other order"),
        (">x\nKVL\n>y\nKV\n", "3 and 2 columns"),
        (">x\nKVL\n", "it has 1 sequences"),
        ("MAX 0 a b 1 1 1 1 9:9\n", "out of range"),
        ("MAX 0 a b 1 1 1 1 0:0\n" * 2, "holds 2 alignments"),
    ],
)
def test_bad_alignment_files(tmp_path, text, message):
    (tmp_path / "file").write_text(text)
    with pytest.raises(InputError, match=f"file: .*{message}"):
        read_alignment(tmp_path / "file", A, B)


def test_a_local_row_cannot_be_placed_without_a_sequence(tmp_path):
    (tmp_path / "file").write_text(">x\nKV-LA\n>y\nKVWLA\n")
    with pytest.raises(InputError, match="could start in several places of a; give all 6"):
        read_alignment(tmp_path / "file", replace(A, sequence=None), B)


@pytest.mark.parametrize(
    "name",
    ["tmalign/globins", "tmalign/globins_cpp", "usalign/globins", "usalign/outfmt1", "map_align/globins"],
)
def test_what_the_real_programs_printed(shared_data, name):
    a, b = (ccframe.load(shared_data / f"recorded/tmalign/{id}.clean.pdb") for id in ("d1asha_", "d1mbaa_"))
    assert len(read_alignment(shared_data / f"recorded/{name}.stdout", a, b)) == 141
