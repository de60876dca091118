import bz2
import gzip
import io
import lzma
import os
import pickle
import tarfile
import threading
import zipfile

import numpy as np
import pytest
from xopen import xopen

import ccframe
from ccframe import InputError
from ccframe.inputs import InputFile, iter_sources, load_source, streams
from tests.loaders.protein import LENGTH, PROBABILITIES, trace

PDB = trace().encode()
MEMBERS = {
    "set/a.pdb": PDB,
    "set/deep/b.ent.gz": gzip.compress(PDB),
    "set/bad.pdb.gz": gzip.compress(PDB)[:-20],
    "set/._a.pdb": b"junk",
    "__MACOSX/set/a.pdb": b"junk",
    "set/c": PDB,
}


def outcomes(paths):
    found = {}
    for file in iter_sources(paths):
        try:
            found[file.id] = len(load_source(pickle.loads(pickle.dumps(file)))[0])
        except InputError as error:
            found[file.id] = str(error)
    return found


def zstandard(data):
    with xopen(saved := io.BytesIO(), "wb", format="zst", threads=0) as stream:
        stream.write(data)
    return saved.getvalue()


def write_tar(path, mode):
    with tarfile.open(path, mode) as archive:
        for name, data in MEMBERS.items():
            member = tarfile.TarInfo(f"./{name}")
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))


@pytest.mark.parametrize(
    ("name", "id"),
    [
        ("1a3aA.rr.gz", "1a3aA"),
        ("d1qd6.1.ent", "d1qd6.1"),
        ("d1qd6.1", "d1qd6.1"),
        ("a.tar/x/1a1hA01", "1a1hA01"),
        ("000123456.pdbnum.pdb", "000123456"),
        ("1abc.A", "1abc.A"),
        ("1ABC.PDB.GZ", "1ABC"),
        ("3e7u.psicov.rr", "3e7u.psicov"),
        ("model.pkl.xz", "model"),
    ],
)
def test_ids(name, id):
    assert InputFile(name, b"").id == id


@pytest.mark.parametrize("compress", [bytes, gzip.compress, lzma.compress, bz2.compress, zstandard])
@pytest.mark.parametrize("name", ["a.rr", "a.pdb.gz", "a.cif.zst"])
def test_compression_is_found_by_content(tmp_path, compress, name):
    (tmp_path / name).write_bytes(compress(PDB))
    assert outcomes(tmp_path / name) == {"a": LENGTH}
    (tmp_path / name).write_bytes(compress(PDB)[:-30])
    assert "truncated" in outcomes(tmp_path / name)["a"]


def test_a_tar_archive_named_like_a_structure_is_said_to_be_one(tmp_path):
    write_tar(tmp_path / "a.pdb.gz", "w:gz")
    assert "a tar archive" in outcomes(tmp_path / "a.pdb.gz")["a"]


@pytest.mark.parametrize("container", ["folder", "zip", "w", "w:gz", "w:xz"])
def test_a_bad_member_does_not_stop_the_rest(tmp_path, container):
    path = tmp_path / "container"
    if container == "folder":
        for name, data in MEMBERS.items():
            (path / name).parent.mkdir(parents=True, exist_ok=True)
            (path / name).write_bytes(data)
        (path / "set" / "loop").symlink_to(path)
    elif container == "zip":
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, data in MEMBERS.items():
                archive.writestr(name, data)
    else:
        write_tar(path, container)
    found = outcomes(tmp_path)
    assert found.pop("bad").startswith(f"{path}/set/bad.pdb.gz: damaged or truncated")
    assert found == dict.fromkeys("abc", LENGTH)


@pytest.mark.parametrize(
    ("mode", "kept"), [("w", 3584), ("w", 3600), ("w", 2000), ("w:gz", -5), ("w:gz", -200)]
)
def test_a_truncated_archive_is_reported(tmp_path, mode, kept):
    write_tar(path := tmp_path / "cut", mode)
    path.write_bytes(path.read_bytes()[:kept])
    assert "truncated" in outcomes(path)["cut"]


@pytest.mark.parametrize("compress", [bytes, gzip.compress, zstandard])
def test_joined_tars_give_all_their_members(tmp_path, compress):
    write_tar(path := tmp_path / "joined", "w")
    whole = path.read_bytes()
    path.write_bytes(compress(whole) + compress(whole.replace(b"set/a.pdb", b"set/a.dpb")))
    assert list(outcomes(path).values()).count(LENGTH) == 6
    path.write_bytes(compress(whole) + compress(whole[:300]))
    assert "truncated" in outcomes(path)["joined"]


def test_what_cannot_be_reached_is_reported_in_turn(tmp_path):
    (tmp_path / "empty").mkdir()
    (tmp_path / "cut.zip").write_bytes(b"PK\3\4" + bytes(50))
    (tmp_path / "a.pdb").write_bytes(PDB)
    assert outcomes([tmp_path / name for name in ("missing", "empty", "cut.zip", "a.pdb")]) == {
        "missing": f"{tmp_path}/missing: No such file or directory",
        "empty": f"{tmp_path}/empty: there are no files in it",
        "cut": f"{tmp_path}/cut.zip: a damaged or truncated zip file, or one within an archive",
        "a": LENGTH,
    }


def test_an_npz_is_one_file_and_a_zip_of_arrays_is_many(tmp_path):
    np.savez(tmp_path / "one.npz", contacts=PROBABILITIES, plddt=np.ones(LENGTH))
    assert outcomes(tmp_path) == {"one": LENGTH}
    (tmp_path / "one.npz").rename(tmp_path / "many.zip")
    assert list(outcomes(tmp_path)) == ["contacts", "plddt"]


def test_a_pipe(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(target=pipe.write_bytes, args=[gzip.compress(PDB)], daemon=True).start()
    assert len(ccframe.load(pipe)) == LENGTH


@pytest.mark.parametrize("compress", [bytes, gzip.compress])
def test_the_size_limit_holds_after_decompression(tmp_path, monkeypatch, compress):
    monkeypatch.setattr(streams, "MAX_BYTES", 2 * len(PDB))
    monkeypatch.setattr(streams, "_CHUNK", 1000)
    (tmp_path / "fits").write_bytes(compress(PDB))
    (tmp_path / "large").write_bytes(compress(PDB + b"\n" * 2 * len(PDB)))
    found = outcomes(tmp_path)
    assert found["fits"] == LENGTH
    assert "past the limit" in found["large"]
