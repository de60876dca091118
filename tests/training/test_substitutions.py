import numpy as np

from ccframe.model.letters import AMINO_ACIDS
from ccframe.scorers.letters import Pairings
from ccframe.training import substitutions


def test_the_fit_finds_the_letter_that_relatives_keep(monkeypatch):
    random, kept = np.random.default_rng(0), AMINO_ACIDS.index("N") + 1
    related = random.random(2000) < 0.5
    own, other = random.integers(1, 21, (2, len(related), 120))
    own[related, :3] = other[related, :3] = kept
    pairings = Pairings(np.arange(len(related) + 1) * 120, own.ravel(), other.ravel())
    excess = substitutions._excess(pairings, np.full(len(related), 120))
    examples = [(excess, np.ones((len(related), 1)), related, np.ones(len(related)))]
    monkeypatch.setattr(substitutions, "_examples", lambda *arguments: examples)
    matrix = substitutions.fit(None, None, 0, random)["matrix"]
    assert matrix.argmax() == kept * 21 + kept and (matrix == matrix.T).all()
