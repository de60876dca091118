import shutil
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from ccframe import examples, fitted
from ccframe.domains.affinity import Affinity
from ccframe.training.splitter_chains import LOOSE, UNKNOWN, Chain, Chains

torch = pytest.importorskip("torch")

from ccframe.training import splitter  # noqa: E402


@pytest.fixture
def chains(example_library, tmp_path):
    """Trypsin has CATH's domains. The corpus has a dehydrogenase's two, and one of a banned entry."""
    (tmp_path / "pdb").mkdir()
    shutil.copy(examples.STRUCTURES / "1cghA.pdb.gz", tmp_path / "pdb")
    (tmp_path / "domains.tsv").write_text("query\tdomains\n1cghA\t1-12,104-210;13-103,212-224\n")
    (tmp_path / "predictions").mkdir()
    for name in ("d1ldma1+d1ldma2", "d1ldma1+d1lfma_"):
        np.save(
            tmp_path / "predictions" / name,
            np.eye(sum(len(example_library[f"1ldmA{k}"]) for k in "12"))[::-1],
        )
    (tmp_path / "never_fit.txt").write_text("1lfm\n")
    structures = [example_library[id] for id in ("1ldmA2", "1ldmA1", "5znf", "1lfmA")]
    ids = ["d1ldma2", "d1ldma1", "d5znfa_", "d1lfma_"]
    structures = [replace(each, id=id) for each, id in zip(structures, ids, strict=True)]
    labels = ["d.162.1.1", "c.2.1.5", "g.37.1.1", "a.3.1.1"]
    return Chains(SimpleNamespace(ids=ids, structures=structures, labels=labels, predictions=[]), tmp_path)


def test_chains_are_read_and_put_together_from_their_domains(chains, example_library):
    ((_, owners, _),), (reunited,) = chains.parsed, chains.reunited
    assert owners[[11, 12, 103, 210, 211]].tolist() == [0, 1, 0, UNKNOWN, 1]
    assert np.array_equal(reunited.map.ca, np.vstack([example_library[f"1ldmA{k}"].ca for k in (1, 2)]))
    (predicted,) = chains.predicted
    assert predicted.map.kind == "probabilities" and np.array_equal(predicted.owners, reunited.owners)
    assert "d1lfma_" not in [each.map.id for each in chains.small]


def test_what_is_drawn_has_beads_and_disorder(chains):
    random = np.random.default_rng(0)
    drawn = [chains.draw(random) for _ in range(60)]
    assert all(len(each.map) == len(each.owners) == len(each.lobed) for each in drawn)
    assert max(each.owners.max() for each in drawn) >= 3 and any(LOOSE in each.owners for each in drawn)


def test_a_stopped_fit_ends_as_an_unbroken_one(chains, tmp_path, monkeypatch):
    monkeypatch.setattr(splitter, "_ROUND", 10)
    unbroken, batches = splitter.fit(chains, tmp_path / "a.checkpoint", effort=0), splitter._batches

    def stopping(*arguments):
        if (tmp_path / "b.checkpoint").exists():
            raise KeyboardInterrupt
        return batches(*arguments)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(splitter, "_batches", stopping)
        splitter.fit(chains, tmp_path / "b.checkpoint", effort=0)
    resumed = splitter.fit(chains, tmp_path / "b.checkpoint", effort=0)
    assert all(np.array_equal(resumed[name], unbroken[name]) for name in unbroken)


def test_the_fit_has_the_loss_of_what_numpy_computes(example_library):
    protein = example_library["1cghA"].take(np.arange(160))
    weights = {name: torch.tensor(x) for name, x in fitted.weights("splitter").items() if name != "record"}
    example = splitter._example(Chain.of(protein, np.arange(160) // 80))
    found, halves = Affinity.of(protein), np.arange(20) // 10
    expected = np.logaddexp(0, np.where(halves == halves[:, None], -1, 1) * found.same).sum() / 20
    expected -= np.log(found.inside).sum() / 16
    loss = splitter._loss(weights, *(torch.from_numpy(each[:, None]).bfloat16() for each in example))
    assert loss.item() == pytest.approx(expected, rel=0.05)
