"""Sequences as inputs, with a predictor that knows the example structures by heart."""

import gzip
import tarfile
from functools import cache

import numpy as np
import pytest
from Bio import SeqIO
from Bio.Seq import Seq
from Bio.SeqRecord import SeqRecord
from click.testing import CliRunner

import ccframe
from ccframe import examples
from ccframe.cli import main
from ccframe.inputs.queries import Queries
from ccframe.plugin import Predictor, default_registry
from tests.loaders.protein import trace

A = "MQIFVKTLTGKTITLEVEPSDTIENVKAKIQDKEGIPPDQQRLIFAGKQLEDGRTLSDYNIQKESTLHLVLRLRGG"
B = "MTYKLILNGKTLKGETTTEAVDAATAEKVFKQYANDNGVDGEWTYDDATKTFTVTE"
STOCKHOLM = "# STOCKHOLM 1.0\n\n{0}  {1}\nhit {1}\n\n{0}  .-\nhit kW\n#=GC RF {1}.x\n//\n"


@cache
def known():
    return {each.id: each for each in ccframe.load_all(examples.STRUCTURES)}


class Oracle(Predictor):
    name = "oracle"

    def __init__(self):
        self.models = {"fast": "small", "default": "middling", "sensitive": "large"}
        self.calls = []

    def predict(self, sequences, model, threads):
        self.calls.append((model, list(sequences)))
        maps = {each.sequence: 0.9 * each.to_dense() for each in known().values()}
        bands = (np.eye(len(each), k=7) + np.eye(len(each), k=-7) for each in sequences)
        return [maps.get(each, band / 3) for each, band in zip(sequences, bands, strict=True)]

    @property
    def seen(self):
        return [sequence for _, batch in self.calls for sequence in batch]


