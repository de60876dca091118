import json
import pickle
import shutil
import struct
from dataclasses import replace
from pathlib import Path

import h5py
import jsonschema
import numpy as np
import pytest

import ccframe
from ccframe import Classification, Library, Map, StoreError, examples
from ccframe.build import store_calibration, upgrade_library
from ccframe.model.beta_carbons import from_trace
from ccframe.model.map import NUMBERING
from ccframe.model.numbering import numbering_of

ROOT = Path(__file__).parents[2]
VERSION_1, VERSION_2, VERSION_3 = (ROOT / f"tests/data/library-v{number}.h5" for number in (1, 2, 3))
SHARDS_3 = ROOT / "tests/data/library-v3-shards"


def one_map_of_each_kind():
    """What the libraries in tests/data were built from."""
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


def assert_holds_the_five(library, others=0):
    assert library.classification == CLASSIFICATION and len(library) == 5 + others
    for stored, given in zip(library, one_map_of_each_kind(), strict=False):
        assert stored.label == CLASSIFICATION.labels.get(given.id)
        for name in ("id", "kind", "ca", "cb", "scores", "distances", "sequence", "numbering", "source"):
            np.testing.assert_equal(getattr(stored, name), getattr(given, name))


def test_every_kind_of_map_comes_back_as_it_went_in(path):
    assert_holds_the_five(Library(path))


def predicted_structure():
    """Every form of atom, and all that format 2 added. library-v2.h5 holds it after the five."""
    helix = one_map_of_each_kind()[0]
    ca = helix.ca + np.float32(40) * (np.arange(12) > 7)[:, None]
    cb = ca + np.float32(2**-0.5)
    ca[3] = cb[3] = np.nan
    return replace(helix, id="model", ca=ca, cb=cb, plddt=np.arange(80, 92, dtype=np.float32), source="")


def test_the_version_2_fixture_gives_back_all_that_went_in():
    library = Library(VERSION_2)
    library.verify()
    for name in ("ca", "cb", "plddt", "numbering"):
        np.testing.assert_array_equal(getattr(library["model"], name), getattr(predicted_structure(), name))
    assert library.calibrations == {"example": {"method": "example"}}


def described_chains():
    """All that format 3 added. Its fixtures hold them after the five and the predicted structure."""
    ca = (one_map_of_each_kind()[0].ca * np.linspace(0.9, 1, 12)[:, None]).round(3).astype(np.float32)
    cb = np.where(np.arange(12)[:, None] == 5, ca, from_trace(ca))
    about = {
        "description": "α-helix",
        "taxid": 562,
        "taxname": "E. coli",
        "lineage": ((2, "Bacteria"), (1, "root")),
    }
    chains = {f"pair_{name}": numbering_of(np.arange(12), name.encode()) for name in "AB"}
    return [
        Map(id, "coordinates", ca, cb, sequence="ACDEFGHIKLMN", numbering=own, source="pair.pdb", **about)
        for id, own in chains.items()
    ]


@pytest.mark.parametrize("path", [VERSION_3, SHARDS_3])
def test_the_version_3_fixtures_give_back_all_that_went_in(path):
    library = Library(path)
    library.verify()
    for given in (predicted_structure(), *described_chains()):
        for name in ("ca", "cb", "plddt", "numbering", "description", "taxid", "taxname"):
            np.testing.assert_equal(getattr(library[given.id], name), getattr(given, name))
    assert library.taxonomy == {1: (1, "root"), 2: (1, "Bacteria"), 562: (2, "E. coli")}
    assert library.entry_of(7) == ("pair", range(6, 8)) and library.entry_of(0) == ("helix", range(1))
    assert library.copies[-1, 0] == 7 and not library.holds_domains
    assert library.calibrations == {"example": {"method": "example"}}


@pytest.mark.parametrize(("version", "path"), [(1, VERSION_1), (2, VERSION_2), (3, VERSION_3), (3, SHARDS_3)])
def test_a_library_of_each_format_opens_and_is_searched(version, path):
    library, others = Library(path), ["model", "pair_A", "pair_B"][: {1: 0, 2: 1, 3: 3}[version]]
    assert_holds_the_five(library, len(others))
    assert library.info()["format_version"] == version
    hits = ccframe.search(library["helix"], library, exclude=others)
    best = max(hits, key=lambda hit: hit.rc)  # these toys all have the same letters, which the score counts
    assert (best.template, best.label, best.rc) == ("helix", "a.1.1.2", pytest.approx(1))


def test_lookup_by_id_and_position(path):
    library = Library(path)
    assert library[np.int64(0)].id == "helix"
    assert library[-1].id == library["weights"].id
    assert library.labels_at(np.array([4, 1])) == ["b.1.1.1", None]
    assert library.maps.ids.take(np.array([4, 1])) == ["weights", "β-distogram"]
    for each in (library, Library(VERSION_1)):
        assert list(map(each.index, each.ids)) == [0, 1, 2, 3, 4]
        assert "helix" in each and not any(id in each for id in ("", "heli", "sheet", "ω", 0))
    with pytest.raises(KeyError):
        library["sheet"]


def describe(item, root):
    if isinstance(item, h5py.Group):
        return {name: describe(child, root) for name, child in item.items()}
    data = item[()].tobytes()
    blocks = [data[start : start + 4096].ljust(4096, b"\0") for start in range(0, len(data), 4096)]
    sums = [sum(struct.unpack("<512Q", block)) % 2**64 for block in blocks]
    if item.name != "/checksums":
        assert root["checksums"][item.attrs["first_block"] :][: len(sums)].tolist() == sums
    return {
        "dtype": [[name, item.dtype[name].str] for name in item.dtype.names or ()] or item.dtype.str,
        "offset": item.id.get_offset(),
        **{name: int(value) for name, value in item.attrs.items()},
    }


