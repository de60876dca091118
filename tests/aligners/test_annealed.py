import numpy as np
import pytest

import ccframe
from ccframe import Map, examples
from ccframe.aligners import Annealed
from ccframe.aligners.prefilter import SCANS, Descriptors
from ccframe.model import Alignments, MapSet
from ccframe.plugin import Settings, Templates


def test_a_pair_does_not_depend_on_its_batch(example_library):
    aligner, settings, templates = Annealed(), Settings(), example_library.templates()
    query = aligner.prepare_query(ccframe.load(examples.QUERY), settings)
    indices = np.random.default_rng(0).permutation(len(templates))
    together = aligner.align(query, templates, indices, settings)
    alone = Alignments.concatenate(aligner.align(query, templates, one, settings) for one in indices[:, None])
    np.testing.assert_equal(vars(together), vars(alone))
    aligner = Descriptors()
    query = aligner.prepare_query(ccframe.load(examples.QUERY), settings)
    for stage in SCANS:
        scores = [aligner.screen(query, templates, one, stage, settings)[0] for one in indices[:, None]]
        np.testing.assert_array_equal(aligner.screen(query, templates, indices, stage, settings), scores)


@pytest.mark.parametrize("stage", [0, *SCANS])
def test_each_stage_of_the_prefilter_puts_the_querys_fold_first(example_library, stage):
    prefilter, settings, templates = Descriptors(), Settings(), example_library.templates()
    query = prefilter.prepare_query(ccframe.load(examples.QUERY), settings)
    indices, scores = prefilter.candidates(query, templates, len(templates), np.empty(0, int), settings)
    scores = prefilter.screen(query, templates, indices, stage, settings) if stage else scores
    related = np.array([template.label.startswith("b.47.") for template in example_library])
    assert scores[related].min() > scores[~related].max()


def test_the_index_finds_the_domain_of_a_fragment_and_keeps_out_the_excluded(example_library):
    prefilter, own = Descriptors(), example_library.index("1a0jA")
    query = prefilter.prepare_query(example_library[own].take(np.arange(90, 220)), Settings())
    found = prefilter.candidates(query, example_library.templates(), 4, np.array([own]), Settings())
    assert sorted(example_library.ids[i] for i in found.indices) == ["1cghA", "1eq9A", "1gvkB", "1hylA"]


@pytest.mark.parametrize("representation", [None, "binary", "distance"])
def test_a_deletion_is_found(example_library, representation):
    whole = example_library["1a0jA"]
    kept = np.delete(np.arange(len(whole)), np.arange(100, 130))
    hit = ccframe.compare(whole.take(kept), whole, representation=representation)
    assert np.mean(kept[hit.alignment[:, 0]] == hit.alignment[:, 1]) > 0.97
    assert len(hit.alignment) > 0.95 * len(kept)


def test_the_scale_of_weights_changes_nothing(example_library):
    x, y = (example_library[name].to_dense() for name in ("1lfmA", "1m60A"))
    hits = [
        ccframe.compare(Map("x", "weights", scores=x * a), Map("y", "weights", scores=y * b))
        for a, b in ((1, 1), (1024, 2**-20))
    ]
    assert hits[0].alignment == hits[1].alignment
    assert hits[0].rc == pytest.approx(hits[1].rc)


@pytest.mark.parametrize("length", [1, 2, 3, 5, 9, 17])
def test_tiny_and_empty_maps_give_valid_alignments(example_library, length):
    whole, aligner = example_library["1lfmA"], Annealed()
    nowhere = np.full((length, 3), np.nan)
    maps = [whole, whole.take(np.arange(length)), Map("blank", "coordinates", ca=nowhere, cb=nowhere)]
    for query in maps:
        prepared = aligner.prepare_query(query, Settings())
        found = aligner.align(prepared, Templates(MapSet.of(maps)), np.arange(3), Settings())
        assert np.isfinite([found.scores, found.columns["seed"]]).all()
        for alignment, template in zip(found, maps, strict=True):
            alignment.check(len(query), len(template))