@pytest.fixture
def oracle(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(default_registry().predictors, "members", {"oracle": (oracle := Oracle())})
    return oracle


@pytest.fixture
def fasta(tmp_path):
    path = tmp_path / "proteins.fasta"
    path.write_text(
        "".join(f">{id}\n{known()[id].sequence}\n" for id in ("1a0jA", "1lfmA", "1emdA1", "5eepA"))
    )
    return path


def run(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)))


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("f.fa", f">sp|P0CG48|UBC_HUMAN Polyubiquitin-C OS=Homo sapiens\n{A}\n", {"P0CG48": A}),
        ("f.fa", f">1UBQ_1|Chain A|UBIQUITIN|Homo sapiens\n{A}", {"1UBQ_1": A}),
        ("f.fa", f"\ufeff\r\n;note\r\n> a b\r\n{A[:30].lower()} \r\n\r\n{A[30:]}*\r\n", {"a": A}),
        ("f.fa", f">a\n{A}XUB*ZO\n", {"a": A + "XUBXZO"}),
        ("f.fa", f">a\n{A}\n>a\n{B}\n>a_2\n{A}\n>a\n{A}", {"a": A, "a_2": B, "a_2_2": A, "a_3": A}),
        ("f.fa", f">\n{A}\n", {"f": A}),
        ("f.fa", f">pair\n{A}:\n{B}\n", {"pair_1": A, "pair_2": B}),
        ("f.fa", f">a\n--{B}\n>b\n{B}KK\n", {"a": B, "b": B + "KK"}),
        ("f.fa", f">wild\n{B}\n>mutant\nA{B[1:]}\n", {"wild": B, "mutant": "A" + B[1:]}),
        ("f.txt", f"{A[:60]}\n{A[60:]}\n", {"f": A}),
        ("f.txt", f"  1 {B[:10]} {B[10:20]} {B[20:30]}\n 31 {B[30:]}\n".lower(), {"f": B}),
        ("f.a3m", f">ss_pred\nCCHH\n>a\n{A}\n>b\n{A[:-1]}W\n", {"a": A}),
        ("f.txt", f">a\n{B}\n>b\n--{B[2:9]}kk{B[9:]}\n", {"a": B}),
        ("f.a3m", f"#{len(A)}\t1\n>101\n{A}\n>b\n{A}\n\0", {"f": A}),
        ("f.a3m", f"#{len(A)},{len(B)}\t1,1\n>101\t102\n{A}{B}\n", {"f_1": A, "f_2": B}),
        ("f.fa", f">a\n{B}\n>b\n{B}lehhhhhh\n", {"a": B, "b": B + "LEHHHHHH"}),
        ("f.fa", f">a\n{B}\n>b\n{B[:9]}ggs{B[9:]}\n", {"a": B, "b": f"{B[:9]}GGS{B[9:]}"}),
        ("f.fa", f">a\n{B}\n>b\n--{B[2:]}\n", {"a": B, "b": B[2:]}),
        ("f.fa", f">a\n{B}\n>b\n{B[:9]}.{B[10:]}\n", {"a": B, "b": B[:9] + B[10:]}),
        ("f.fa", f">a\n{A}.{B}.\n", {"a": f"{A}X{B}"}),
        ("f.fa", f">x, score=1\n{A}/{B}\n>T=0.1, sample=1\n{B}\n", {"x_1": A, "x_2": B, "f_sample1": B}),
        ("f.fa", f">protein|name=p\n{A}(SEP){B}\n>ligand|name=l\nCCCI\n", {"p": f"{A}S{B}"}),
        ("f.fa", f">A|protein|empty\n{A}\n>B|ccd\nSAH\n>C|smiles\nC/C=C/C\n", {"A": A}),
        ("f.a3m", f">101\n{A}\n\0", {"f": A}),
        ("f.a3m", f">101\n{B}\n\0>101\n{B}\n\0>102\nA{B[1:]}\n\0", {"f": B, "f_102": "A" + B[1:]}),
        ("f.a3m", f">a\n{A}\n>x\n-{A[1:]}\n>b\n{B}\n>y\n-{B[1:]}\n", {"a": A, "b": B}),
        ("f", STOCKHOLM.format("a", B) + STOCKHOLM.format("b", A), {"a": B, "b": A}),
    ],
)
def test_files_as_people_have_them(oracle, tmp_path, name, text, expected):
    (tmp_path / name).write_bytes(text.encode())
    assert {each.id: each.sequence for each in ccframe.load_all(tmp_path / name)} == expected


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (">gene\nATGGCGTNNACGTTAGC\n", "gene: DNA or RNA"),
        (">tail\nAAAAAAAAAAAAAAAAAAAAAAAA\n", "tail: DNA or RNA"),
        (">alcohol\nCCCCCCO\n", "alcohol: a ligand"),
        (">dna|name=x\nGCGC\n", "no protein in it, only ligands or nucleic acids"),
        (">gene\nSequence unavailable\n", "'Sequence unavailable' is not a sequence"),
        (">gene\nN/A\n", "gene: 'N/A' is not a sequence"),
        (">nothing\n\n", "nothing: the record is empty"),
        (f">a\n{B}>b\n{A}\n", "'>' after residue 56"),
        (f">titin\n{A * 70}\n", "5,320 residues is past the limit"),
        (f"{B}\n{A}\n", "give every sequence a >name"),
        (f">P1;a\nsequence\n{A}*\n", "PIR format"),
        ("Acknowledgements go to all who have helped\n", "not a map or a structure"),
    ],
)
def test_what_is_no_protein_is_named(oracle, tmp_path, text, cause):
    (tmp_path / "file").write_text(text)
    with pytest.raises(ccframe.InputError, match=cause):
        ccframe.load(tmp_path / "file")
    assert not oracle.calls


@pytest.mark.parametrize(
    ("header", "expected"),
    [
        ("a", ("", None, "")),
        ("a\tmy  best design", ("my best design", None, "")),
        (
            "sp|P1|X_ECOLI Porin F OS=Escherichia coli (strain K12) OX=83333 GN=ompF PE=1 SV=1",
            ("Porin F", 83333, "Escherichia coli (strain K12)"),
        ),
        ("1UBQ_1|Chains A, B|UBIQUITIN|Homo sapiens (9606)", ("UBIQUITIN", 9606, "Homo sapiens")),
    ],
)
def test_a_header_describes_its_protein(oracle, tmp_path, header, expected):
    (tmp_path / "f.fa").write_text(f">{header}\n{A}\n")
    protein = ccframe.load(tmp_path / "f.fa")
    assert (protein.description, protein.taxid, protein.taxname) == expected


@pytest.mark.parametrize(
    ("name", "text"), [("f.a3m", f">a\n{B}\n>hit\n{B}kw\n"), ("f", STOCKHOLM.format("a", B))]
)
def test_the_other_rows_of_an_alignment_are_counted_and_can_be_had(oracle, tmp_path, caplog, name, text):
    (tmp_path / name).write_text(text)
    assert ccframe.load(name).sequence == B
    assert "first of 2 rows of an alignment; --input-format sequences" in caplog.text
    assert [each.sequence for each in ccframe.load_all(name, format="sequences")] == [B, B + "KW"]


