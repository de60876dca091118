import gzip
import tarfile

import ccframe_foldcomp
import foldcomp
import numpy as np
import pytest

import ccframe
from ccframe import InputError, examples
from ccframe.plugin.conformance import check_plugin

IDS = ["1ard", "1paa", "5znf"]


def compressed(id, title=None):
    return foldcomp.compress(
        title or id, gzip.decompress((examples.STRUCTURES / f"{id}.pdb.gz").read_bytes()).decode()
    )


def test_it_conforms(tmp_path):
    (sample := tmp_path / "1ard.fcz").write_bytes(compressed("1ard"))
    assert check_plugin(ccframe_foldcomp, [sample]) is None


def test_a_file_gives_back_its_structure(tmp_path):
    (tmp_path / "finger.fcz").write_bytes(compressed("1ard", "A zinc finger"))
    found, given = ccframe.load(tmp_path / "finger.fcz"), ccframe.load(examples.STRUCTURES / "1ard.pdb.gz")
    assert (found.id, found.sequence, found.description) == ("finger", given.sequence, "A zinc finger")
    assert found.range_text() == given.range_text() and np.abs(found.ca - given.ca).max() < 0.5


def test_a_database_is_a_source_by_its_prefix_or_as_an_archive(tmp_path):
    (folder := tmp_path / "db").mkdir()
    entries = [compressed(id) + b"\0" for id in IDS]
    starts = np.cumsum([0, *map(len, entries)])
    (folder / "mine").write_bytes(b"".join(entries))
    (folder / "mine.index").write_text("".join(f"{n}\t{starts[n]}\t{len(entries[n])}\n" for n in range(3)))
    (folder / "mine.lookup").write_text("".join(f"{n}\t{id}.pdb\t0\n" for n, id in enumerate([*IDS, "left"])))
    with tarfile.open(tmp_path / "db.tar.gz", "w:gz") as archive:
        archive.add(folder, ".")
    library = ccframe.build_library(folder / "mine", tmp_path / "mine.h5")
    assert library.ids == IDS and library[0].description == ""
    assert [hits[0].template for hits in ccframe.search_many(tmp_path / "db.tar.gz", library)] == IDS


def test_a_cut_file_is_refused(tmp_path):
    whole = compressed("1ard")
    for size in range(4, len(whole), 37):
        (tmp_path / "cut.fcz").write_bytes(whole[:size])
        with pytest.raises(InputError, match="truncated Foldcomp"):
            ccframe.load(tmp_path / "cut.fcz")
