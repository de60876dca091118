"""Each network is fitted in PyTorch and run in NumPy."""

import numpy as np
import pytest
from scipy import sparse

import ccframe
from ccframe import examples, fitted
from ccframe.aligners.descriptors import SIGNS, describe, network_input
from ccframe.aligners.index import similarities
from ccframe.aligners.windows import UNIT
from ccframe.model.alignment import offsets_of
from ccframe.model.letters import codes_of
from ccframe.model.ragged import Pieces
from ccframe.training.alterations import Altered
from tests.aligners import reference

torch = pytest.importorskip("torch")

from ccframe.training import index, judges, networks  # noqa: E402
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
    return loaded(networks.Descriptors(network_input(maps[0])[0].shape[1]), "descriptors")


@pytest.fixture(autouse=True)
def full_precision(monkeypatch):
    monkeypatch.setattr(networks, "PRODUCTS", torch.float32)


def test_the_descriptors(maps, views, network):
    for level, (asked, _, starts, lengths, _) in enumerate(network(views, len(views))[:2]):
        for protein, start, length in zip(maps, starts, lengths, strict=True):
            found = describe(protein, codes_of(protein))
            expected = np.hstack([found[level] * SIGNS, found.substitutions][: 2 - level])
            np.testing.assert_allclose(asked[start : start + length], expected, atol=0.01)


def test_the_index(maps, views, network):
    net, pooled = loaded(networks.Index(), "index"), list(index.pool(network, views).values())
    vectors, twins = [describe(protein).windows for protein in maps], index.vectors(net, pooled)
    joined, offsets = np.concatenate(vectors), offsets_of(list(map(len, vectors)))
    np.testing.assert_allclose(joined / UNIT, twins[0].clamp(-127 / UNIT, 127 / UNIT), atol=1 / UNIT)
    found = [similarities(query, Pieces(offsets[:-1], np.diff(offsets), joined)) for query in vectors]
    np.testing.assert_allclose(found, net.similarities(*twins, *twins), atol=0.01)


@pytest.mark.parametrize("name", ["scan_of_blocks", "scan_of_residues", "evidence", "context"])
def test_the_judges(name):
    weights = fitted.weights(name)
    rows = np.random.default_rng(0).normal(0, 3, (50, len(weights["inputs"]))).astype(np.float32)
    inputs = dict(
        zip(weights["inputs"].tolist(), (rows * weights["spread"] + weights["mean"]).T, strict=True)
    )
    twin = loaded(judges.Judge(len(inputs), len(weights["first.bias"]), len(weights["last.bias"])), name)
    np.testing.assert_allclose(fitted.judge(name, inputs).T, twin(torch.from_numpy(rows)), atol=0.01)


def test_what_a_residue_sees_has_the_gradient_of_plain_products():
    random = np.random.default_rng(0)
    later = np.triu(random.random((40, 40), np.float32) * (random.random((40, 40)) < 0.2))
    own, plain = (
        torch.tensor(np.sin(np.arange(40 * 96)).reshape(40, 96)).float().requires_grad_() for _ in "ab"
    )
    matrices = np.eye(40, k=-3), np.eye(40, k=3), later, later.T
    expected = torch.cat([plain, *(torch.tensor(each).float() @ plain[:, :48] for each in matrices)], 1)
    seen = networks._Seen.apply(own, 3, (sparse.csr_array(later), sparse.csr_array(later.T)))
    slopes = torch.from_numpy(random.normal(size=seen.shape)).float()
    for each in (seen, expected):
        (each * slopes).sum().backward()
    np.testing.assert_allclose(seen.detach(), expected.detach(), atol=1e-5)
    np.testing.assert_allclose(own.grad, plain.grad, atol=1e-5)


def test_the_sum_over_alignments_has_the_references_gradient():
    random, gaps = np.random.default_rng(0), (2.5, 0.3)
    rows, codes = torch.from_numpy(random.normal(0, 0.4, (50, 16 + 21))).float(), random.integers(21, size=50)
    rows[:, :16] = (rows[:, :16] * 40).round() / 40  # as the kernels take a query
    asked, offered = rows.clone().requires_grad_(), networks.rounded(rows[:, :16]).requires_grad_()
    pairing = Pairing(np.array([0, 20]), np.array([20, 30]), codes, np.array([[1]]), gaps)
    (log_sum := LogSums.apply(asked, offered, pairing)).sum().backward()
    query, template = rows.numpy()[:20].astype(float), np.c_[offered.detach(), np.eye(21)[codes]][20:]
    expected, matches = reference.soft_round(query @ template.T, *gaps)
    assert log_sum.item() == pytest.approx(expected, rel=1e-3)
    np.testing.assert_allclose(asked.grad[:20], matches @ template, atol=3e-3)
    np.testing.assert_allclose(offered.grad[20:], matches.T @ query[:, :16], atol=3e-3)
