import io
import json
import os
import pickle
import zipfile

import numpy as np
import pytest
from numpy.testing import assert_allclose

import ccframe
from ccframe import InputError
from tests.loaders.protein import (
    COUPLINGS,
    DISTANCES,
    LENGTH,
    OFF_DIAGONAL,
    PROBABILITIES,
    SEQUENCE,
    distogram,
    read,
    read_all,
    text_matrix,
    trace,
)

ALPHAFOLD_EDGES = np.linspace(2.3125, 21.6875, 63)
ALPHAFOLD_LOGITS = 30 * distogram(ALPHAFOLD_EDGES) - 7
DEEPDIST = distogram(np.arange(4.5, 16.1, 0.5))
TRROSETTA = np.roll(distogram(np.arange(2.5, 20.1, 0.5)), 1, axis=2)


def npy(array):
    np.save(buffer := io.BytesIO(), array)
    return buffer.getvalue()


def npz(**arrays):
    np.savez_compressed(buffer := io.BytesIO(), **arrays)
    return buffer.getvalue()


def labelled(matrix, labels):
    body = text_matrix(matrix, ",").splitlines()
    return "\n".join([",".join(["", *labels]), *map(",".join, zip(labels, body, strict=True))])


WRITERS = {
    "gremlin": lambda matrix: text_matrix(matrix, " ", " "),
    "ccmpred": lambda matrix: text_matrix(matrix, "\t", "\t"),
    "csv": lambda matrix: text_matrix(matrix, ",").replace("\n", "\r\n"),
    "decimal commas": lambda matrix: text_matrix(matrix, ";").replace(".", ","),
    "pandas": lambda matrix: labelled(matrix, [str(at) for at in range(LENGTH)]),
    "residue labels": lambda matrix: labelled(matrix, [f"{a}{at}" for at, a in enumerate(SEQUENCE, 1)]),
    "NA from R": lambda matrix: text_matrix(np.where(OFF_DIAGONAL, matrix, np.nan)).replace("nan", "NA"),
    "upper triangle": lambda matrix: text_matrix(np.triu(matrix)),
    "lower triangle": lambda matrix: npy(np.where(np.tri(LENGTH), matrix, np.nan)),
    "npy": lambda matrix: npy(matrix[None, :, :, None]),
    "npz": lambda matrix: npz(arr_0=matrix),
    "json": lambda matrix: json.dumps(matrix.tolist()),
    "pickle": lambda matrix: pickle.dumps(np.asfortranarray(matrix, ">f8")),
}


@pytest.mark.parametrize("writer", WRITERS)
@pytest.mark.parametrize("kind", ["probabilities", "couplings", "distances"])
def test_matrices(writer, kind):
    matrix = {"probabilities": PROBABILITIES, "couplings": COUPLINGS, "distances": DISTANCES}[kind]
    protein = read(WRITERS[writer](matrix))
    assert protein.kind == kind
    assert protein.notes[0].startswith(f"read as {kind}")
    assert_allclose(protein.distances if kind == "distances" else protein.scores, matrix, atol=1e-5)


def test_range_does_not_decide():
    assert 0 <= COUPLINGS.min() < COUPLINGS.max() < 1
    assert ccframe.load(COUPLINGS / COUPLINGS.max()).kind == "couplings"
    assert ccframe.load(COUPLINGS * 30).kind == "couplings"
    assert ccframe.load(np.maximum(COUPLINGS - 0.3 * PROBABILITIES - 0.2, 0)).kind == "couplings"
    noisy = np.maximum(DISTANCES < 8, 0.15 * COUPLINGS) * 0.9
    assert ccframe.load(noisy).kind == "probabilities"


def test_a_negative_mark_for_unknown_pairs_is_not_a_coupling():
    protein = ccframe.load(np.where(DISTANCES < 20, DISTANCES, -1))
    assert np.array_equal(np.isnan(protein.distances), DISTANCES >= 20)


def test_logits_become_probabilities():
    clipped = PROBABILITIES.clip(1e-4)
    assert_allclose(ccframe.load(np.log(clipped / (1 - clipped))).scores, clipped, atol=1e-6)


def test_the_user_or_the_file_can_state_the_kind():
    protein = ccframe.load(COUPLINGS, kind="probabilities")
    assert (protein.kind, protein.notes) == ("probabilities", ())
    assert read(text_matrix(PROBABILITIES) + '#>META> {"a": 1}\n').kind == "couplings"


def test_an_unsymmetrised_prediction_is_averaged():
    protein = ccframe.load(PROBABILITIES * np.where(np.tri(LENGTH), 0.8, 1))
    assert_allclose(protein.scores, 0.9 * PROBABILITIES, atol=1e-6)


