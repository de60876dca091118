import json
import pickle
import shutil
import struct
from pathlib import Path

import h5py
import jsonschema
import numpy as np
import pytest

import ccframe
from ccframe import Classification, Library, Map, StoreError
from ccframe.model import Contacts
from ccframe.model.map import NUMBERING

ROOT = Path(__file__).parents[2]
VERSION_1 = ROOT / "tests/data/library-v1.h5"


def one_map_of_each_kind():
    """What tests/data/library-v1.h5 was built from."""
    turn = np.arange(12) * 1.75
    ca = np.column_stack([2.3 * np.cos(turn), 2.3 * np.sin(turn), 1.5 * np.arange(12)]).round(2)
    numbering = np.array([("A", n - 2, "B" * (n == 5)) for n in range(12)], NUMBERING)
    scores, distances = np.zeros((9, 9)), np.full((9, 9), np.nan)
    scores[[0, 7, 1, 8], [7, 0, 8, 1]] = 0.75, 0.75, 0.5, 0.5
    distances[[0, 7], [7, 0]] = 6.5
    return [
        Map("helix", "coordinates", ca, ca + 1, sequence="ACDEFGHIKLMN", numbering=numbering, source="h.pdb"),
        Map("β-distogram", "probabilities", scores=scores, distances=distances, sequence="ACDEFGHIK"),
        Map("distances", "distances", distances=distances),
        Map("couplings", "couplings", scores=scores),
        Map("weights", "weights", scores=scores),
    ]


CLASSIFICATION = Classification("scope", {"helix": "a.1.1.2", "weights": "b.1.1.1"}, {"a.1": "α-helical"})


@pytest.fixture
def path(tmp_path):
    return ccframe.build_library(one_map_of_each_kind(), tmp_path / "five.h5", CLASSIFICATION).path


def assert_holds_the_five(library):
    assert library.classification == CLASSIFICATION
    for stored, given in zip(library, one_map_of_each_kind(), strict=True):
        assert stored.label == CLASSIFICATION.labels.get(given.id)
        for name in ("id", "kind", "ca", "cb", "scores", "distances", "sequence", "numbering", "source"):
            np.testing.assert_equal(getattr(stored, name), getattr(given, name))


def test_every_kind_of_map_comes_back_as_it_went_in(path):
    assert_holds_the_five(Library(path))


def test_a_version_1_library_still_opens_and_is_searched():
    library = Library(VERSION_1)
    assert_holds_the_five(library)
    assert library.info()["format_version"] == 1
    best = ccframe.search(library["helix"], library)[0]
    assert (best.template, best.label, best.rc) == ("helix", "a.1.1.2", pytest.approx(1))


def test_lookup_by_id_and_position(path):
    library = Library(path)
    assert library[np.int64(0)].id == "helix"
    assert library[-1].id == library["weights"].id
    assert "helix" in library and "sheet" not in library
    with pytest.raises(KeyError):
        library["sheet"]


def describe(item):
    if isinstance(item, h5py.Group):
        return {name: describe(child) for name, child in item.items()}
    data = item[()].tobytes()
    words = struct.iter_unpack("<Q", data + bytes(-len(data) % 8))
    assert item.attrs["checksum"] == sum(word for (word,) in words) % 2**64
    return {
        "dtype": [[name, item.dtype[name].str] for name in item.dtype.names or ()] or item.dtype.str,
        "row": list(item.shape[1:]),
        "offset": item.id.get_offset(),
        "checksum": int(item.attrs["checksum"]),
    }


def test_plain_h5py_finds_what_the_schema_says(path):
    schema = json.loads((ROOT / "schemas/library.json").read_text())
    for file in (path, VERSION_1):
        with h5py.File(file) as root:
            attributes = {k: v.decode() if isinstance(v, bytes) else int(v) for k, v in root.attrs.items()}
            jsonschema.validate({"attributes": attributes, **describe(root)}, schema)
            np.testing.assert_array_equal(root["maps/ca"][:12], one_map_of_each_kind()[0].ca)


