from dataclasses import replace

import numpy as np
import pytest
from click.testing import CliRunner

import ccframe
from ccframe.cli import main
from ccframe.report import register_errors, threaded_model
from ccframe.report.models import as_pdb
from tests.report.made import made_hits, rows_of
from tests.report.shifting import STRAND, shift_strand, strand_starts


@pytest.fixture(scope="module")
def native(example_library):
    return example_library["5eepA"]


@pytest.fixture(scope="module")
def predicted(native):
    """The true contacts, with a third of them lost and some false ones added."""
    random = np.random.default_rng(0).random((2, len(native), len(native)))
    upper = np.triu(np.maximum(native.to_dense() * (random[0] > 0.33), 0.6 * (random[1] < 0.005)), 3)
    return ccframe.Map("predicted", "probabilities", scores=upper + upper.T, sequence=native.sequence)


def test_a_correct_model_has_none_even_with_residues_missing(predicted, native):
    assert register_errors(predicted, native) == []
    assert register_errors(predicted, native.take(np.r_[9:40, 46:47, 52:130])) == []


@pytest.mark.parametrize("shift", [1, -1, 2, -2, 3])
def test_a_shifted_strand_is_found(predicted, native, shift):
    starts = strand_starts(native)
    model, first = shift_strand(native, starts[len(starts) // 2], shift)
    (error,) = register_errors(predicted, model)
    assert error.shift == shift
    assert abs(error.start - first) <= 2 and abs(error.end - (first + STRAND - 1)) <= 2
    assert error.contacts_shifted > error.contacts_as_built


def test_without_a_sequence_residues_are_matched_by_number(predicted, native):
    numbering = native.numbering.copy()
    numbering["number"] = np.arange(1, len(native) + 1)
    bare, model = (
        replace(predicted, sequence=None),
        replace(native, numbering=numbering).take(np.r_[5:60, 66:135]),
    )
    assert register_errors(bare, model) == []
    model.numbering["number"] += 1000
    with pytest.raises(ccframe.InputError, match="--sequence"):
        register_errors(bare, model)


def test_another_protein_is_refused(predicted, example_library):
    with pytest.raises(ccframe.InputError, match="not the same protein"):
        register_errors(predicted, example_library["1a0jA"])


def test_the_command_gives_the_models_own_numbers(native, tmp_path):
    starts = strand_starts(native)
    model, _ = shift_strand(native, starts[len(starts) // 2], 2)
    itself = made_hits(model, [model], [[(i, i) for i in range(len(model))]])[0]
    (tmp_path / "model.pdb").write_text(as_pdb(threaded_model(itself)))
    (row,) = rows_of(
        CliRunner().invoke(main, ["register", native.source, str(tmp_path / "model.pdb")]).stdout
    )
    first, last = model.numbering["number"][[int(row["start"]) - 1, int(row["end"]) - 1]]
    assert (row["residues"], row["shift"]) == (f"A:{first}-{last}", "2")
    assert "No register error" in CliRunner().invoke(main, ["register", native.source, native.source]).stderr