def alphafold_pickle(protocol, **more):
    distances = {"logits": ALPHAFOLD_LOGITS, "bin_edges": ALPHAFOLD_EDGES}
    return pickle.dumps(
        {"distogram": distances, "plddt": np.ones(3), "ptm": np.float32(0.5), **more}, protocol
    )


DISTOGRAMS = {
    "trrosetta": (lambda: npz(omega=DEEPDIST, dist=TRROSETTA.astype("f2")), 8, 20),
    "deepdist": (lambda: npy(DEEPDIST[None]), 8, 16),
    "bins first": (lambda: npy(np.moveaxis(DEEPDIST, 2, 0)), 8, 16),
    "raptorx": (lambda: pickle.dumps(("x", SEQUENCE, {"CbCb_Discrete25C": DEEPDIST}, {}, {}, {}), 2), 8, 16),
    "alphafold 3": (lambda: npz(distogram=ALPHAFOLD_LOGITS.astype("f2")), 7.9375, 21.6875),
    **{
        f"alphafold 2, protocol {p}": (lambda p=p: alphafold_pickle(p), 7.9375, 21.6875) for p in (0, 2, 4, 5)
    },
}


@pytest.mark.parametrize("name", DISTOGRAMS)
def test_distograms(name):
    write, contact, far = DISTOGRAMS[name]
    protein = read(write())
    assert_allclose(protein.scores, (contact > DISTANCES) * OFF_DIAGONAL, atol=1e-5)
    assert np.array_equal(np.isnan(protein.distances), far <= DISTANCES)
    assert np.nanmax(np.abs(protein.distances - DISTANCES)[DISTANCES > 4.5]) <= 0.251
    assert protein.to_dense("distance")[19, 26] == pytest.approx(1 / DISTANCES[19, 26], rel=0.05)


def test_unknown_bins_must_be_given():
    array = distogram([5, 8, 11, 14])
    with pytest.raises(InputError, match="--bins"):
        ccframe.load(array)
    for bins in ("5,8,11,14", "5:14"):
        assert np.array_equal(ccframe.load(array, bins=bins).scores, (DISTANCES < 8) * OFF_DIAGONAL)


def test_a_multimer_result_is_split_if_it_can_be():
    first, second = read_all(alphafold_pickle(4, asym_id=np.repeat([1, 2], [15, 25])))
    assert (first.id, len(first), second.id, second.numbering["number"][-1]) == ("x_A", 15, "x_B", 25)
    assert "--range" in read(alphafold_pickle(4, iptm=0.8)).notes[0]


def test_alphafold_3_tokens():
    # Chain A has a modified residue 3, a token for each atom. B is a protein, C is DNA, and D a ligand.
    chains = "A" * 20 + "B" * 12 + "C" * 5 + "D" * 3
    numbers = [1, 2, 3, 3, 3, *range(4, 19), *range(1, 13), *range(1, 6), 1, 1, 1]
    content = {
        "atom_chain_ids": list("A" * 140 + "B" * 90 + "C" * 100 + "D" * 3),
        "contact_probs": PROBABILITIES.tolist(),
        "pae": DISTANCES.tolist(),
        "token_chain_ids": list(chains),
        "token_res_ids": numbers,
    }
    first, second = read_all(json.dumps(content))
    kept = [0, 1, 3, *range(5, 20)]
    assert_allclose(first.scores, PROBABILITIES[np.ix_(kept, kept)], atol=1e-6)
    assert_allclose(second.scores, PROBABILITIES[20:32, 20:32], atol=1e-6)
    assert (first.id, second.id, first.notes) == ("x_A", "x_B", ("chains C, D are not proteins",))


def test_a_pickle_cannot_run_code(tmp_path):
    class Payload:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    for content in (pickle.dumps({"dist": Payload()}), npy(np.array([Payload()]))):
        with pytest.raises(InputError, match="plain array"):
            read(content)
    assert not (tmp_path / "ran").exists()


def declared(shape):
    buffer = io.BytesIO()
    np.lib.format.write_array_header_1_0(buffer, {"descr": "<f8", "fortran_order": False, "shape": shape})
    return buffer.getvalue()


def zipped(content):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        archive.writestr("dist.npy", content)
    return buffer.getvalue()


class Enormous:
    def __reduce__(self):
        return np.ndarray, ((10**6, 10**6),)


