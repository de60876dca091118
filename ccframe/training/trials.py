"""Searches whose answers are known, for the fits that follow the descriptors'."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from ccframe.aligners import Descriptors
from ccframe.aligners.prefilter import SCANS, scan_evidence
from ccframe.model import Map, MapSet
from ccframe.plugin import Settings, Templates
from ccframe.training import alterations
from ccframe.training.alterations import Altered
from ccframe.training.batches import evidence_of
from ccframe.training.corpus import FAMILY, FOLD, SUPERFAMILY, Corpus
from ccframe.training.imitations import imitation, nonsense
from ccframe.training.judges import Example

LONGEST = 600  # residues
MEMBERS = (2, 2, 2, 3, 3, 4, 6)  # domains in a chain
CHAINS, MAPS = 0.12, 0.05  # further templates for each domain: whole chains, and maps that are no structures
ITSELF = FAMILY + 1
# By kinship: how many relatives a query is compared with, and what finding all of them is worth.
RELATIVES = {FOLD: (20, 2.5), SUPERFAMILY: (16, 2.0), FAMILY: (8, 1.0), ITSELF: (3, 0.5)}
HARDEST, OTHERS, UNLISTED = 90, 40, 12  # templates of other folds
# How often each sort of query is drawn.
SORTS = {"whole": 0.26, "altered": 0.14, "lobe": 0.04, "chain": 0.02, "mirrored": 0.025}
SORTS |= {"predicted": 0.35, "imitated": 0.135, "nonsense": 0.03}
FAST = 0.4  # the share of queries that are aligned in that mode
ASIDE_WEIGHT = 3  # of a query that the descriptors have not seen


class Trial(NamedTuple):
    query: Map
    sort: str
    kinship: np.ndarray  # by template; -1 for those that may not be searched
    was_fitted: bool
    random: Generator  # its own, so that threads do not change what is drawn


class Bench:
    """The corpus as a library of the sort that people have: domains, chains of several, and a few maps."""

    def __init__(self, corpus: Corpus, random: Generator) -> None:
        self.corpus, maps = corpus, list(corpus.structures)
        parts = [[number] for number in range(len(corpus))]
        for _ in range(int(CHAINS * len(corpus))):
            first, *others = members = [self._draw(random, 300) for _ in range(random.choice(MEMBERS))]
            chain = Altered.whole(alterations.shaken(corpus.structures[first], random))
            for other in others:
                chain = alterations.docked(chain, corpus.structures[other], random)
            maps.append(chain.map)
            parts.append(members)
        real = [each for each in corpus.predictions if each.domain is not None]
        for _ in range(int(MAPS * len(corpus))):
            if real and random.random() < 0.5:
                protein, _, number = real[random.integers(len(real))]
            else:
                protein = imitation(corpus.structures[(number := self._draw(random, 300))], random)
            maps.append(protein)
            parts.append([number])  # type: ignore[list-item]
        self.parts = np.array([np.resize(members, max(MEMBERS)) for members in parts])
        self.templates = Templates(
            MapSet.of(replace(each, id=str(number)) for number, each in enumerate(maps))
        )

    def _draw(self, random: Generator, longest: int, aside_weight: float = 1) -> int:
        corpus = self.corpus
        chances = corpus.thinning * (corpus.lengths <= longest) * np.where(corpus.aside, aside_weight, 1)
        return int(random.choice(len(corpus), p=chances / chances.sum()))

    def trials(self, count: int, random: Generator) -> Iterator[Trial]:
        corpus = self.corpus
        # Maps that no template is named after come from other predictors, and are few.
        chances = np.array(
            [ASIDE_WEIGHT ** (p.domain is None or corpus.aside[p.domain]) for p in corpus.predictions]
        )
        for sort in random.choice(list(SORTS), count, p=list(SORTS.values())).tolist():
            number: int | None
            if sort == "predicted" and len(chances):
                query, label, number = corpus.predictions[
                    random.choice(len(chances), p=chances / chances.sum())
                ]
                query = (
                    alterations.fragment(Altered.whole(query), random, 0.6).map
                    if random.random() < 0.12
                    else query
                )
                kinship = corpus.kinship(label)
            else:
                number = self._draw(random, LONGEST, ASIDE_WEIGHT)
                label = corpus.labels[number]
                query, kinship = self._query(sort, number, random)
            if number is not None and kinship[number] > 0:
                kinship[number] = ITSELF
            by_template = kinship[self.parts].max(axis=1)
            if sort == "predicted":  # or it might meet its very own map
                by_template[(by_template == ITSELF) & ~self.templates.maps.are_structures] = -1
            yield Trial(
                query, sort, by_template, number is not None and not corpus.aside[number], *random.spawn(1)
            )

    def _query(self, sort: str, number: int, random: Generator) -> tuple[Map, np.ndarray]:
        """With its kinship to each domain."""
        corpus = self.corpus
        structure, kinship = (
            alterations.shaken(corpus.structures[number], random),
            corpus.kinship(corpus.labels[number]),
        )
        whole = Altered.whole(structure)
        if sort == "altered":
            return alterations.anyhow(whole, random).map, kinship
        if sort == "lobe":
            return min(alterations.lobes(whole) or [whole], key=lambda lobe: len(lobe.map)).map, kinship
        if sort == "chain":
            other = self._draw(random, 250)
            chain = alterations.docked(whole, corpus.structures[other], random)
            return chain.map, np.maximum(kinship, corpus.kinship(corpus.labels[other]))
        if sort == "mirrored":
            return alterations.mirrored(structure, random), 0 * kinship
        if sort == "nonsense":
            return nonsense(structure, random), 0 * kinship
        if sort == "whole":
            return structure, kinship
        return imitation(
            alterations.fragment(whole, random).map if random.random() < 0.12 else structure, random
        ), kinship

    def shortlist(self, trial: Trial, sizes: Sequence[int]) -> np.ndarray:
        """What the prefilter's first stages leave, best first."""
        prefilter, settings = Descriptors(), Settings()
        query, excluded = prefilter.prepare_query(trial.query, settings), np.flatnonzero(trial.kinship < 0)
        indices, scores = prefilter.candidates(query, self.templates, sizes[0], excluded, settings)
        for stage, size in enumerate(sizes):
            scores = prefilter.screen(query, self.templates, indices, stage, settings) if stage else scores
            indices = indices[np.argsort(-scores)[:size]]
        return indices

    def scan_example(self, trial: Trial, sizes: Sequence[int]) -> Example:
        """Of the templates that the stages before it leave, which keep `sizes`."""
        indices, query = self.shortlist(trial, sizes), Descriptors().prepare_query(trial.query, Settings())
        kinship = trial.kinship[indices]
        worth = np.zeros(len(indices))
        for depth, (_, value) in RELATIVES.items():
            worth[kinship == depth] = value / max((trial.kinship == depth).sum(), 1)
        return Example.of(
            scan_evidence(query, self.templates, indices, SCANS[len(sizes)]), worth, kinship < FOLD, kinship
        )

    def score_example(self, trial: Trial, sizes: Sequence[int]) -> Example:
        kinship, listed, random = trial.kinship, self.shortlist(trial, sizes), trial.random
        rivals = listed[kinship[listed] < FOLD]
        unlisted = np.setdiff1d(np.flatnonzero((kinship < FOLD) & (kinship >= 0)), listed)
        strata = [
            (rivals[:HARDEST], HARDEST, 0.0, 1),
            (rivals[HARDEST:], OTHERS, 0, 1),
            (unlisted, UNLISTED, 0, 1),
        ]
        for depth, (count, worth) in RELATIVES.items():
            strata.append(
                (listed[kinship[listed] == depth], count, worth / max((kinship == depth).sum(), 1), 0)
            )
        rows = [
            (index, *np.multiply(weights, max(len(group) / count, 1)))
            for group, count, *weights in strata
            for index in random.permutation(group)[:count]
        ]
        indices, worths, stands_for = map(np.array, zip(*rows, strict=True))
        inputs = evidence_of(
            trial.query, self.templates, indices, "fast" if random.random() < FAST else "default"
        )
        return Example.of(
            inputs | {"query_was_fitted": trial.was_fitted}, worths, stands_for, kinship[indices]
        )
