import zlib
from dataclasses import replace
from itertools import count

import numpy as np
import pytest

import ccframe
from ccframe import fitted
from ccframe.training import interfaces, records
from ccframe.training.alterations import shaken
from ccframe.training.corpus import Corpus
from tests.search.assemblies import dimer

pytest.importorskip("torch")

from ccframe.training import descriptors, pipeline


def labels_of(fold):
    """Of a superfamily to fit on, one set aside, and one unseen."""
    for remainder in (8, 0, 1):
        labels = (f"{fold}.{number}" for number in count(1))
        yield next(label for label in labels if zlib.crc32(label.encode()) % 64 == remainder) + ".1"


@pytest.fixture
def corpus(example_library, tmp_path):
    """The start of each example structure, under three labels."""
    random, maps, labels = np.random.default_rng(0), [], {}
    for structure in example_library:
        for number, label in enumerate(labels_of(example_library.classification.fold(structure.label))):
            maps.append(
                replace(
                    shaken(structure.take(np.arange(min(len(structure), 60))), random),
                    id=f"{structure.id}-{number}",
                )
            )
            labels[maps[-1].id] = label
    (tmp_path / "never.txt").write_text("5znf-0\n")
    library = ccframe.build_library(maps, tmp_path / "corpus.h5", labels, threads=1)
    return Corpus(library.path, None, tmp_path / "never.txt")


@pytest.fixture
def empty_folder(corpus, tmp_path, monkeypatch):
    """Stands in for that of the shipped files."""
    monkeypatch.setattr(fitted, "FOLDER", tmp_path / "fitted")
    fitted.FOLDER.mkdir()
    pipeline.forget_loaded_files()
    yield
    monkeypatch.undo()
    pipeline.forget_loaded_files()


def test_nothing_unseen_or_banned_is_fitted_on(corpus):
    assert len(corpus) == 69 and "5znf-0" not in corpus.ids
    assert {id[-1] for id in corpus.ids} == {"0", "1"}
    assert [id[-1] == "1" for id in corpus.ids] == corpus.novel.tolist()
    assert corpus.aside[corpus.novel].all() and 0 < corpus.aside[~corpus.novel].mean() < 0.25


def test_a_stopped_fit_resumes_and_ends_with_files_that_search(corpus, empty_folder, tmp_path, monkeypatch):
    steps, losses = [], descriptors.losses

    def stopping(net, lesson):
        steps.extend([None] * net.training)
        if len(steps) == 25 and net.training:
            raise KeyboardInterrupt
        return losses(net, lesson)

    monkeypatch.setattr(descriptors, "CHECKPOINT", 20)
    monkeypatch.setattr(descriptors, "TESTS", 1)
    # No domains of this corpus touch. The last dimer is taken for an unrelated one.
    kinds = {
        "1a5z": ("c.2.1",),
        "1emd": ("c.2.1",),
        "1ldm": ("c.2.1",),
        "1mld": ("c.2.1",),
        "1guz": ("a.1.1",),
    }
    dimers = [interfaces.Dimer(dimer(entry), kind) for entry, kind in kinds.items()]
    monkeypatch.setattr(interfaces, "dimers_of", lambda domains, random: dimers)
    monkeypatch.setattr(descriptors, "losses", stopping)
    with pytest.raises(KeyboardInterrupt):
        pipeline.Pipeline(corpus, tmp_path / "work", effort=0).run()
    pipeline.Pipeline(corpus, tmp_path / "work", effort=0).run()
    assert len(steps) == 25 + 10
    for name in records.INPUTS:
        assert records.record_of(name)["library"] == corpus.library.content_hash
    query = corpus.library["1a0jA-2"]
    best = ccframe.search(query, ccframe.MapSet.of(corpus.structures), threads=1)[0]
    assert np.isfinite(best.evalue) and best.rc > 0.5
