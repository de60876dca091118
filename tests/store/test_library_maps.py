import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import ccframe
from ccframe import InputError, Map, MapSet, examples
from ccframe.model import Contacts
from ccframe.model.beta_carbons import BOND, DIRECTION_BY_SHAPE, from_trace
from ccframe.model.numbering import numbering_of
from ccframe.plugin import Templates
from ccframe.store.library_maps import PackedMaps
from tests.benchmarks.beta_carbons import local_shapes
from tests.store.test_library import one_map_of_each_kind

ANY = (
    st.floats(width=32)
    | st.floats(-3, 3, width=32)
    | st.integers(-17000, 17000).map(lambda n: np.float32(n / 1000))
)


@pytest.fixture(scope="module")
def protein():
    return ccframe.load(examples.STRUCTURES / "1a0jA.pdb.gz")


def packed(ca, cb, **fields):
    maps = PackedMaps.of([Map("a", "coordinates", ca, cb, **fields)] * 2)
    assert (maps[1].ca.tobytes(), maps[1].cb.tobytes()) == (ca.tobytes(), cb.tobytes())
    return maps


@given(arrays(np.float32, (2, 6, 3), elements=ANY))
def test_any_coordinates_come_back_to_the_bit(atoms):
    packed(*atoms)


def test_a_residue_takes_12_bytes_or_with_a_placed_cb_6(protein):
    ca = protein.ca.copy()
    assert packed(ca, protein.cb).table["steps"][0].nbytes / len(ca) < 12.2
    assert packed(ca, from_trace(ca)).table["steps"][0].nbytes / len(ca) < 6.1
    ca[20:40], ca[100:] = np.nan, ca[100:] + 9000
    packed(ca, from_trace(ca))


def test_a_placed_cb_lies_where_the_fit_meant_it(protein):
    frames, shapes = local_shapes(protein.ca.astype(float))
    ways = np.einsum("ni,nij->nj", shapes @ DIRECTION_BY_SHAPE, frames)
    offsets = np.nan_to_num(BOND * ways / np.linalg.norm(ways, axis=1, keepdims=True))
    np.testing.assert_allclose(from_trace(protein.ca), protein.ca + offsets, atol=1e-4)


def test_numbering_and_confidence_come_back(protein):
    numbers, chains = [-1, 0, 1, 1, 1, 2, 9, 10, 11], [b"A"] * 8 + [b"AAA-60"]
    numbering = numbering_of(numbers, chains, [b"", b"", b"", b"A", b"B", b"", b"", b"", b""])
    kept = packed(protein.ca[:9], protein.cb[:9], numbering=numbering, plddt=np.arange(9) / 3, predictor="p")[
        0
    ]
    assert kept.numbering.tolist() == numbering.tolist() and kept.predictor == "p"
    np.testing.assert_array_equal(kept.plddt, np.float32(np.arange(9) / 3))
    with pytest.raises(InputError, match="past the limit of 16"):
        packed(protein.ca[:1], protein.cb[:1], numbering=numbering_of([1], b"A" * 17))


@pytest.mark.parametrize("representation", [None, "smooth", "binary"])
@pytest.mark.parametrize("kind", [MapSet, PackedMaps])
def test_contacts_are_those_of_the_dense_weights(protein, kind, representation):
    masked = protein.cb.copy()
    masked[::3] = np.nan
    at_the_limits = np.zeros((40, 3))
    at_the_limits[:, 0] = np.where(np.arange(40) % 2, 8, 10.5) + 5e-7 * np.arange(-20, 20)
    at_the_limits[:4] = 0
    structures = masked, protein.cb[:1], protein.cb[:67], protein.cb / 100, at_the_limits
    maps = [protein, *one_map_of_each_kind(), *(Map("", "coordinates", cb, cb) for cb in structures)]
    maps.append(Map("with a diagonal", "weights", scores=np.full((3, 3), 0.5)))
    templates = Templates(kind.of(maps), representation)
    for indices in (np.arange(len(maps))[::-1], np.array([9, 0, 0]), np.arange(0)):
        expected = Contacts.of(maps[index].to_dense(representation) for index in indices)
        for found, wanted in zip(templates.contacts(indices), expected, strict=True):
            assert found.dtype == wanted.dtype
            np.testing.assert_allclose(found, wanted, rtol=5e-7)
    offsets, ca, _ = templates.coordinates(np.array([2, 0]))
    assert offsets.tolist() == [0, 9, 9 + len(protein)] and np.isnan(ca[:9]).all()
    np.testing.assert_array_equal(ca[9:], protein.ca)
