import numpy as np
import pytest
from numpy.testing import assert_allclose

import ccframe
from ccframe import InputError, OptionError, PluginError
from ccframe.inputs import range_positions
from ccframe.plugin import Registry, hookimpl
from tests.loaders.protein import CA, COUPLINGS, LENGTH, SEQUENCE, atom, read, text_matrix, trace

COMPLEX = trace("A", first=-3) + trace("B", first=101, shift=30)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "empty"),
        (b"<!DOCTYPE html><html>404</html>", "web page"),
        (b"My proteins\n>a\nMQIFVKTLTGKTITLEVEPSDTIENV\n", "other text before its first >name"),
        ("1 9 0 8 0.9\n".encode("utf-16"), "UTF-8"),
        (b"Dear colleague,\n", "not a map or a structure"),
    ],
)
def test_the_wrong_kind_of_file(content, message):
    with pytest.raises(InputError, match=message):
        read(content)


def test_load_gives_one_protein_or_says_how_to_choose(tmp_path):
    (path := tmp_path / "1abc.pdb").write_text(COMPLEX)
    with pytest.raises(InputError, match=r"1abc_A, 1abc_B.*--chain"):
        ccframe.load(path)
    assert (ccframe.load(path, chain="B").id, ccframe.load(path, chain="B").source) == ("1abc_B", str(path))
    assert len(ccframe.load_all(path)) == 2


@pytest.mark.parametrize(
    "options", [{"colour": 1}, {"kind": "x"}, {"format": "x"}, {"range": "a"}, {"model": 0}]
)
def test_unknown_options(tmp_path, options):
    (tmp_path / "a").write_text(trace())
    with pytest.raises(OptionError):
        ccframe.load(tmp_path / "a", **options)


def test_what_was_inferred_is_logged(caplog):
    read(text_matrix(COUPLINGS))
    assert "x: read as couplings" in caplog.text


def test_sequences_are_matched_by_id(tmp_path):
    fasta = tmp_path / "all.fasta"
    fasta.write_bytes(f"\ufeff>other\r\nMKT\r\n\r\n>sp|P1|T1 a protein\r\n{SEQUENCE.lower()}*\r\n".encode())
    for id in ("sp|P1|T1", "P1", "t1", "T1.ccmpred"):
        assert read(text_matrix(COUPLINGS), id, sequence=fasta).sequence == SEQUENCE
    assert read(trace(), "other", sequence=fasta).sequence == SEQUENCE
    with pytest.raises(InputError, match="is called T2"):
        read(text_matrix(COUPLINGS), "T2", sequence=fasta)
    with pytest.raises(InputError, match="40 residues, but --sequence has 3"):
        read(text_matrix(COUPLINGS), "other", sequence=fasta)
    with pytest.raises(InputError, match="No such file"):
        read(text_matrix(COUPLINGS), sequence=tmp_path / "missing.fa")
    with pytest.raises(InputError, match="--sequence has 9"):
        read("MKTAYIAKQR\n1 9 0 8 0.9\n", sequence="MKTAYIAKQ")


def test_a_cut_file_spreads_a_gremlin_matrix_over_the_whole_sequence(tmp_path):
    (cut := tmp_path / "a.cut").write_text(
        f"WW{SEQUENCE[:5]}W{SEQUENCE[5:]}\n--{SEQUENCE[:5]}-{SEQUENCE[5:]}\n"
    )
    protein = read(text_matrix(COUPLINGS), sequence=cut)
    assert protein.sequence == f"WW{SEQUENCE[:5]}W{SEQUENCE[5:]}"
    assert_allclose(np.delete(np.delete(protein.scores, [0, 1, 7], 0), [0, 1, 7], 1), COUPLINGS, atol=1e-6)


def test_ranges_are_in_the_files_own_numbers():
    assert read(COMPLEX, range="A:-2-1, A:30").numbering["number"].tolist() == [-2, -1, 0, 1, 30]
    assert read(COMPLEX, range="B:103-105").sequence == SEQUENCE[2:5]
    assert range_positions(read(COMPLEX, join_chains=True), "A:36,B:101-102").tolist() == [39, 40, 41]
    with pytest.raises(InputError, match="numbered 101 to 140"):
        read(COMPLEX, chain="B", range="1-20")

    inserted = read("".join(atom(5 + at // 3, CA[at], code=" AB"[at % 3]) for at in range(6)))
    assert range_positions(inserted, "5-6").tolist() == [0, 1, 2, 3]
    assert range_positions(inserted, "5B-6A").tolist() == [2, 3, 4]

    part = read(text_matrix(COUPLINGS), range="11-99")
    assert_allclose(part.scores, COUPLINGS[10:, 10:], atol=1e-6)
    assert part.numbering["number"].tolist() == list(range(11, LENGTH + 1))


def test_equal_claims_name_both_loaders_and_a_failure_names_its_loader(tmp_path):
    class Broken:
        def __init__(self, name):
            self.name = name

        def recognise(self, source):
            return 100

        def load(self, source, options):
            raise KeyError("oops")

    class Plugin:
        @hookimpl
        def register_loaders(self, register):
            register(Broken("one"))
            register(Broken("two"))

    (registry := Registry()).add(Plugin(), "test")
    (path := tmp_path / "a").write_text("?")
    with pytest.raises(InputError, match=r"one and two.*--input-format"):
        ccframe.load(path, registry=registry)
    with pytest.raises(PluginError, match="the two loader failed: KeyError"):
        ccframe.load(path, registry=registry, format="two")
