import gzip
import shutil
import tarfile
import zipfile
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

import ccframe
from ccframe import InputError, OptionError, PluginError, StoreError, examples
from ccframe.build import ingest, upgrade_library
from ccframe.plugin import Option, PairAligner, Registry, Settings, hookimpl
from tests.benchmarks.library_kills import contents

FINGERS = [examples.STRUCTURES / f"{id}.pdb.gz" for id in ("1ard", "1paa", "1znf")]
FINGER_IDS = ["1ard", "1paa", "1znf"]


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    return ccframe.build_library(
        examples.STRUCTURES, tmp_path_factory.mktemp("all") / "all.h5", examples.LABELS
    )


@pytest.fixture
def out(tmp_path):
    (tmp_path / "out").mkdir()
    return tmp_path / "out/library.h5"


def test_a_library_holds_what_the_loader_reads(whole):
    assert len(whole) == len(whole.classification.labels) == 35
    assert whole.classification.names["b.47"] == "Trypsin-like serine protease"
    loaded = ccframe.load(examples.STRUCTURES / "1a0jA.pdb.gz")
    assert whole["1a0jA"].content_hash() == loaded.content_hash()
    np.testing.assert_array_equal(whole["1a0jA"].numbering, loaded.numbering)


def test_archives_and_nested_folders_need_no_unpacking(tmp_path, out):
    with tarfile.open(tmp_path / "a.tgz", "w:gz") as tar, zipfile.ZipFile(tmp_path / "b.zip", "w") as zipped:
        tar.add(FINGERS[0], "deep/er/1ard.pdb.gz")
        zipped.write(FINGERS[1], "x/1paa.ent.gz")
    (tmp_path / "c/d").mkdir(parents=True)
    shutil.copy(FINGERS[2], tmp_path / "c/d")
    library = ccframe.build_library([tmp_path / name for name in ("a.tgz", "b.zip", "c")], out)
    assert library.ids == FINGER_IDS
    assert library[0].source.endswith("a.tgz/deep/er/1ard.pdb.gz")


def test_processes_and_chunks_change_nothing(whole, tmp_path):
    (folder := tmp_path / "many").mkdir()
    for number in range(270):
        shutil.copy(FINGERS[number % 3], folder / f"{number:03}.pdb.gz")
    (folder / "100_bad.pdb").write_text("")
    errors, steps = [], []
    one = ccframe.build_library(folder, tmp_path / "1.h5", threads=1)
    two = ccframe.build_library(
        folder,
        tmp_path / "2.h5",
        threads=2,
        on_error=errors.append,
        progress=lambda *step: steps.append(step),
    )
    assert contents(one.path) == contents(two.path)
    assert len(errors) == 1 and steps[-1] == (270, 270)
    assert two[268].content_hash() == whole["1paa"].content_hash()


def test_unreadable_files_are_listed_and_the_rest_built(tmp_path, out, caplog):
    (tmp_path / "page.pdb").write_text("<html>")
    assert ccframe.build_library([tmp_path / "page.pdb", *FINGERS], out).ids == FINGER_IDS
    assert "page.pdb: a web page" in caplog.text and "1 of 4 files" in caplog.text


def test_what_would_lose_many_templates_stops_the_build(tmp_path, out):
    with tarfile.open(archive := tmp_path / "cut.tar", "w") as tar:
        tar.add(examples.STRUCTURES, "structures")
    archive.write_bytes(archive.read_bytes()[:200_000])
    (tmp_path / "empty.pdb").touch()
    for sources, message in [
        (archive, "cut.tar: damaged or truncated"),
        ([*FINGERS, tmp_path / "mistyped"], "mistyped: No such file"),
        (tmp_path / "empty.pdb", "empty.pdb: the file is empty"),
        ([], "no template"),
    ]:
        with pytest.raises(InputError, match=message):
            ccframe.build_library(sources, out)
        assert not list(out.parent.iterdir())


