"""What mmCIF and BinaryCIF hold beyond one table of atoms."""

from pathlib import Path

import gemmi
import numpy as np
import pytest
from numpy.testing import assert_allclose

import ccframe
from ccframe import InputError, examples
from ccframe.inputs import atoms_of
from ccframe.loaders.binary_cif import cells
from tests.loaders.protein import CA, LENGTH, atom, read, read_all, trace
from tests.loaders.test_structures import mmcif

FINGERS = Path(__file__).parents[1] / "data" / "fingers.bcif"  # two of the examples, as biotite writes them


def block(name, pdb):
    return f"data_{name}\n" + mmcif(pdb).partition("\n")[2]


def test_every_block_is_read(tmp_path):
    (path := tmp_path / "x.cif").write_text(
        "data_comp_list\n_chem_comp.id LIG\n"
        + block("water", atom(1, CA[0], "O", "HOH", record="HETATM"))
        + block("one", trace())
        + block("two", trace("A", shift=9) + trace("B", shift=40))
    )
    proteins = ccframe.load_all(path)
    assert [each.id for each in proteins] == ["x_one", "x_two_A", "x_two_B"]
    assert "1 of its file's blocks gave no protein" in proteins[0].notes[0]
    for protein, shift in zip(proteins, (0, 9, 40), strict=True):
        assert_allclose(protein.ca, CA + shift, atol=1e-3)
        assert_allclose(atoms_of(protein)[0][0][0][0].pos.tolist(), CA[0] + shift, atol=1e-3)
    with pytest.raises(InputError, match="save each on its own"):
        ccframe.load(path)


def test_blocks_of_one_name_are_numbered_and_one_alone_is_the_file():
    assert [each.id for each in read_all(block("model", trace()) * 2)] == ["x_1", "x_2"]
    assert read(block("model", trace()) + "data_comp_LIG\n_chem_comp.id LIG\n").id == "x"


@pytest.mark.parametrize("scale", [1, 100])
def test_plddt_that_stands_only_in_the_table(scale):
    structure = gemmi.read_pdb_string(trace(first=101, b=[1] * LENGTH))
    structure.setup_entities()
    structure.assign_label_seq_id(force=True)
    plddt = np.where(np.arange(LENGTH) < 6, 35, 88)
    columns = ("label_asym_id", "label_seq_id", "metric_id", "metric_value")
    text = (
        structure.make_mmcif_document().as_string()
        + "loop_\n_ma_qa_metric.id\n_ma_qa_metric.type\n1 distance\n2 pLDDT\n"
        + "loop_\n"
        + "".join(f"_ma_qa_metric_local.{column}\n" for column in columns)
        + "".join(f"Axp {at} 2 {value / scale}\nAxp {at} 1 0.5\n" for at, value in enumerate(plddt, 1))
    )
    for protein in (read(text), read(text, predicted=True)):
        assert_allclose(protein.plddt, plddt)
        assert np.flatnonzero(np.isnan(protein.ca[:, 0])).tolist() == list(range(6))
    assert read(text, predicted=False).plddt is None


def test_binary_cif():
    for protein, id in zip(ccframe.load_all(FINGERS), ("1ard", "1znf"), strict=True):
        expected = ccframe.load(examples.STRUCTURES / f"{id}.pdb.gz")
        assert (protein.id, protein.sequence) == (f"fingers_{id}", expected.sequence)
        assert protein.numbering.tolist() == expected.numbering.tolist()
        assert_allclose(protein.cb, expected.cb, atol=1e-3)
    with pytest.raises(InputError, match="damaged or truncated BinaryCIF"):
        read(FINGERS.read_bytes()[:-50])


@pytest.mark.parametrize(
    ("step", "packed", "expected"),
    [
        ({"kind": "IntegerPacking"}, [1, 127, 1, -128, -128, -3, 0], [1, 128, -259, 0]),
        ({"kind": "IntervalQuantization", "min": 1, "max": 2, "numSteps": 3}, [0, 2, 1], [1, 2, 1.5]),
        ({"kind": "Delta", "origin": 1000, "srcType": 3}, [0, 120, 120], [1000, 1120, 1240]),
    ],
)
def test_encodings(step, packed, expected):
    data = {"data": np.int8(packed).tobytes(), "encoding": [step, {"kind": "ByteArray", "type": 1}]}
    assert list(map(float, cells({"data": data}))) == expected
