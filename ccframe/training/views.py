"""Several maps of each domain, as the descriptor network reads them."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy import sparse

from ccframe.aligners.descriptors import network_input
from ccframe.model.letters import codes_of
from ccframe.training import alterations
from ccframe.training.alterations import Altered
from ccframe.training.corpus import Corpus
from ccframe.training.imitations import imitation

LONGEST = 400  # residues: longer domains cost much and teach little more


class View(NamedTuple):
    features: np.ndarray
    later: sparse.csr_array
    origins: np.ndarray  # each residue's position in the domain, or -1
    codes: np.ndarray  # of its letters

    @classmethod
    def of(cls, altered: Altered) -> View:
        features, later = network_input(altered.map)
        origins, codes = altered.origins.astype(np.int16), codes_of(altered.map)
        return cls(features.astype(np.float16), sparse.csr_array(later), origins, codes)


class Views(NamedTuple):
    whole: View
    altered: list[View]  # of the structure
    chain: View  # the structure with another domain
    lobes: list[View]
    imitated: list[View]
    predicted: list[View]  # each real prediction, and then a fragment of it

    def all(self) -> list[View]:
        return [self.whole, *self.altered, self.chain, *self.lobes, *self.imitated, *self.predicted]


def gather(corpus: Corpus, random: Generator) -> dict[int, Views]:
    """By the domain's number."""
    usable, found = np.flatnonzero(corpus.lengths <= LONGEST), {}
    partners = np.flatnonzero((corpus.lengths <= 160) & ~corpus.aside)
    for number in usable.tolist():
        structure = corpus.structures[number]

        def fresh() -> Altered:
            return Altered.whole(alterations.shaken(structure, random))  # noqa: B023

        other = corpus.structures[random.choice(partners)]
        imitated = [Altered.whole(imitation(structure, random)) for _ in range(2)]
        if random.random() < 0.3:
            imitated[1] = alterations.fragment(imitated[1], random)
        found[number] = Views(
            View.of(fresh()),
            [View.of(alterations.anyhow(fresh(), random)) for _ in range(2)],
            View.of(alterations.docked(fresh(), other, random)),
            list(map(View.of, alterations.lobes(Altered.whole(structure)))),
            list(map(View.of, imitated)),
            [],
        )
    for each in corpus.predictions:
        if each.domain in found:
            whole = Altered(each.map, corpus.origins(each))
            found[each.domain].predicted.extend(
                map(View.of, (whole, alterations.fragment(whole, random, 0.6)))
            )
    return found


def draw_query(own: Views, random: Generator) -> View:
    draw = random.random()
    if own.predicted and draw < 0.55:
        return own.predicted[2 * random.integers(len(own.predicted) // 2) + (random.random() < 0.25)]
    draw = random.random()
    return own.whole if draw < 0.5 else (own.altered if draw < 0.7 else own.imitated)[random.integers(2)]


def draw_template(own: Views, random: Generator) -> View:
    draw = random.random()
    if draw < 0.04:
        return (own.predicted or own.imitated)[0]
    return own.chain if draw < 0.12 else own.altered[0] if draw < 0.2 else own.whole
