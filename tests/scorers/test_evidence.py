"""The fold score's inputs, against their definitions on dense matrices."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from scipy.spatial.transform import Rotation
from scipy.special import softmax

import ccframe
from ccframe import examples, fitted
from ccframe.aligners.descriptors import describe
from ccframe.aligners.windows import UNIT
from ccframe.model.contents import Contents
from ccframe.plugin import Settings
from ccframe.scorers.evidence import evidence
from ccframe.training.batches import aligned_batch

TEMPLATES = ("1cghA", "1lfmA", "7cfnB", "5znf")
SEPARATIONS = {"near": (1, 6), "middle": (6, 9999), "far": (24, 9999)}


def band(matrix, name):
    least, past = SEPARATIONS[name]
    return (np.triu(matrix, least) - np.triu(matrix, past)).astype(float) / matrix.max()


def squares(matrix, positions):
    return 1 + np.square(matrix[np.ix_(positions, positions)]).sum()


def pairs_with_evidence(query, library):
    batch = aligned_batch(query, library.templates(), np.array(list(map(library.index, TEMPLATES))))
    found = evidence(batch, Settings())
    for number, (name, alignment) in enumerate(zip(TEMPLATES, batch.alignments, strict=True)):
        own = {key: np.broadcast_to(values, len(batch))[number] for key, values in found.items()}
        yield library[name], *alignment.pairs.T, own


@pytest.mark.parametrize("name", SEPARATIONS)
def test_the_local_congruences(example_library, name):
    query = ccframe.load(examples.QUERY)
    weights = Contents.of(query).weights
    for template, i, k, found in pairs_with_evidence(query, example_library):
        x, y = band(weights, name) * weights.max(), band(template.to_dense(), name)
        # A shared contact is in the band of its separation in the template.
        trace = (weights[np.ix_(i, i)] * y[np.ix_(k, k)]).sum()
        scopes = {
            "rc": (np.arange(len(x)), np.arange(len(y))),
            "rc_of_spans": (np.arange(i[0], i[-1] + 1), np.arange(k[0], k[-1] + 1)),
            "rc_of_aligned": (i, k),
        }
        for scope, (own, other) in scopes.items():
            expected = trace / np.sqrt(squares(x, own) * squares(y, other))
            assert found[f"{scope}_{name}"] == pytest.approx(expected, abs=2e-3)


def test_the_near_misses(example_library):
    query = ccframe.load(examples.QUERY)
    for template, i, k, found in pairs_with_evidence(query, example_library):
        x, distances = (
            np.triu(Contents.of(query).weights, 6)[np.ix_(i, i)],
            cdist(template.cb[k], template.cb[k]),
        )
        expected = (x / (1 + (distances / 14) ** 8)).sum() / (x.sum() + 1)
        assert found["within_14"] == pytest.approx(expected, abs=1e-3)


def test_the_overlap_is_that_of_scipys_rotation(example_library):
    query = example_library["1a0jA"]
    for template, i, k, found in pairs_with_evidence(query, example_library):
        a, b, apart = query.cb[i].astype(float), template.cb[k].astype(float), np.zeros(len(i))
        for tolerance in (8, 5, 3.5, 2.5):
            weights = (1 + (apart / tolerance) ** 2) ** -2
            a, b = (each - np.average(each, axis=0, weights=weights) for each in (a, b))
            apart = np.linalg.norm(Rotation.align_vectors(b, a, weights)[0].apply(a) - b, axis=1)
        assert found["overlap_2.5_by_size"] == pytest.approx(np.mean(1 / (1 + (apart / 2.5) ** 2)), abs=5e-3)


def test_the_local_fit_is_a_smooth_lddt(example_library):
    query = example_library["1a0jA"]
    for template, i, k, found in pairs_with_evidence(query, example_library):
        a, b = (cdist(points, points) for points in (query.cb[i], template.cb[k]))
        near = (a * a > 30) & (np.minimum(a, b) < 13)
        fits = (near / (1 + (a - b) ** 2)).sum(axis=1) / (near.sum(axis=1) + 1)
        assert found["fit_core_by_size"] == pytest.approx(fits.mean(), abs=5e-3)


def test_the_places_among_the_superfamilies(example_library):
    query = example_library["1a0jA"]
    centres, sizes = (fitted.weights("superfamilies")[name] for name in ("centres", "sizes"))

    def placed(protein):
        cosines = describe(protein).windows[0].astype(float) @ centres / UNIT**2
        return cosines, softmax(20 * cosines + np.log(sizes))

    ours, our_chances = placed(query)
    for template, _, _, found in pairs_with_evidence(query, example_library):
        theirs, chances = placed(template)
        assert found["template_to_centre"] == pytest.approx(theirs[ours.argmax()], abs=0.01)
        assert found["template_familiar"] == pytest.approx(theirs.max(), abs=0.01)
        assert found["template_crowd"] == pytest.approx(chances @ np.log(sizes), abs=0.05)
        assert found["same_centre"] == pytest.approx(np.log(chances @ our_chances + 1e-4), abs=0.1)