GENBANK = """\
LOCUS       pX                        60 bp    DNA     circular SYN 01-JAN-2020
DEFINITION  A plasmid.
VERSION     pX.1
SOURCE      Escherichia coli
  ORGANISM  Escherichia coli
FEATURES             Location/Qualifiers
     source          1..60
                     /db_xref="taxon:562"
     CDS             1..15
                     /protein_id="P1.1"
                     /product="a peptide"
                     /translation="MKUW"
     CDS             complement(join(16..21,25..33))
                     /transl_table=11
     CDS             40..60
                     /pseudo
ORIGIN
        1 atgaaatgat ggtaattagt aggggaactc cacaaaaaaa aaaaaaaaaa aaaaaaaaaa
//
"""


def test_genbank_gives_its_coding_sequences(oracle, tmp_path, caplog):
    (path := tmp_path / "x.gb").write_text(GENBANK)
    assert [(x.id, x.sequence, x.description, x.taxid, x.taxname) for x in ccframe.load_all(path)] == [
        ("P1.1", "MKUW", "a peptide", 562, "Escherichia coli"),
        ("pX.1_cds2", "MEFY", "", 562, "Escherichia coli"),
    ]
    assert "were left out: 1" in caplog.text
    path.write_text(GENBANK[:-40])
    with pytest.raises(ccframe.InputError, match="truncated"):
        ccframe.load_all(path)


def test_genpept(oracle, tmp_path):
    records = [
        SeqRecord(Seq(x), id, id, "small", annotations={"molecule_type": "protein"})
        for id, x in [("a", A), ("b", B)]
    ]
    SeqIO.write(records, tmp_path / "x.gp", "genbank")
    found = [(each.id, each.sequence, each.description) for each in ccframe.load_all("x.gp")]
    assert found == [("a", A, "small"), ("b", B, "small")]


def test_records_files_and_chains_never_share_an_id(oracle, tmp_path):
    (folder := tmp_path / "set").mkdir()
    (folder / "all.fasta").write_text(f">m\n{A}\n>x_A\n{B}\n")
    (folder / "m.pdb").write_text(trace())
    (folder / "x.pdb").write_text(trace("A") + trace("B", shift=30))
    expected = ["m", "x_A", "m_2", "x_A_2", "x_B"]
    assert [each.id for each in ccframe.load_all(folder)] == expected
    assert [each.map.id for each in Queries(folder, ccframe.LoadOptions(), default_registry())] == expected
    shard = Queries(folder, ccframe.LoadOptions(), default_registry(), (3, 4))
    assert [each.map.id for each in shard] == ["m_2"]


def test_letters_objects_and_archives(oracle, tmp_path):
    for given in (A, A * 4, Seq(A)):
        assert (ccframe.load(given).id, ccframe.load(given).sequence) == ("query", str(given))
    assert Queries(A * 4, ccframe.LoadOptions(), default_registry()).count() is None
    assert ccframe.load(SeqRecord(Seq(A), "mine"), range="11-30").sequence == A[10:30]
    (tmp_path / "a.fa.gz").write_bytes(gzip.compress(f">a\n{A}\n".encode()))
    with tarfile.open(tmp_path / "all.tar", "w") as archive:
        archive.add(tmp_path / "a.fa.gz", "a.fa.gz")
    assert ccframe.load(tmp_path / "all.tar").sequence == A


def test_a_mistyped_folder_is_not_a_sequence(oracle):
    with pytest.raises(ccframe.InputError, match=r"(?i)no such file"):
        ccframe.load("alphafoldpredictions")


def test_a_faint_map_keeps_its_best_pairs(oracle, monkeypatch):
    noise = np.triu(np.random.default_rng(0).random((len(A), len(A))) / 250, 1)
    monkeypatch.setattr(oracle, "predict", lambda *_: [noise + noise.T])
    kept, best = np.triu(ccframe.load(A).scores), noise >= np.sort(noise, axis=None)[-10 * len(A)]
    np.testing.assert_allclose(kept, noise * best, atol=5.1e-5)


def test_a_proteome_is_not_predicted_to_say_that_one_is_needed(oracle, fasta):
    with pytest.raises(ccframe.InputError, match="several sequences where one is needed"):
        ccframe.load(fasta)
    assert not oracle.calls


def test_a_search_skips_bad_records_and_predicts_nothing_twice(oracle, fasta, example_library):
    fasta.write_text(f">gene\nATGGCGTTAGC\n{fasta.read_text()}>empty\n")
    command = "search", fasta, "-l", example_library.path, "--top", 1, "--format-output", "query,template"
    for more in ((), (), ("--no-db",)):
        result = run(*command, "--threads", 1, "--no-split", *more)
        assert result.exit_code == 3
        assert "gene: DNA" in result.stderr and "empty: the record is empty" in result.stderr
        assert result.stdout.split()[2:] == [id for id in ("1a0jA", "1lfmA", "1emdA1", "5eepA") for _ in "qt"]
    assert len(oracle.seen) == 4


