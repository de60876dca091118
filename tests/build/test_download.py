"""Against a server on loopback that is laid out as the databases are."""

import gzip
import io
import shutil
import tarfile
import threading
from dataclasses import replace
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest
from click.testing import CliRunner

import ccframe
from ccframe import InputError, OptionError, StoreError, examples
from ccframe.build.download import DATABASES
from ccframe.cli import main
from tests.build.test_labels import CATH, CATH_NAMES, CLA, DES, ECOD
from tests.loaders.foldseek_files import example_files, write_database

# The archive's member, the tables, and the id, label and fold name that should come of them.
CONTENTS = {
    "scope40": ("pdbstyle-2.08/ab/d1abca_.ent", CLA, DES, ("d1abca_", "a.1.1.2", "Some fold")),
    "cath-s40": ("dompdb/1abcA01", CATH, CATH_NAMES, ("1abcA01", "3.40.50.300", "A topology: the first")),
    "ecod-f40": (
        "data/ecod/domain_data/00000/000000012/000000012.pdbnum.pdb",
        ECOD,
        None,
        ("e1abcA1", "2.1.3.4", "an X"),
    ),
}


def archive_of(member):
    data, archive = gzip.decompress((examples.STRUCTURES / "1ard.pdb.gz").read_bytes()), io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w:gz") as tar:
        info = tarfile.TarInfo(member)
        info.size = len(data)
        tar.addfile(info, io.BytesIO(data))
    return archive.getvalue()


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    root, requests = tmp_path / "served", []
    for name, (member, labels, names, _) in CONTENTS.items():
        database = DATABASES[name]
        files = {database.structures: archive_of(member), database.labels: labels.encode()}
        for path, data in (files | ({database.names: names.encode()} if names else {})).items():
            (root / path).parent.mkdir(parents=True, exist_ok=True)
            (root / path).write_bytes(data)

    class Handler(SimpleHTTPRequestHandler):
        def log_message(self, *_):
            requests.append(self.path)

    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.chdir(tmp_path)
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=root)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        url = f"http://127.0.0.1:{server.server_port}"
        download = partial(ccframe.download_library, base_url=url, cache="cache")
        yield SimpleNamespace(url=url, root=root, requests=requests, download=download)
        server.shutdown()


@pytest.mark.parametrize("name", CONTENTS)
def test_each_database_as_it_ships(mirror, name):
    arguments = ["library", "download", name, "--base-url", mirror.url, "--cache", "cache"]
    result = CliRunner().invoke(main, arguments)
    assert result.exit_code == 0, result.output
    library = ccframe.Library(f"{name}.h5")
    template, classification = library[0], library.classification
    fold_name = classification.names[classification.fold(template.label)]
    assert (template.id, template.label, fold_name) == CONTENTS[name][-1]


def serve(mirror, name, files, release="PDB_DATE 250101"):
    (folder := mirror.root / f"{name} {release}").mkdir()
    write_database(folder / name, files)
    with tarfile.open(mirror.root / DATABASES[name].structures, "w:gz") as tar:
        tar.add(folder, ".")
    (mirror.root / DATABASES[name].version).write_text(f"{release}\n")


@pytest.mark.parametrize("name", ["pdb", "swissprot", "proteomes", "bfvd"])
def test_foldseeks_databases_come_with_descriptions_and_their_release(mirror, name):
    serve(mirror, name, example_files())
    result = CliRunner().invoke(
        main, ["library", "download", name, "--base-url", mirror.url, "--cache", "cache"]
    )
    assert result.exit_code == 0, result.output
    library = ccframe.Library(f"{name}.lib")
    assert (library[0].description, library[0].taxname) == ("Cytochrome c", "Homo sapiens")
    assert (
        library.info()["origin"].startswith(f"{name}, PDB_DATE 250101, {mirror.url}")
        and not library.holds_domains
    )


