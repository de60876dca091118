import io
import tarfile
import zipfile
from dataclasses import replace
from itertools import chain
from pathlib import Path

import numpy as np
import pytest

import ccframe
from ccframe import InputError
from tests.loaders.foldseek_files import TREE, example_files, write_database

IDS = ["pair_A", "pair_B", "1paa", "1znf", "1m60"]


@pytest.fixture(scope="module")
def files():
    return example_files()


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("db").mkdir()


def ids(source, **options):
    return [protein.id for protein in ccframe.load_all(source, **options)]


def packed(name="db.tar.gz"):
    with tarfile.open(name, "w:gz") as archive:
        archive.add("db", ".")
    return name


@pytest.mark.parametrize("layout", [{}, {"compressed": True}, {"pieces": 3}, {"binary_mapping": True}])
def test_every_layout_gives_back_the_chains(files, layout):
    found = ccframe.load_all(write_database("db/mine", files, **layout))
    for stored, given in zip(found, chain(*files.values()), strict=True):
        for name in ("id", "sequence", "ca", "description", "taxid"):
            np.testing.assert_equal(getattr(stored, name), getattr(given, name))
        assert stored.taxname == TREE.get(given.taxid, (0, ""))[1]
        assert np.median(np.linalg.norm(stored.cb - given.cb, axis=1)) < 0.6
    assert found[0].lineage == ((2759, "Eukaryota"), (1, "root"))


def test_a_prefix_a_folder_a_glob_and_an_archive_are_one_source(files):
    write_database("db/mine", files)
    with zipfile.ZipFile("db.zip", "w") as zipped:
        for path in Path("db").iterdir():
            zipped.write(path)
    for number, source in enumerate(["db/mine", "db", sorted(Path("db").iterdir()), packed(), "db.zip"]):
        library = ccframe.build_library(source, f"{number}.h5")
        assert library.ids == IDS and library.entry_of(1) == ("pair", range(2))
        assert library.entry_offsets.tolist() == [0, 2, 3, 4, 5]


def test_other_databases_and_files_beside_it_are_read_too(files):
    write_database("db/mine", {"pair": files["pair"]})
    write_database("db/mine_gpu", {"pair": files["pair"]})
    write_database("db/mine_2", {"1paa": files["1paa"]})
    Path("db/z.pdb.gz").write_bytes((ccframe.examples.STRUCTURES / "1znf.pdb.gz").read_bytes())
    assert sorted(ids("db")) == sorted(ids(packed())) == ["1paa", "pair_A", "pair_B", "z"]
    assert ids("db/mine") == ids("db/mine_gpu") == ["pair_A", "pair_B"]


def test_its_entries_are_queries(files, example_library):
    prefix = write_database("db/mine", files)
    found = {hits.query.id: hits[0].template for hits in ccframe.search_many(prefix, example_library, top=1)}
    assert found == dict(zip(IDS, ["1lfmA", "1ard", "1paa", "1znf", "1m60A"], strict=True))
    assert [hits.query.id for hits in ccframe.search_many(prefix, example_library, shard=(2, 3))] == ["1paa"]


def test_a_clustered_one_gives_its_representatives_or_all(files, caplog):
    write_database("db/mine", files, keep=["pair_B", "1m60"])
    write_database("db/mine_seq", files)
    Path("db/mine_seq_mapping").unlink()
    Path("db/mine_seq_mapping").symlink_to("mine_mapping")
    for source in ("db/mine", packed()):
        with caplog.at_level("INFO"):
            assert ids(source) == ["pair_B", "1m60"]
        assert [each.taxid for each in ccframe.load_all(source, cluster_members=True)] == [
            9606,
            10090,
            562,
            None,
            562,
        ]
    assert "its 2 representatives are read, and --cluster-members reads all 5" in caplog.text


@pytest.mark.parametrize("kind", [tarfile.SYMTYPE, tarfile.LNKTYPE])
def test_a_link_does_not_lead_out_of_its_archive(files, tmp_path, kind):
    write_database("db/mine", files)
    outside = Path("db/mine_ca").rename(tmp_path / "outside")
    for target in (str(outside), "../outside", "mine_ca"):
        with tarfile.open("db.tar", "w") as archive:
            archive.add("db", ".")
            link = tarfile.TarInfo("mine_ca")
            link.type, link.linkname = kind, target
            archive.addfile(link, io.BytesIO())
        with pytest.raises(InputError, match="mine_ca is missing, or is a link that leads out"):
            ids("db.tar")


def test_files_of_one_name_and_models_of_one_file_stay_apart(files):
    (a, b), (finger,) = files["pair"], files["1paa"]
    models = [replace(finger, id=f"nmr_MODEL_{number}_A") for number in (1, 2)]
    prefix = write_database("db/mine", {"pair.pdb": [a, b], "pair.cif": [a, b], "nmr": models})
    library = ccframe.build_library(prefix, "mine.h5")
    assert library.ids[:4] == ["pair_A", "pair_B", "1_pair_A", "1_pair_B"]
    assert library.entry_offsets.tolist() == [0, 2, 4, 5, 6]


def test_cath50_states_its_labels(files):
    domain = replace(files["1m60"][0], id="af_P99999_1_104_1.10.760.10")
    library = ccframe.build_library(write_database("db/cath50", {"x": [domain]}), "cath.h5")
    assert (library.classification.scheme, library[0].label) == ("cath", "1.10.760.10")


@pytest.mark.parametrize(
    ("ending", "content", "cause"),
    [
        ("_ca.index", None, "has no coordinates"),
        ("_ca", b"short", "mine_ca is cut short"),
        ("_h.index", b"0\t0\t2\n", "has no entry 1; its files are not of one database"),
        (".index", b"key\toffset\n", "mine.index is damaged"),
        ("_taxonomy", bytes(16), "of version 0"),
        ("_taxonomy", b"\2", "damaged or truncated"),
    ],
)
def test_a_damaged_one_stops_the_build(files, ending, content, cause):
    path = Path(f"{write_database('db/mine', files)}{ending}")
    path.unlink() if content is None else path.write_bytes(content)
    with pytest.raises(InputError, match=cause):
        ccframe.build_library(["db", ccframe.examples.STRUCTURES / "1ard.pdb.gz"], "mine.h5")
    assert not Path("mine.h5").exists()


def test_real_databases_hold_their_source_files(shared_data):
    databases = shared_data / "databases"
    stored = {
        each.id: each for each in ccframe.load_all(databases / "clustered.tar.gz", cluster_members=True)
    }
    for file in ("entries/1igy.cif.gz", "entries/4ake.cif.gz", "alphafold/Q7Z6M3.cif.gz"):
        for each in ccframe.load_all(shared_data / file, min_plddt=0):
            assert stored[each.id].sequence == each.sequence
            np.testing.assert_allclose(stored[each.id].ca, each.ca, atol=0.0011)
    assert (stored["4ake_A"].description, stored["4ake_A"].taxname) == (
        "ADENYLATE KINASE",
        "Escherichia coli",
    )
    counts = [
        len(ids(databases / f"{name}.tar.gz")) for name in ("plain", "clustered", "phold", "interfaces")
    ]
    assert counts == [11, 7, 9, 1308]
