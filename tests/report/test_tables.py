import json
import logging
import re
import sqlite3
from dataclasses import replace
from pathlib import Path

import jsonschema
import numpy as np
import pytest
from Bio import SearchIO

import ccframe
from ccframe import OptionError, examples
from ccframe.model.numbering import numbering_of
from ccframe.report import write
from tests.report.made import made_hits, named_hits, permuted_hits, protein, rows_of, written

SCHEMA = json.loads((Path(__file__).parents[2] / "schemas/hits.schema.json").read_text())


def test_tsv_has_one_header_and_counts_from_one(predicted_hits, structure_hits):
    rows = rows_of(written(iter([predicted_hits, structure_hits])))
    assert len(rows) == 16
    for row, hit in zip(rows, [*predicted_hits, *structure_hits], strict=True):
        assert (row["query"], row["template"], row["label"]) == (hit.query, hit.template, hit.label)
        assert float(row["rc"]) == pytest.approx(hit.rc, abs=1e-6)
        assert [int(row["qstart"]), int(row["tstart"])] == (hit.alignment[0] + 1).tolist()
        assert [int(row["qend"]), int(row["tend"])] == (hit.alignment[-1] + 1).tolist()
        assert row["representation"] == "smooth"
        assert float(row[row["scorer"]]) == pytest.approx(hit.columns[hit.info["scorer"]], rel=1e-5)


def test_a_query_is_written_before_the_next_is_asked_for(tmp_path):
    def queries():
        yield named_hits(["first"])
        assert "first" in next(tmp_path.glob(".hits.tsv.*.partial/draft")).read_text()
        yield named_hits(["second"])

    write(queries(), tmp_path / "hits.tsv")
    assert [row["template"] for row in rows_of((tmp_path / "hits.tsv").read_text())] == ["first", "second"]


def test_the_table_shows_the_sort_key_and_no_p_value(predicted_hits):
    heading, _, header, first, *rest = written(predicted_hits, "table").splitlines()
    assert "representation smooth" in heading
    assert predicted_hits.info["scorer"] in header.split()
    assert predicted_hits[0].template in first.split()
    assert not re.search("p-?value|significant", " ".join([header, *rest]), re.IGNORECASE)


def test_a_comparison_says_what_its_numbers_mean(library):
    card = written(ccframe.compare(library["1paa"], library["1ard"]), "table")
    for pattern in (r"^moments +exact", r"^alignment_z +\d.*not how related", r"^rmsd +\d", r"^log10_pvalue"):
        assert re.search(pattern, card, re.MULTILINE)


def test_json_follows_its_schema(predicted_hits, structure_hits, library):
    two_domains = ccframe.search(examples.TWO_DOMAIN_QUERY, library, top=3)
    pair = ccframe.compare(library["1paa"], library["1paa"])
    for hits in ([], pair, structure_hits[:0], two_domains, [predicted_hits, structure_hits]):
        document = json.loads(written(hits, "json"), parse_constant=pytest.fail)
        jsonschema.validate(document, SCHEMA)
    first = document["queries"][0]["hits"][0]
    assert np.array_equal(first["alignment"], predicted_hits[0].alignment.pairs + 1)
    assert document["queries"][0]["sequence"] == predicted_hits.query.sequence
    assert first["rc"] == predicted_hits[0].rc


def test_biopython_reads_the_blast_table(structure_hits, tmp_path):
    write(structure_hits, tmp_path / "hits.m8")
    result = SearchIO.read(tmp_path / "hits.m8", "blast-tab")
    assert [hit.id for hit in result] == structure_hits.values("template")
    for found, hit in zip(result, structure_hits, strict=True):
        assert found[0].query_range == (hit.qstart, hit.qend + 1)
        assert found[0].hit_range == (hit.tstart, hit.tend + 1)
    assert result[0][0].ident_pct == 1  # a fraction, as in Foldseek
    bits = [found[0].bitscore for found in result]
    assert np.argsort(bits).tolist() == np.argsort(structure_hits.values("fold_score")).tolist()


def test_one_comparison_comes_with_its_superposition(structure_hits, predicted_hits):
    (itself,), (predicted,) = (rows_of(written(hits[0])) for hits in (structure_hits, predicted_hits))
    assert float(itself["rmsd"]) < 0.01 and float(itself["qtmscore"]) == pytest.approx(1)
    assert predicted["rmsd"] == ""


def test_derived_columns_of_a_worked_example():
    pairs = [(1, 0), (2, 1), (5, 2), (6, 5), (7, 6)]
    hits = made_hits(protein("q", "MACDEFGXK"), [protein("t", "AWFYYGH")], [pairs])
    expected = {
        "qaln": "ACDEF--GX",
        "taln": "AW--FYYGH",
        "cigar": "2M2I1M2D2M",
        "nident": "3",
        "mismatch": "1",
        "gapopen": "2",
        "npairs": "5",
        "fident": "0.333333",
        "qauthor": "2-8",
    }
    assert rows_of(written(hits, columns=list(expected))) == [expected]


def test_alnlen_is_the_length_of_the_printed_alignment(predicted_hits):
    for row in rows_of(written(predicted_hits, columns=["alnlen", "qaln", "taln"])):
        assert int(row["alnlen"]) == len(row["qaln"]) == len(row["taln"])


