"""Each network is fitted in PyTorch and run in NumPy."""

import numpy as np
import pytest

import ccframe
from ccframe import examples, fitted
from ccframe.aligners.descriptors import describe, network_input
from ccframe.aligners.index import similarities
from ccframe.aligners.windows import UNIT
from ccframe.model.alignment import offsets_of
from ccframe.model.ragged import Pieces
from ccframe.training.alterations import Altered
from tests.aligners import reference

torch = pytest.importorskip("torch")

from ccframe.training import descriptors, index, judges  # noqa: E402
from ccframe.training.alignment_sums import LogSums, Pairing  # noqa: E402
from ccframe.training.views import View  # noqa: E402


def loaded(net, name):
    net.load_state_dict({key: torch.from_numpy(fitted.weights(name)[key]) for key in net.state_dict()})
    return net.eval().requires_grad_(False)


@pytest.fixture(scope="module")
def maps(example_library):
    return [
        ccframe.load(examples.QUERY),
        *(example_library[name] for name in ("5znf", "1a0jA", "1lfmA", "7cfnB")),
    ]


@pytest.fixture(scope="module")
def views(maps):
    return [View.of(Altered.whole(each)) for each in maps]


@pytest.fixture(scope="module")
def network(maps):
    return loaded(descriptors.Network(network_input(maps[0])[0].shape[1]), "descriptors")


def test_the_descriptors(maps, views, network):
    for level, (rows, starts, lengths) in enumerate(network(views)):
        for protein, start, length in zip(maps, starts, lengths, strict=True):
            np.testing.assert_allclose(describe(protein)[level], rows[start : start + length], atol=0.01)


def test_the_index(maps, views, network):
    net, pooled = loaded(index.Network(), "index"), list(index.pool(network, views).values())
    vectors = [describe(protein).windows for protein in maps]
    joined, offsets = np.concatenate(vectors), offsets_of(list(map(len, vectors)))
    np.testing.assert_allclose(joined / UNIT, net(pooled)[0], atol=1 / UNIT)
    found = [similarities(query, Pieces(offsets[:-1], np.diff(offsets), joined)) for query in vectors]
    np.testing.assert_allclose(found, net.similarities(pooled, pooled), atol=0.01)


@pytest.mark.parametrize("name", ["scan_of_blocks", "scan_of_residues", "fold_score"])
def test_the_judges(name):
    weights = fitted.weights(name)
    rows = np.random.default_rng(0).normal(size=(50, len(weights["inputs"]))).astype(np.float32)
    inputs = dict(
        zip(weights["inputs"].tolist(), (rows * weights["spread"] + weights["mean"]).T, strict=True)
    )
    twin = loaded(judges.Judge(len(inputs), len(weights["first.bias"])), name)
    np.testing.assert_allclose(fitted.judge(name, inputs), twin(torch.from_numpy(rows)), atol=0.01)


def test_the_sum_over_alignments_has_the_references_gradient():
    rows, gaps = torch.from_numpy(np.random.default_rng(0).normal(0, 0.5, (50, 16))).float(), (2.5, 0.3)
    asked, offered = rows.clone().requires_grad_(), rows.clone().requires_grad_()
    log_sum = LogSums.apply(
        asked, offered, Pairing(np.array([0, 20]), np.array([20, 30]), np.array([[1]]), gaps)
    )
    log_sum.sum().backward()
    query, template = np.split(rows.numpy().astype(float), [20])
    expected, matches = reference.soft_round(query @ template.T, *gaps)
    assert log_sum.item() == pytest.approx(expected, rel=1e-3)
    np.testing.assert_allclose(asked.grad[:20], matches @ template, atol=2e-3)
    np.testing.assert_allclose(offered.grad[20:], matches.T @ query, atol=2e-3)
