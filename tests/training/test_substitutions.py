import numpy as np

from ccframe.model.letters import AMINO_ACIDS
from ccframe.training import substitutions


def test_the_fit_finds_the_letter_that_relatives_keep(monkeypatch):
    random, kept = np.random.default_rng(0), AMINO_ACIDS.index("N") + 1
    related = random.random(2000) < 0.5
    counts = np.pad(random.poisson(0.3, (len(related), 20, 20)), [(0, 0), (1, 0), (1, 0)])
    counts[related, kept, kept] += 3
    excess = substitutions._excess(counts, counts.sum(axis=(1, 2)))
    examples = [(excess, np.ones((len(related), 1)), related, np.ones(len(related)))]
    monkeypatch.setattr(substitutions, "_examples", lambda *arguments: examples)
    matrix = substitutions.fit(None, None, 0, random)["matrix"]
    assert matrix.argmax() == kept * 21 + kept and (matrix == matrix.T).all()