def test_cath50_gets_its_labels_from_the_table_and_from_its_ids(mirror):
    (finger,) = example_files()["1paa"]
    serve(mirror, "cath50", {id: [replace(finger, id=id)] for id in ("1abcA01", "af_P1_1_30_3.40.50.720")})
    library = mirror.download("cath50")
    assert [each.label for each in library] == ["3.40.50.300", "3.40.50.720"] and library.holds_domains
    assert ccframe.search(finger, library).values("fold_name") == ["A topology: the first"] * 2


def test_a_new_release_is_fetched_and_an_old_one_is_not(mirror):
    files = example_files()
    serve(mirror, "pdb", files)
    mirror.download("pdb", "a.h5")
    (mirror.root / DATABASES["pdb"].version).unlink()
    assert len(mirror.download("pdb", "b.h5")) == 5 and mirror.requests.count("/pdb100.tar.gz") == 1
    serve(mirror, "pdb", {"pair": files["pair"]}, release="PDB_DATE 260101")
    assert len(mirror.download("pdb", "c.h5")) == 2


def test_too_little_room_is_said_before_the_download(mirror, monkeypatch):
    serve(mirror, "swissprot", example_files())
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=3e9))
    with pytest.raises(StoreError, match=r"has 3.0 GB free, but about .* GB are needed for .*unpacking"):
        mirror.download("swissprot")
    assert mirror.requests == ["/afdb_swissprot.version"]


def test_without_a_name_it_lists_what_there_is():
    lines = CliRunner().invoke(main, ["library", "download"]).stdout.splitlines()
    assert [line.split()[0] for line in lines[1:]] == list(DATABASES) and "2.3 GB" in lines[1]


def test_nothing_is_fetched_twice_or_in_vain(mirror):
    steps = []
    mirror.download("scope40", progress=lambda *step: steps.append(step))
    size = (mirror.root / DATABASES["scope40"].structures).stat().st_size
    assert (size, size) in steps
    mirror.download("scope40", "again.h5")
    with pytest.raises(StoreError, match="exists already"):
        mirror.download("cath-s40", "again.h5")
    with pytest.raises(OptionError, match="choose from pdb"):
        mirror.download("pfam")
    assert len(mirror.requests) == 3


def test_single_addresses_can_be_given(mirror):
    (mirror.root / "other.tgz").write_bytes(archive_of("mine.pdb"))
    (mirror.root / "other.tsv").write_text("mine\t1.2.3.4\n")
    library = mirror.download(
        "cath-s40", structures_url=f"{mirror.url}/other.tgz", labels_urls=[f"{mirror.url}/other.tsv"]
    )
    assert library.classification == ccframe.Classification("cath", {"mine": "1.2.3.4"})


def test_missing_names_only_warn(mirror, caplog):
    (mirror.root / DATABASES["scope40"].names).unlink()
    assert mirror.download("scope40")[0].label == "a.1.1.2"
    assert "no names" in caplog.text


@pytest.mark.parametrize("part", ["structures", "labels"])
@pytest.mark.parametrize("served", [None, b"<html>Are you a robot?</html>"])
def test_a_failed_download_leaves_nothing_in_the_way_of_the_next(mirror, tmp_path, part, served):
    file = mirror.root / getattr(DATABASES["scope40"], part)
    good = file.rename(tmp_path / "aside")
    if served:
        file.write_bytes(served)
    with pytest.raises(InputError, match=file.name):
        mirror.download("scope40")
    assert not (tmp_path / "scope40.h5").exists()
    good.replace(file)
    assert mirror.download("scope40")[0].label == "a.1.1.2"


def test_a_failed_build_keeps_the_archive(mirror):
    file = mirror.root / DATABASES["scope40"].structures
    file.write_bytes(file.read_bytes()[:-100])
    for _ in range(2):
        with pytest.raises(InputError, match=f"kept as cache/.*{file.name}"):
            mirror.download("scope40")
    assert len(mirror.requests) == 3


def test_structures_and_labels_are_of_one_release():
    for name, release in {"scope40": "2.08", "cath-s40": "v4_3_0", "ecod-f40": "develop292"}.items():
        assert release in DATABASES[name].structures and release in DATABASES[name].labels