def test_duplicate_ids_name_both_files(tmp_path, out):
    first, twin = (shutil.copy(FINGERS[0], tmp_path / name) for name in ("1ard.pdb.gz", "1ard.ent.gz"))
    both = "1ard is used twice: by .*1ard.pdb.gz and by .*1ard.ent.gz"
    assert list(ccframe.build_library([first, twin], tmp_path / "x.h5").ids) == ["1ard.pdb.gz", "1ard.ent.gz"]
    assert len(ccframe.build_library([*FINGERS, twin], out, include="*.pdb.gz")) == 3
    with pytest.raises(InputError, match=both):
        ccframe.add_to_library(out, twin)
    with pytest.raises(InputError, match="in the library already"):
        ccframe.add_to_library(out, FINGERS[0])


def test_astral_headers_label_what_no_table_does(tmp_path, out, caplog):
    for file in FINGERS[:2]:
        header = b"REMARK  99 ASTRAL SCOPe-sccs: g.37.1.1\n"
        (tmp_path / file.stem).write_bytes(header + gzip.decompress(file.read_bytes()))
    sources = [tmp_path / "1ard.pdb", tmp_path / "1paa.pdb", FINGERS[2]]
    found = ccframe.build_library(sources, out, {"1paa": "g.37.1.2", "other": "a.1.1.1"}).classification
    assert (found.scheme, found.labels) == ("scope", {"1ard": "g.37.1.1", "1paa": "g.37.1.2"})
    assert "1 of 3 templates have no label, such as 1znf" in caplog.text
    cath = ccframe.build_library(sources, out, {"1paa": "3.30.160.60"}, scheme="cath", overwrite=True)
    assert cath.classification.labels == {"1paa": "3.30.160.60"}


def test_an_existing_file_is_replaced_only_when_asked(out):
    out.write_text("precious")
    with pytest.raises(StoreError, match="exists already; use --force"):
        ccframe.build_library(FINGERS, out)
    assert out.read_text() == "precious"
    assert len(ccframe.build_library(FINGERS, out, overwrite=True)) == 3


def test_adding_gives_what_one_build_would(tmp_path, out):
    at_once = ccframe.build_library(FINGERS, tmp_path / "once.h5", examples.LABELS)
    ccframe.build_library(FINGERS[0], out, examples.LABELS)
    ccframe.add_to_library(out, FINGERS[1:], examples.LABELS)
    assert contents(out) == contents(at_once.path)


def test_adding_keeps_links_and_permissions(tmp_path, out):
    ccframe.build_library(FINGERS[0], out).path.chmod(0o640)
    (link := tmp_path / "link.h5").symlink_to(out)
    ccframe.add_to_library(link, FINGERS[1])
    assert link.is_symlink() and len(ccframe.Library(out)) == 2 and out.stat().st_mode & 0o777 == 0o640


def test_labels_of_another_scheme_are_not_added(whole, out):
    shutil.copy(whole.path, out)
    with pytest.raises(InputError, match="holds scope labels, which do not go with cath"):
        ccframe.add_to_library(out, labels={"1ard": "3.30.160.60"}, scheme="cath")
    with pytest.raises(InputError, match="holds scope labels, which do not go with"):
        ccframe.add_to_library(out, labels={"1ard": "zinc finger"})
    with pytest.raises(OptionError, match="nothing to add"):
        ccframe.add_to_library(out)


@pytest.mark.parametrize(
    ("conditions", "expected"),
    [
        ({"ids": ["1znf", "1ard", "absent"]}, ["1ard", "1znf"]),
        ({"labels": ["a.3"]}, ["1lfmA", "1m60A", "1u74D", "2pcbB"]),  # and not a.35
        ({"labels": ["g"], "exclude_labels": ["g.37.1"]}, ["1adzA"]),
        ({"labels": "g.37", "exclude_ids": ["1ard"], "min_length": 26}, ["1paa", "5znf"]),
        ({"max_length": 25}, ["1znf"]),
    ],
)
def test_subsets(whole, out, conditions, expected):
    subset = ccframe.subset_library(whole, out, **conditions)
    assert subset.ids == expected
    assert [(m.content_hash(), m.label) for m in subset] == [
        (whole[id].content_hash(), whole[id].label) for id in expected
    ]
    assert subset.classification.names == whole.classification.names


def test_an_empty_subset_is_refused(whole, out):
    with pytest.raises(InputError, match="no template"):
        ccframe.subset_library(whole, out, labels=["z"])
    assert not out.exists()