def test_kernels_get_plain_aligned_read_only_arrays_without_computing(path):
    library = Library(path)
    templates = library.templates()
    stored = templates.contacts(np.arange(len(library)))
    assert templates is library.templates() and not templates.computed
    np.testing.assert_equal(tuple(stored), tuple(Contacts.of(m.to_dense() for m in library)))
    for array in (stored.weights, stored.partners, stored.row_offsets, library.maps.cb):
        assert type(array) is np.ndarray and not array.flags.writeable and array.ctypes.data % 64 == 0


def test_the_hash_covers_source_data_alone(path, tmp_path):
    before = Library(path).content_hash
    assert ccframe.prepare_library(path, representation="binary").content_hash == before
    assert ccframe.add_to_library(path, labels={"helix": "a.1.1.3"}).content_hash != before
    fewer = ccframe.build_library(one_map_of_each_kind()[:-1], tmp_path / "four.h5", CLASSIFICATION)
    assert fewer.content_hash != before


def test_it_pickles_as_its_path_from_any_folder(path, monkeypatch):
    monkeypatch.chdir(path.parent)
    parcel = pickle.dumps(Library(path.name))
    monkeypatch.chdir("/")
    assert len(parcel) < 500
    assert_holds_the_five(pickle.loads(parcel))


def test_an_open_library_outlives_its_replacement_but_is_not_confused_with_it(path):
    library = Library(path)
    ccframe.build_library(one_map_of_each_kind()[:1], path, overwrite=True)
    assert_holds_the_five(library)
    assert len(library.templates().contacts(np.arange(5)).lengths) == 5
    with pytest.raises(StoreError, match="changed while it was in use"):
        pickle.loads(pickle.dumps(library))


def newer(path):
    with h5py.File(path, "r+") as file:
        file.attrs["format_version"] = 2


def someone_elses(path):
    with h5py.File(path, "w") as file:
        file["embeddings"] = np.ones(3)


def without_ids(path):
    with h5py.File(path, "r+") as file:
        del file["maps/ids"]


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (newer, "newer ccframe"),
        (someone_elses, "not a ccframe library"),
        (without_ids, "damaged library .ids is missing"),
        (lambda path: path.write_bytes(b""), "not a ccframe library"),
        (lambda path: path.write_text("<html>404</html>"), "not a ccframe library"),
        (lambda path: path.write_bytes(path.read_bytes()[:-100]), "damaged"),
    ],
)
def test_other_files_are_refused_by_name_and_left_untouched(path, spoil, cause):
    spoil(path)
    before = path.read_bytes()
    for use in (Library, ccframe.prepare_library, lambda path: ccframe.add_to_library(path, labels={})):
        with pytest.raises(StoreError, match=f"five.h5.*{cause}"):
            use(path)
    assert path.read_bytes() == before
    assert list(path.parent.iterdir()) == [path]


def test_a_missing_file_or_a_folder_is_refused(tmp_path):
    for path in (tmp_path, tmp_path / "absent.h5"):
        with pytest.raises(StoreError, match="cannot open the library"):
            Library(path)


def test_damage_anywhere_is_refused_or_harmless(path, tmp_path):
    def contents(library):
        return {group: library.derived(group) for group in library.derived_sizes}

    rng, intact, refused = np.random.default_rng(0), contents(Library(path)), 0
    for trial in range(100):
        copy = Path(shutil.copy(path, tmp_path / f"{trial}.h5"))
        with copy.open("r+b") as file:
            file.seek(rng.integers(path.stat().st_size - 8))
            file.write(rng.bytes(8))
        try:
            library = Library(copy)
            derived = contents(library)
        except StoreError as error:
            assert copy.name in str(error)
            refused += 1
        else:
            assert_holds_the_five(library)
            np.testing.assert_equal(derived, intact)
    assert refused > 50