def test_plain_h5py_finds_what_the_schema_says(path):
    schema = json.loads((ROOT / "schemas/library.json").read_text())
    with h5py.File(store_calibration(path, "mine", {}).path) as root:
        attributes = {k: v.decode() if isinstance(v, bytes) else int(v) for k, v in root.attrs.items()}
        jsonschema.validate({"attributes": attributes, **describe(root, root)}, schema)
        assert root["maps/letters/rows"][: root["maps/letters/offsets"][1]].tobytes() == b"ACDEFGHIKLMN"


def lengths_of(maps):
    return {"lengths": np.array([len(each) for each in maps])}


def test_kernels_get_plain_aligned_read_only_arrays(path):
    library = Library(path)
    assert library.templates() is library.templates()
    stored = library.templates().listed_contacts()
    for array in (stored["pairs"], stored.locate("pairs", np.arange(2)).rows, library.maps.letters):
        assert type(array) is np.ndarray and not array.flags.writeable and array.ctypes.data % 64 == 0


def test_a_large_array_is_verified_only_where_it_is_used(tmp_path, monkeypatch):
    monkeypatch.setattr("ccframe.store.library_file._VERIFIED_WHOLE", 0)
    monkeypatch.setattr("ccframe.store.library_file._MOST_MAPPED", 0)
    path = ccframe.build_library(examples.STRUCTURES, tmp_path / "all.h5").path
    intact, data = Library(path), path.read_bytes()
    steps = intact.maps.table["steps"]
    for word in (0, 2047, 2048, len(steps.rows) // 2, len(steps.rows) - 1):
        spoilt = bytearray(data)
        spoilt[data.index(steps.rows.tobytes()) + 2 * word] ^= 1
        (copy := tmp_path / f"{word}.h5").write_bytes(spoilt)
        library, block = Library(copy), word // 2048
        for index in range(len(library)):
            if steps.offsets[index] // 2048 <= block <= (steps.offsets[index + 1] - 1) // 2048:
                with pytest.raises(StoreError, match="maps/steps/rows fails its checksum"):
                    library[index]
            else:
                assert library[index].content_hash() == intact[index].content_hash()
        with pytest.raises(StoreError, match="damaged"):
            library.verify()


def test_an_upgrade_loses_nothing_and_keeps_results_valid(tmp_path):
    path = Path(shutil.copy(VERSION_1, tmp_path))
    old, new = Library(VERSION_1), upgrade_library(path)
    assert_holds_the_five(new)
    assert (new.format_version, new.content_hash) == (3, old.content_hash)
    fresh = ccframe.build_library(one_map_of_each_kind(), tmp_path / "fresh.h5", CLASSIFICATION)
    assert new.derived_sizes == fresh.derived_sizes
    assert upgrade_library(path).modified == new.modified


def test_calibrations_last_and_leave_the_hash(tmp_path):
    path = Path(shutil.copy(VERSION_1, tmp_path))
    assert Library(path).templates().calibrations == ()
    for name, value in (("b/β", [1.5]), ("a", 0), ("a", {"holds_for": "rc"})):
        assert store_calibration(path, name, value).content_hash == Library(VERSION_1).content_hash
    upgrade_library(path)
    ccframe.prepare_library(path, prune=True)
    ccframe.add_to_library(path, replace(one_map_of_each_kind()[0], id="other", source=""))
    part = ccframe.subset_library(path, tmp_path / "part.h5", ids=["helix"])
    assert pickle.loads(pickle.dumps(part)).templates().calibrations == ({"holds_for": "rc"}, [1.5])
    part = store_calibration(part, "a", 2)
    assert pickle.loads(pickle.dumps(part)).calibrations == {"a": 2, "b/β": [1.5]}


def test_what_a_library_lacks_is_computed_once_and_kept(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr("ccframe.store.library_templates._SLOW_TO_PREPARE", 5)
    monkeypatch.setattr("platformdirs.user_cache_path", lambda name: tmp_path / "cache")
    (tmp_path / "cache").touch()
    assert len(Library(VERSION_1).templates().derived_by_map("mine", 1, lengths_of)["lengths"]) == 5
    assert "the cache cannot keep the mine data" in caplog.text
    (tmp_path / "cache").unlink()
    for compute in (lengths_of, None):
        stored = Library(VERSION_1).templates().derived_by_map("mine", 1, compute)
        assert stored["lengths"].tolist() == [12, 9, 9, 9, 9]
    assert caplog.text.count("computed once") == 1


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
        file.attrs["format_version"] = 4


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
        return {name: library.file.array(name).tobytes() for name in library.file.sizes}

    rng, intact, refused = np.random.default_rng(0), contents(Library(path)), 0
    for trial in range(100):
        copy = Path(shutil.copy(path, tmp_path / f"{trial}.h5"))
        with copy.open("r+b") as file:
            file.seek(rng.integers(path.stat().st_size - 8))
            file.write(rng.bytes(8))
        try:
            library = Library(copy)
            arrays = contents(library)
        except StoreError as error:
            assert copy.name in str(error)
            refused += 1
        else:
            assert_holds_the_five(library)
            assert arrays == intact
    assert refused > 40
