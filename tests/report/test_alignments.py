import io
from dataclasses import replace

import gemmi
import numpy as np
import pytest
from Bio import Align, AlignIO, SeqIO
from hypothesis import given
from hypothesis import strategies as st

import ccframe
from ccframe import InputError, OptionError
from ccframe.model.map import NUMBERING
from tests.report.made import made_hits, named_hits, permuted_hits, protein, written

positions = st.sets(st.integers(0, 11), min_size=1).map(sorted)
alignments = st.tuples(positions, positions).map(lambda both: list(zip(*both, strict=False)))


def pairs_of(query_row, template_row, first=0):
    query, template = (np.array([letter not in "-/" for letter in row]) for row in (query_row, template_row))
    return np.column_stack([query.cumsum() - 1, template.cumsum() - 1 + first])[query & template].tolist()


@given(st.lists(alignments, min_size=1, max_size=4))
def test_every_format_gives_the_pairs_back(all_pairs):
    query, template = protein("q", "ACDEFGHIKLMN"), protein("t", "YWVTSRQPNMLK")
    hits = made_hits(query, [template] * len(all_pairs), all_pairs)
    fasta = AlignIO.read(io.StringIO(written(hits, "fasta")), "fasta")
    pir = AlignIO.read(io.StringIO(written(hits, "pir")), "pir")
    a3m = list(SeqIO.parse(io.StringIO(written(hits, "a3m")), "fasta"))
    assert fasta[0].seq.replace("-", "") == pir[-1].seq.replace("-", "") == a3m[0].seq == query.sequence
    assert len({record.id for record in pir}) == len(hits) + 1
    for row, hit in enumerate(hits):
        pairs, covered = hit.alignment.pairs.tolist(), template.sequence[hit.tstart : hit.tend + 1]
        assert pairs_of(fasta[0], fasta[row + 1]) == pairs_of(pir[-1], pir[row], hit.tstart) == pairs
        assert fasta[row + 1].seq.replace("-", "") == template.sequence
        assert pir[row].seq.replace("-", "") == a3m[row + 1].seq.upper().replace("-", "") == covered
        matches = [letter for letter in a3m[row + 1] if not letter.islower()]
        assert len(matches) == len(query)
        assert [(i, letter) for i, letter in enumerate(matches) if letter != "-"] == [
            (i, template.sequence[k]) for i, k in pairs
        ]


def test_biopython_reads_a_real_alignment(predicted_hits):
    alignment = Align.read(io.StringIO(written(predicted_hits[0], "fasta")), "fasta")
    assert np.array_equal(
        alignment.indices.T[(alignment.indices >= 0).all(axis=0)], predicted_hits[0].alignment
    )


def test_a_pir_header_names_the_residues_that_modeller_will_read(structure_hits):
    *templates, query = SeqIO.parse(io.StringIO(written(structure_hits, "pir")), "pir")
    assert query.description.split(":") == ["sequence", "1a0jA", *[""] * 8]
    assert templates[0].id == "1a0jA_2"
    for record in templates:
        kind, file, start, chain, end, last_chain, *rest = record.description.split(":")
        assert (kind, last_chain, len(rest)) == ("structureX", chain, 4)
        residues = list(gemmi.read_structure(file)[0][chain])
        numbers = [str(residue.seqid) for residue in residues]
        named = residues[numbers.index(start) : numbers.index(end) + 1]
        assert gemmi.one_letter_code([residue.name for residue in named]) == record.seq.replace("-", "")


def test_pir_marks_a_change_of_chain_and_names_an_archives_member():
    numbering = np.array([("A", 7, "B"), ("A", 8, ""), ("B", 1, ""), ("B", 2, "")], NUMBERING)
    template = replace(protein("t", "WWYY"), numbering=numbering, source="data/all.tar.gz/pdb/t.ent")
    hits = made_hits(protein("q", "ACDE"), [template], [[(i, i) for i in range(4)]])
    lines = written(hits, "pir").split()
    assert (lines[1], lines[2], lines[5]) == ("structureX:pdb/t.ent:7B:A:2:B:t:::", "WW/YY*", "AC-DE*")


def test_pir_leaves_out_the_hetatm_residues_that_modeller_ignores(library, tmp_path):
    structure = gemmi.read_structure(library["1paa"].source)
    chain = structure[0][0]
    for position, name in [(0, "PCA"), (4, "SEP"), (7, "MSE")]:
        chain[position].name, chain[position].het_flag = name, "H"
    structure.write_pdb(str(tmp_path / "t.pdb"))
    template, query = ccframe.load(tmp_path / "t.pdb"), protein("q", "ACDEFGHIKL")
    text = written(made_hits(query, [template], [[(i, i) for i in range(10)]]), "pir")
    theirs, ours = SeqIO.parse(io.StringIO(text), "pir")
    assert theirs.seq == f"-{template.sequence[1:4]}-{template.sequence[5:7]}M{template.sequence[8:10]}"
    assert theirs.description.split(":")[2] == str(chain[1].seqid) and ours.seq == query.sequence


def test_every_format_shows_a_circular_permutation():
    query, template = protein("q", "KLMACD"), protein("t", "YACDEFKLMW")
    hits = made_hits(query, [template], [[(0, 6), (1, 7), (2, 8), (3, 1), (4, 2), (5, 3)]])
    _, ours, header, theirs = written(hits, "fasta").splitlines()
    assert (ours, theirs) == ("KLM--ACD--", "KLMWYACDEF")
    assert header == ">t tstart=2 tend=9 tauthor=7-9,2-4 rc=0.9000 qcut=4 tfirst=7"
    assert written(hits, "a3m").splitlines()[3] == "KLMwyACD"
    assert (hits[0].qaln, hits[0].taln, hits[0].cigar) == ("KLM--ACD", "KLMWYACD", "3M2D3M")
    records = SeqIO.parse(io.StringIO(written(hits, "pir")), "pir")
    assert [(each.id, *each.description.split(":")[2:5:2], each.seq) for each in records] == [
        ("t", "7", "9", "KLM---"),
        ("t_2", "2", "4", "---ACD"),
        ("q", "", "", "KLMACD"),
    ]


def test_a_permuted_alignment_is_not_taken_back_as_one_in_order(library, tmp_path):
    hit = permuted_hits(library["1ni7A"], 60)[0]
    (tmp_path / "a.fasta").write_text(written(hit, "fasta"))
    with pytest.raises(InputError, match="1ni7A is circularly permuted"):
        ccframe.compare(hit.query_map, hit.template_map, alignment=tmp_path / "a.fasta")


def test_what_cannot_be_written_is_explained():
    hits = named_hits(["t"])
    with pytest.raises(InputError, match="--sequence"):
        written(replace(hits, query=replace(hits.query, sequence=None)), "pir")
    with pytest.raises(OptionError, match="holds one query"):
        written([hits, hits], "a3m")
    with pytest.raises(InputError, match="no hit"):
        written(hits[:0], "fasta")