class Scaled(PairAligner):
    name = "scaled"
    options = (Option("factor", 1),)

    def prepare_templates(self, templates, settings):
        factor = settings.options["factor"]
        return templates.derived(
            self.name, factor, lambda: {"lengths": templates.maps.lengths * (6 // factor)}
        )

    def align_pair(self, query, template, settings):
        raise NotImplementedError


@pytest.fixture
def registry():
    registry = Registry.installed()
    registry.add(SimpleNamespace(register_aligners=hookimpl(lambda register: register(Scaled()))), "test")
    registry.add(SimpleNamespace(register_aligners=hookimpl(lambda register: register(Counted()))), "other")
    return registry


def test_prepared_data_are_kept_until_pruned(out, registry):
    built = ccframe.build_library(FINGERS, out).derived_sizes
    library = ccframe.prepare_library(
        out, aligner="scaled", representation="binary", options={"factor": "3"}, registry=registry
    )
    templates = library.templates("binary")
    stored = Scaled().prepare_templates(templates, Settings(options={"factor": 3}))
    assert stored["lengths"].tolist() == [58, 60, 50]
    assert built.items() < library.derived_sizes.items()
    assert ccframe.prepare_library(out, prune=True).derived_sizes == built


def test_preparing_names_what_is_wrong(out, registry):
    ccframe.build_library(FINGERS, out)
    for error, message, arguments in [
        (OptionError, "no option 'facto'; it has factor", {"options": {"facto": 1}}),
        (OptionError, "unknown representation", {"representation": "smoth"}),
        (InputError, "not weights as they are", {"representation": "as-is"}),
        (PluginError, "aligner scaled failed.*ZeroDivisionError", {"options": {"factor": 0}}),
    ]:
        with pytest.raises(error, match=message):
            ccframe.prepare_library(out, aligner="scaled", registry=registry, **arguments)


def test_preparing_repairs_damaged_derived_data(whole, out):
    name = max((name for name in whole.file.sizes if name.startswith("derived")), key=whole.file.sizes.get)
    rows = whole.file.array(name).tobytes()
    out.write_bytes(whole.path.read_bytes().replace(rows, bytes(len(rows))))
    with pytest.raises(StoreError, match=r"damaged library .derived.*library prepare --prune"):
        ccframe.search(whole["1ard"], out)
    assert contents(ccframe.prepare_library(out, prune=True).path) == contents(whole.path)


class Counted(PairAligner):
    """Derives each template's x coordinates, and notes for which it had to."""

    name = "counted"

    def __init__(self):
        self.computed = []

    def prepare_templates(self, templates, settings):
        return templates.derived_by_map(self.name, self.version, self.rows)

    def rows(self, maps):
        self.computed += [each.id for each in maps]
        return {"x": maps[0].ca[:, 0], "offsets": np.array([0, len(maps[0])])}

    def align_pair(self, query, template, settings):
        raise NotImplementedError


def test_nothing_is_computed_twice_for_a_template(tmp_path, out, registry):
    counted = registry.aligners["counted"]
    ccframe.build_library(FINGERS[:2], out)
    ccframe.prepare_library(out, aligner="counted", registry=registry)
    ccframe.add_to_library(out, FINGERS[2], registry=registry)
    ccframe.add_to_library(out, labels={"1ard": "g.37.1.1"}, registry=registry)
    part = ccframe.subset_library(out, tmp_path / "part.h5", exclude_ids=["1paa"], registry=registry)
    stored = counted.prepare_templates(part.templates(), Settings())
    assert counted.computed == FINGER_IDS
    assert stored["offsets"].tolist() == stored.offsets("x").tolist() == [0, 29, 54]
    np.testing.assert_array_equal(stored["x"], np.concatenate([each.ca[:, 0] for each in part]))
    counted.version = "2"
    renewed = upgrade_library(part, registry=registry).derived_sizes
    assert len(renewed) == len(part.derived_sizes) and renewed.keys() != part.derived_sizes.keys()


def test_without_its_plugin_prepared_data_last_while_they_fit(out, registry, caplog):
    ccframe.build_library(FINGERS[:2], out)
    prepared = ccframe.prepare_library(out, aligner="counted", registry=registry).derived_sizes
    assert ccframe.add_to_library(out, labels={"1ard": "g.37.1.1"}).derived_sizes == prepared
    assert len(ccframe.add_to_library(out, FINGERS[2]).derived_sizes) == len(prepared) - 1
    assert "the data of counted are dropped" in caplog.text


def test_a_long_build_resumes_and_takes_nothing_stale(tmp_path, out, monkeypatch):
    monkeypatch.setattr("ccframe.build.ingest.PART_SIZE", 1)
    (folder := tmp_path / "many").mkdir()
    for number in range(20):
        shutil.copy(FINGERS[number % 3], folder / f"{number:02}.pdb.gz")
    (folder / "03.pdb.gz").write_text("")
    read, load_source = [], ingest.load_source
    monkeypatch.setattr(
        ingest, "load_source", lambda file, *a, **k: read.append(file.id) or load_source(file, *a, **k)
    )

    def stop(done, total):
        if done == 18:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        ccframe.build_library(folder, out, threads=1, progress=stop)
    shutil.copy(FINGERS[0], folder / "01.pdb.gz")
    cut_short = max(out.parent.glob(".*.partial/*.npz"), key=lambda part: part.stat().st_mtime_ns)
    cut_short.write_bytes(cut_short.read_bytes()[:500])
    errors, read[:] = [], []
    ccframe.build_library(folder, out, threads=1, on_error=errors.append)
    assert (read[0], read[2:], len(errors)) == ("01", ["18", "19"], 1) and list(out.parent.iterdir()) == [out]
    assert contents(out) == contents(ccframe.build_library(folder, tmp_path / "at_once.h5", threads=1).path)


def test_a_resumed_build_takes_corrected_letters(whole, tmp_path, out, monkeypatch):
    monkeypatch.setattr("ccframe.build.ingest.PART_SIZE", 1)
    (folder := tmp_path / "many").mkdir()
    finger = whole["1ard"]
    for number in range(20):
        np.save(folder / f"{number:02}.npy", finger.distance_matrix())
    (fasta := tmp_path / "letters.fasta").write_text(f">a\n{finger.sequence[::-1]}\n")
    options = ccframe.LoadOptions(sequence=fasta)

    def stop(done, total):
        if done == 18:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        ccframe.build_library(folder, out, threads=1, load_options=options, progress=stop)
    fasta.write_text(f">corrected\n{finger.sequence}\n")
    library = ccframe.build_library(folder, out, threads=1, load_options=options)
    assert {each.sequence for each in library} == {finger.sequence}


def test_a_template_without_contacts_does_no_harm(whole, out):
    stub = replace(whole["1ard"].take(np.arange(2)), id="stub")
    library = ccframe.build_library([stub, whole["1paa"]], out)
    assert ccframe.search(whole["1ard"], library)[0].template == "1paa"


def test_files_of_one_name_in_several_sources_are_told_apart(tmp_path, out):
    for run, finger in zip(("first", "second"), FINGERS, strict=False):
        (tmp_path / run).mkdir()
        shutil.copy(finger, tmp_path / run / "ranked_0.pdb.gz")
    ids = ccframe.build_library([tmp_path / "first", tmp_path / "second/ranked_0.pdb.gz"], out).ids
    assert "first" in ids[0] and "second" in ids[1]


def test_a_library_records_whether_it_holds_domains(whole, out):
    halves = [whole[id] for id in ("1a0jA", "1mldA1")]
    far = [np.vstack([getattr(halves[0], atom), getattr(halves[1], atom) + 200]) for atom in ("ca", "cb")]
    chain = ccframe.Map("chain", "coordinates", *far)
    assert whole.holds_domains and whole.templates().holds_domains
    assert ccframe.build_library(FINGERS, out).holds_domains
    assert not ccframe.build_library(chain, out, overwrite=True).templates("binary").holds_domains
    ccframe.build_library(chain, out, holds_domains=True, overwrite=True)
    assert ccframe.prepare_library(out).holds_domains


def test_a_model_with_a_long_disordered_end_is_no_domain(whole, out):
    domain = whole["1mldA1"]
    atoms = np.pad([domain.ca, domain.cb], [(0, 0), (100, 0), (0, 0)], constant_values=np.nan)
    assert ccframe.build_library(domain, out).holds_domains
    assert not ccframe.build_library(
        ccframe.Map("model", "coordinates", *atoms), out, overwrite=True
    ).holds_domains
