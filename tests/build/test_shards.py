import json
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import jsonschema
import numpy as np
import pytest

import ccframe
from ccframe import InputError, Library, OptionError, StoreError, examples
from ccframe.build import store_calibration, upgrade_library

FILES = sorted(examples.STRUCTURES.iterdir())
SMALL = [examples.STRUCTURES / f"{id}.pdb.gz" for id in ("1ard", "1paa", "1znf", "5znf", "1adzA", "1lcdA")]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def sharded(tmp_path_factory):
    out = tmp_path_factory.mktemp("sharded") / "library"
    return ccframe.build_library(examples.STRUCTURES, out, examples.LABELS, shard_size=10, threads=1)


def stamps(folder):
    return {path.name: path.stat().st_mtime_ns for path in Path(folder).glob("*.h5")}


def test_a_folder_of_shards_opens_as_one_library(sharded, example_library):
    assert list(map(len, sharded.shards)) == [10, 10, 10, 5] and sharded.ids == example_library.ids
    assert sharded.classification == example_library.classification
    for index, id in enumerate(sharded.ids):
        assert sharded.index(id) == index and sharded[id].content_hash() == example_library[id].content_hash()
    picked = np.array([34, 0, 10, 9, 34])
    np.testing.assert_equal(sharded.maps.coordinates(picked), example_library.maps.coordinates(picked))
    same = "templates", "residues", "lengths", "labelled", "folds", "entries", "holds"
    assert [sharded.info()[name] for name in same] == [example_library.info()[name] for name in same]
    schema = json.loads((Path(__file__).parents[2] / "schemas/library.json").read_text())
    jsonschema.validate(json.loads((sharded.path / "library.json").read_text()), schema["$defs"]["manifest"])
    assert len(list(sharded.path.iterdir())) == 5


def test_it_gives_the_hits_of_one_file(sharded, example_library):
    for query in (FILES[0], examples.STRUCTURES.parent / "simulated_dehydrogenase.rr"):
        ours, theirs = ccframe.search(query, sharded.path, db="a.db"), ccframe.search(query, example_library)
        np.testing.assert_equal(ours.columns, theirs.columns)
    assert next(iter(ccframe.Results("a.db").hits()))[0].template_map.id == ours[0].template


def test_adding_writes_a_shard_and_touches_no_other():
    before = stamps(ccframe.build_library(SMALL[:4], "library/", examples.LABELS).path)
    library = ccframe.add_to_library("library", SMALL[4:], examples.LABELS)
    assert before.items() < stamps("library").items() and (len(library), library.labelled) == (6, 6)
    before = stamps("library")
    with pytest.raises(InputError, match="in the library already"):
        ccframe.add_to_library("library", SMALL[0])
    library = ccframe.add_to_library("library", labels={"1lcdA": "a.1.1.1"})
    assert library["1lcdA"].label == "a.1.1.1" and len(before.items() & stamps("library").items()) == 1


def test_every_change_of_a_library_works_on_shards(sharded):
    path = Path(shutil.copytree(sharded.path, "copy"))
    before = stamps(path)
    assert store_calibration(path, "mine", [1]).calibrations == {"mine": [1]}
    assert upgrade_library(path).content_hash == sharded.content_hash and stamps(path) == before
    ccframe.prepare_library(path, representation="binary")
    added = ccframe.add_to_library(path, examples.QUERY)
    assert (
        len(added.shards[-1].derived_sizes) == len(sharded.derived_sizes) + 2
    )  # its contacts, in both forms
    assert added.templates().contacts(np.array([35, 0])).counts.all() and added.calibrations == {"mine": [1]}
    part = ccframe.subset_library(path, "part.h5", labels=["g.37"])
    assert part.ids == ["1ard", "1paa", "1znf", "5znf"] and part.calibrations == {"mine": [1]}


def test_a_rebuild_needs_force_and_leaves_no_old_shard():
    old = ccframe.build_library(SMALL, "library", shard_size=2, threads=1)
    with pytest.raises(StoreError, match="exists already"):
        ccframe.build_library(SMALL[0], "library")
    with pytest.raises(InputError, match="given twice"):
        ccframe.build_library([SMALL[0], SMALL[0]], "library", shard_size=1, overwrite=True, threads=1)
    assert Library("library").content_hash == old.content_hash
    assert ccframe.build_library(SMALL[0], "library", overwrite=True).ids == ["1ard"]
    assert len([*Path("library").iterdir()]) == 2
    with pytest.raises(OptionError, match="one file"):
        ccframe.add_to_library(ccframe.build_library(SMALL[0], "one.h5"), SMALL[1], shard_size=1)


def test_a_killed_build_resumes_from_its_finished_shards(sharded):
    shutil.copytree(examples.STRUCTURES, "pdb")
    Path("pdb/0.pdb").touch()
    words = "-m ccframe library build pdb -o library --shard-size 3 --threads 1"
    command = [sys.executable, *words.split()]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        while len(list(Path().glob("library/shard-*.json"))) < 3:
            assert process.poll() is None
            time.sleep(0.002)
        process.send_signal(signal.SIGKILL)
    done = sorted(stamps("library").items())[:2]
    with pytest.raises(StoreError, match="unfinished"):
        Library("library")
    errors = []
    library = ccframe.build_library("pdb", "library", shard_size=3, threads=1, on_error=errors.append)
    assert library.ids == sharded.ids and set(done) < stamps("library").items()
    assert "0.pdb: the file is empty" in str(*errors) and len([*Path("library").iterdir()]) == 13


def test_processes_and_dask_workers_build_the_same_shards():
    from distributed import Client

    here = [Path(shutil.copy(file, ".")) for file in SMALL[:4]]
    alone = ccframe.build_library(here, "1", shard_size=1, threads=1)
    assert ccframe.build_library(here, "2", shard_size=1, threads=2).content_hash == alone.content_hash
    with Client(processes=False, n_workers=2, threads_per_worker=1, dashboard_address=None) as client:
        assert (
            ccframe.build_library(here, "3", shard_size=1, scheduler=client).content_hash
            == alone.content_hash
        )


def test_damage_to_the_folder_is_refused(sharded):
    path = Path(shutil.copytree(sharded.path, "copy"))
    listed = json.loads((path / "library.json").read_text())
    for change, cause in [({"shards": listed["shards"][1:]}, "damaged"), ({"format_version": 4}, "newer")]:
        (path / "library.json").write_text(json.dumps(listed | change))
        with pytest.raises(StoreError, match=cause):
            Library(path)
    (path / "library.json").write_text(json.dumps(listed))
    (path / listed["shards"][2]).unlink()
    with pytest.raises(StoreError, match=f"{listed['shards'][2]}: cannot open"):
        Library(path)


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_no_file_is_replaced_while_it_is_mapped(monkeypatch):
    """Windows would refuse."""
    replace, replaced = Path.replace, []

    def checked(draft, target):
        mapped = Path("/proc/self/maps").read_text()
        replaced.append(f"{target}\n" in mapped or f"{draft.absolute()}\n" in mapped)
        return replace(draft, target)

    ccframe.build_library(SMALL[:2], "a.h5")
    monkeypatch.setattr(Path, "replace", checked)
    ccframe.add_to_library("a.h5", SMALL[2])
    ccframe.prepare_library("a.h5", representation="binary")
    store_calibration("a.h5", "mine", 1)
    ccframe.subset_library("a.h5", "a.h5", ids=["1ard"], overwrite=True)
    assert replaced == [False] * 4
