import shutil
from dataclasses import replace

import numpy as np
import pytest
from click.testing import CliRunner

import ccframe
from ccframe import InputError, Map, OptionError, examples
from ccframe.analysis import calibrate as module
from ccframe.build import store_calibration
from ccframe.cli import main
from ccframe.model.beta_carbons import from_trace
from ccframe.stats.evalue import shipped

RC = {"scorer": "rc", "mode": "fast", "threads": 1}


def coil(number):
    """A compact random chain, which is a fold of its own."""
    random, ca = np.random.default_rng(number), np.zeros((1, 3))
    for _ in range(random.integers(50, 80)):
        steps = random.normal(size=(30, 3))
        places = ca[-1] + 3.8 * steps / np.linalg.norm(steps, axis=1, keepdims=True)
        clashes = (np.linalg.norm(places[:, None] - ca[:-1], axis=2) < 5).sum(axis=1)
        ca = np.vstack([ca, places[np.argmin(100 * clashes + np.linalg.norm(places, axis=1))]])
    return Map(f"coil{number}", "coordinates", ca=ca, cb=from_trace(ca))


@pytest.fixture(scope="module")
def varied(tmp_path_factory):
    coils = [coil(number) for number in range(120)]
    labels = {each.id: f"a.{number}.1.1" for number, each in enumerate(coils, 1)}
    return ccframe.build_library(coils, tmp_path_factory.mktemp("coils") / "coils.h5", labels, threads=1)


@pytest.fixture
def library(varied, tmp_path):
    return shutil.copy(varied.path, tmp_path / "mine.h5")


def calibrate(library, *options):
    return CliRunner().invoke(main, ["calibrate", "-l", str(library), "--threads", "1", *options])


def test_later_searches_use_a_calibration_until_it_is_removed(library, tmp_path):
    query = replace(coil(7), id="query")
    with pytest.raises(OptionError, match="ccframe calibrate"):
        ccframe.search(query, library, evalue=0.01, **RC)
    result = calibrate(library, "--scorer", "rc", "--fast")
    assert result.exit_code == 0 and "rc with annealed on 120 structures" in result.stdout, result.output
    hits = ccframe.search(query, library, evalue=0.01, **RC)
    assert hits.values("template") == ["coil7"] and hits.domains[0].verdict.status == "convincing"
    with pytest.raises(InputError, match="only for queries that are structures"):
        ccframe.search(examples.QUERY, library, evalue=0.01, **RC)
    narrow = ccframe.subset_library(library, tmp_path / "narrow.h5", ids=["coil7", "coil8"], threads=1)
    assert ccframe.search(query, narrow, evalue=0.01, **RC).values("template") == ["coil7"]

    assert "it has annealed rc smooth" in calibrate(library, "--remove").stderr
    assert "Removed the calibration annealed rc" in calibrate(library, "--scorer", "rc", "--remove").stdout
    with pytest.raises(OptionError, match="ccframe calibrate"):
        ccframe.search(query, library, evalue=0.01, **RC)


def test_a_refusal_leaves_the_library_as_it_was(library, monkeypatch):
    before = library.read_bytes()
    with pytest.raises(InputError, match=r"needs 30 structures .* there are 5"):
        ccframe.calibrate(library, sample=5, **RC)
    with pytest.raises(InputError, match="no label, such as simulated_protease"):
        ccframe.calibrate(library, [examples.QUERY], **RC)
    queries = [coil(number) for number in range(200, 230)]
    with pytest.raises(InputError, match="queries of 30 folds, and these are of 1"):
        ccframe.calibrate(library, queries, labels={each.id: "b.1.1.1" for each in queries}, **RC)
    monkeypatch.setattr(module, "falsely_convincing", lambda *_: 0.2)
    with pytest.raises(InputError, match=r"not fitted on: 20\.0% of 30 queries"):
        ccframe.calibrate(library, sample=30, **RC)
    assert library.read_bytes() == before


def test_a_library_of_few_folds_is_refused(example_library, tmp_path):
    result = calibrate(shutil.copy(example_library.path, tmp_path / "few.h5"))
    assert result.exit_code == 1 and "has 15 folds, and it takes 50" in result.stderr


@pytest.mark.parametrize(
    ("few", "templates", "used"), [(True, 500, False), (False, 31, False), (False, 119, True)]
)
def test_an_unchecked_calibration_is_used_only_if_it_could_have_passed(
    example_library, varied, tmp_path, few, templates, used
):
    path = shutil.copy((example_library if few else varied).path, tmp_path / "old.h5")
    query = examples.STRUCTURES / "4cupA.pdb.gz"
    before = ccframe.search(query, path, threads=1).values("evalue")
    (wild,) = (each for each in shipped() if each["for_structures"])
    wild = wild | {"zero": [each - 5 for each in wild["zero"]], "fitted_on": {"templates": templates}}
    store_calibration(path, "unchecked", wild)
    assert (ccframe.search(query, path, threads=1).values("evalue") != before) == used


def test_a_library_without_labels_is_refused(tmp_path):
    unlabelled = ccframe.build_library([coil(0)], tmp_path / "bare.h5", threads=1)
    with pytest.raises(InputError, match="has no labels"):
        ccframe.calibrate(unlabelled.path)