def test_shards_divide_the_records_and_predict_only_their_own(oracle, fasta, example_library):
    found = ccframe.search_many(fasta, example_library, shard=(2, 2), threads=1)
    assert [hits.query.id for hits in found] == ["1lfmA", "5eepA"]
    assert oracle.seen == [known()[id].sequence for id in ("1lfmA", "5eepA")]


def test_records_are_predicted_lazily_in_batches(oracle, tmp_path, example_library):
    (tmp_path / "many.fa").write_text(
        "".join(f">p{n}\n{A}{n:09b}\n".replace("0", "K").replace("1", "E") for n in range(500))
    )
    next(ccframe.search_many(tmp_path / "many.fa", example_library, threads=1))
    assert 1 < len(oracle.calls[0][1]) <= len(oracle.seen) < 100


def test_the_mode_chooses_the_model_unless_the_user_does(oracle, example_library):
    for mode in ("fast", "default", "sensitive"):
        ccframe.search(A, example_library, mode=mode, threads=1)
    ccframe.compare(B, known()["1lfmA"], mode="fast")
    ccframe.search(A, example_library, load_options=ccframe.LoadOptions(predictor_model="mine"), threads=1)
    assert run("compare", B, examples.QUERY, "--sensitive").exit_code == 0
    assert [model for model, _ in oracle.calls] == ["small", "middling", "large", "small", "mine", "large"]


def test_a_calibration_predicts_with_the_model_of_its_mode(oracle, fasta, example_library, monkeypatch):
    monkeypatch.setattr("ccframe.analysis.calibrate.FEWEST_FOLDS", 1)
    with pytest.raises(ccframe.InputError, match="and there are 4"):
        ccframe.calibrate(example_library.path, fasta, mode="fast", threads=1)
    assert {model for model, _ in oracle.calls} == {"small"}


def test_saved_maps_load_back_with_their_sequence(oracle, fasta, tmp_path):
    assert run("predict", fasta, "-o", tmp_path / "maps").exit_code == 0
    saved = {each.id: each for each in ccframe.load_all(tmp_path / "maps")}
    for protein in ccframe.load_all(fasta):
        back = saved.pop(protein.id)
        assert (back.kind, back.sequence) == ("probabilities", protein.sequence)
        np.testing.assert_array_equal(back.scores, protein.scores)
    assert not saved and len(oracle.seen) == 4


def test_predict_takes_no_map(oracle, tmp_path):
    result = run("predict", examples.QUERY, "-o", tmp_path / "maps")
    assert result.exit_code == 1 and "not a sequence" in result.stderr


def test_the_modeller_alignment_has_the_sequence(oracle, example_library):
    result = run(
        "search", sequence := known()["1lfmA"].sequence, "-l", example_library.path, "--format", "pir"
    )
    assert result.exit_code == 0
    assert f"{sequence}*" in result.stdout.replace("\n", "").replace("-", "")


def test_a_damaged_or_unwritable_cache_costs_only_time(oracle, own_predictions, monkeypatch, caplog):
    first = ccframe.load(A)
    [kept] = (path for path in own_predictions.rglob("*") if path.is_file())
    kept.write_bytes(kept.read_bytes()[:-3])
    np.testing.assert_array_equal(ccframe.load(A).scores, first.scores)
    monkeypatch.setattr("ccframe.inputs.prediction_cache.cache_folder", lambda: kept)
    np.testing.assert_array_equal(ccframe.load(A).scores, first.scores)
    assert "predictions cannot be kept" in caplog.text and len(oracle.seen) == 3


def test_without_a_predictor_one_line_says_how_to_get_one(monkeypatch, fasta, example_library):
    monkeypatch.setattr(default_registry().predictors, "members", {})
    result = run("search", fasta, "-l", example_library.path, "--no-db")
    [line] = result.stderr.splitlines()
    assert result.exit_code == 1 and "pip install" in line and "ccframe-esm" in line


def test_a_predictor_that_breaks_its_protocol_is_named(oracle, monkeypatch):
    monkeypatch.setattr(oracle, "predict", lambda *_: [np.full((len(A), len(A)), np.nan)])
    with pytest.raises(ccframe.PluginError, match=r"oracle failed.*not probabilities"):
        ccframe.load(A)


def test_a_homologue_is_found_although_the_map_says_nothing(oracle, example_library):
    [best, *_] = ccframe.search(known()["5eepA"].sequence[:-1], example_library, threads=1)
    assert best.template in ("5eepA", "1ni7A") and best.evalue < 1e-3