REFUSED = {
    "past the limit of 5,000": declared((10**6, 10**6)),
    "past the limit of 2 GiB": zipped(declared((10**12,))),
    "too short for the array": declared((4000, 4000)),
    "neither an array": pickle.dumps(Enormous()),
    "damaged or truncated pickle": b"\x80\x04N" + b"r\xff\xff\xff\x7f.",
    "damaged or truncated \\(": npz(dist=TRROSETTA)[:-30],
    "line 1: damaged or truncated JSON": '{"contact_probs": [[1, 0',
    "error estimates": json.dumps([{"predicted_aligned_error": DISTANCES.tolist()}]),
    "between two chains": npz(dist=PROBABILITIES[:10]),
    "choose with --column": npz(a=PROBABILITIES, b=COUPLINGS),
    "triangles disagree": npy(np.random.default_rng(0).random((30, 30))),
    "not as distances in Å": npy(DISTANCES / 10),
    "none is positive": npy(np.log(PROBABILITIES + 1e-4)),
    "do not add up to 1": npy(DEEPDIST * 3),
    "39 rows of 40 numbers": text_matrix(COUPLINGS[:-1]),
    "line 40: 3 fields": text_matrix(COUPLINGS[:-1]) + "0.1 0.2 0.3",
    "6,000 residues": ("0.5 " * 6000 + "\n") * 3,
}


@pytest.mark.parametrize("message", REFUSED)
def test_refusals(message):
    with pytest.raises(InputError, match=message):
        read(REFUSED[message])


def test_alphafold_3_chains_have_the_users_names():
    # Before 2025, the tokens' chains were lettered in order. Here the user called the DNA B.
    content = {
        "atom_chain_ids": ["B"] * 200 + ["HEAVY"] * 240,
        "contact_probs": PROBABILITIES.tolist(),
        "token_chain_ids": list("A" * 10 + "B" * 30),
        "token_res_ids": [*range(1, 11), *range(1, 31)],
    }
    protein = read(json.dumps(content), chain="HEAVY")
    assert_allclose(protein.scores, PROBABILITIES[10:, 10:], atol=1e-6)
    assert protein.notes == ("chains B are not proteins",)


@pytest.mark.parametrize("has_confidences", [False, True])
def test_alphafold_3_distogram_of_a_complex(tmp_path, has_confidences):
    cb, turn = read(trace()).cb[:18], np.arange(10)
    bases = np.c_[4 * np.cos(0.63 * turn), 4 * np.sin(0.63 * turn), 3.4 * turn] + (14, 0, 0)
    ligand = np.c_[1.4 * turn[:6], np.full((6, 2), -8)]
    points = np.vstack([cb, bases, cb[:12] + np.array((0, 12, 0)), ligand, [(5, 5, -9)]])
    bins = np.digitize(np.linalg.norm(points[:, None] - points, axis=2), np.linspace(2.3125, 21.6875, 63))
    (folder := tmp_path / "seed-1_distogram").mkdir()
    np.savez(folder / "job_seed-1_distogram.npz", distogram=(20 * np.eye(64)[bins] - 10).astype(np.float16))
    if has_confidences:
        content = {
            "atom_chain_ids": list("H" * 140 + "D" * 200 + "L" * 90 + "X" * 6 + "Z"),
            "token_chain_ids": list("H" * 18 + "D" * 10 + "L" * 12 + "X" * 6 + "Z"),
            "token_res_ids": [*range(1, 19), *range(1, 11), *range(1, 13), *[1] * 7],
        }
        (tmp_path / "job_confidences.json").write_text(json.dumps(content))
    first, second = ccframe.load_all(folder / "job_seed-1_distogram.npz")
    assert (first.range_text(), second.range_text()) == (
        ("H:1-18", "L:1-12") if has_confidences else ("A:1-18", "B:1-12")
    )
    assert np.array_equal(second.scores > 0.5, (bins[28:40, 28:40] < 19) & ~np.eye(12, dtype=bool))


@pytest.mark.parametrize("floor", [0.3, 2])
def test_a_predicted_aligned_error_is_no_map(floor):
    """It depends more on the residue that is placed than on the one that is aligned."""
    pae = np.minimum(floor + DISTANCES * np.linspace(0.05, 0.4, LENGTH), 31.75).round(2)
    for load in (ccframe.load, lambda matrix: read(text_matrix(matrix))):
        with pytest.raises(InputError, match="PAE"):
            load(pae)
    with pytest.raises(InputError, match="PAE"):
        read(text_matrix((pae + pae.T) / 2), "job.pae")
    assert ccframe.load(np.minimum(DISTANCES * np.linspace(0.95, 1.05, LENGTH), 30)).kind == "distances"