def test_a_domain_around_another_has_its_own_range_and_coverage(library):
    options = ccframe.LoadOptions(range="16-80,120-245")
    for hit in ccframe.search(library["1a0jA"].source, library, load_options=options, split=False, top=3):
        assert hit.alnlen == len(hit.qaln) and hit.qcov > 0.9
        assert ",A:69-80,A:120-125," in hit.qauthor


def test_people_see_the_files_own_numbers(structure_hits):
    itself = structure_hits[:1]
    assert (itself[0].qstart, itself[0].qend) == (0, 222)
    assert written(itself, "table").count("A:16..245") == 2
    whole = "A:16-34,A:37-67,A:69-125,A:127-130,A:132-204,A:209-217,A:219-245"
    assert itself[0].qauthor == whole and written(itself[0], "table").count(whole) == 2
    without_library = written(replace(itself, find_template=None), "table")
    assert without_library.count("A:16..245") == 1 and "tstart" in without_library


def test_tables_and_verdicts_show_a_circular_cut(library):
    hits = permuted_hits(library["1ni7A"], 60)[:1]
    hits = replace(hits, query=replace(hits.query, numbering=numbering_of(np.arange(149) + 101, b"B")))
    _, _, header, row, _, verdict, _ = written(hits, "table").splitlines()
    cells = dict(zip(header.split(), row.split(), strict=True))
    assert (cells["qauthor_cut"], cells["tauthor"]) == ("B:190", "A:61-149,A:1-60")
    assert "circularly permuted at residue B:190" in verdict
    assert json.loads(written(hits, "json"))["queries"][0]["verdicts"][0]["best"]["cut"] == "B:190"
    gapped = made_hits(hits.query, [library["1ni7A"]], [[(0, 140), (3, 141), (4, 5), (5, 9)]])
    assert gapped.alignments.widths(np.array([149])).tolist() == [len(gapped[0].qaln)] == [21]


def test_blast_without_a_sequence_or_an_e_value_and_with_a_score_to_minimise():
    query = ccframe.Map("q", "weights", scores=np.ones((5, 5)))
    info = {"scorer": "energy", "higher_is_better": False}
    hits = made_hits(query, [protein("t", "ACD")], [[(0, 0), (2, 1)]], info, energy=[-7.5], alnlen=[3])
    assert written(hits, "blast").split() == ["q", "t", "0", "3", "0", "1", "1", "3", "1", "2", "nan", "7.5"]


def test_an_empty_alignment_has_no_positions():
    hits = made_hits(protein("q", "ACD"), [protein("t", "ACD")], [[]])
    (row,) = rows_of(written(hits, columns=["template", "qstart", "qaln", "cigar", "tauthor", "rmsd"]))
    assert list(row.values()) == ["t", "", "", "", "", ""]


def test_names_stay_text():
    names = ["=1+1", "+a", "-a", "@a", '"=a"', " =a", "a\tb\nc", "\x1b[31m", "a\u202eb", "d1qd6.1", "é"]
    hits = named_hits(names, query="\x1b]0;q", label=names, fold=names, fold_name=names)
    cells = [row["label"] for row in rows_of(written(hits))]
    assert cells == [
        *(f"'{name}" for name in names[:6]),
        r"a\tb\nc",
        r"\x1b[31m",
        r"a\u202eb",
        "d1qd6.1",
        "é",
    ]
    for format in ("table", "fasta", "a3m", "pir", "pdb", "mmcif"):
        assert written(hits, format).replace("\n", "").isprintable()
    assert [hit["template"] for hit in json.loads(written(hits, "json"))["queries"][0]["hits"]] == names


def test_files_in_a_folder_stay_there_and_apart(tmp_path):
    write([named_hits(["t"], query=name) for name in ("../up", "q", "Q", "q")], f"{tmp_path}/out/", "a3m")
    assert {path.name for path in tmp_path.glob("out/*")} == {"_._up.a3m", "q.a3m", "Q_2.a3m", "q_3.a3m"}


def test_a_mistake_leaves_an_existing_file_alone(tmp_path):
    (tmp_path / "old.tsv").write_text("old")
    with pytest.raises(OptionError, match=r"unknown column 'rcc'; choose from .*qaln"):
        write(named_hits(["t"]), tmp_path / "old.tsv", columns=["rcc"])
    assert (tmp_path / "old.tsv").read_text() == "old"


def test_a_store_is_never_overwritten(tmp_path, library):
    sqlite3.connect(tmp_path / "index").execute("CREATE TABLE t (c)").connection.close()
    (tmp_path / "library").write_bytes(Path(library.path).read_bytes())
    for name in ("index", "library"):
        with pytest.raises(OptionError, match="is a library or a results index"):
            write(named_hits(["t"]), tmp_path / name)


def test_formats_without_a_verdict_log_it_and_count_their_notes(caplog):
    hits = named_hits(["t"], evalue=[3.0], info={"notes": ["A note."]})
    with caplog.at_level(logging.INFO, "ccframe"):
        written([hits] * 5)
    assert caplog.text.count("Nothing convincing was found") == 5
    assert [line for line in caplog.messages if "A note." in line] == ["q: A note.", "4 more: A note."]
