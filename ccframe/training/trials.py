"""Searches whose answers are known, for the fits that follow the descriptors'."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from ccframe.aligners import Descriptors
from ccframe.aligners.prefilter import SCANS, scan_evidence
from ccframe.fitted.context import context_evidence
from ccframe.model import Map, MapSet
from ccframe.model.letters import AMINO_ACIDS
from ccframe.model.pairwise import letters
from ccframe.plugin import Settings, Templates
from ccframe.plugin.settings import Mode
from ccframe.scorers.evidence import Evidence
from ccframe.scorers.fold_score import log_odds
from ccframe.training import alterations
from ccframe.training.alterations import Altered
from ccframe.training.batches import evidence_of
from ccframe.training.corpus import FAMILY, FOLD, Corpus
from ccframe.training.imitations import coiled_coil, imitation, monotonous, nonsense, scrambled
from ccframe.training.judges import Example
from ccframe.training.splitter_chains import loose_chain

LONGEST = 600  # residues
MEMBERS = (2, 2, 2, 3, 3, 4, 6)  # domains in a chain
# Further templates for each domain: whole chains, maps that are no structures, coiled coils and scraps.
CHAINS, MAPS, COILS, SCRAPS = 0.12, 0.05, 0.01, 0.08
ITSELF = FAMILY + 1
WORTH = np.array([0, 0, 2.5, 2.0, 1.0, 0.5])  # by kinship: of finding all such relatives
HEAD, RIVALS, FURTHER, UNLISTED = 110, 20, 16, 6  # templates that a query is aligned to
# How often each sort of query is drawn.
SORTS = {
    "whole": 0.36,
    "scrap": 0.03,
    "altered": 0.1,
    "misfolded": 0.01,
    "lobe": 0.03,
    "chain": 0.015,
    "mirrored": 0.02,
}
SORTS |= {"predicted": 0.25, "imitated": 0.11, "nonsense": 0.03, "faint": 0.025, "monotonous": 0.02}
FAST = 0.25  # the share of queries that are aligned in that mode
NAMELESS, NAMELESS_MAPS = 0.22, 0.45  # the shares without letters: a map needs more examples to do without
TAGS, TAGGED = 4, 0.02  # peptides that unrelated proteins share, and how many of all have each
ASIDE_WEIGHT = 8  # of a query that the descriptors have not seen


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
        maps += [coiled_coil(length, random) for length in random.integers(30, 400, int(COILS * len(corpus)))]
        first = len(maps)
        for _ in range(int(SCRAPS * len(corpus))):
            maps.append(scrap(corpus.structures[self._draw(random, 400)], random))
        self.scraps = np.arange(first, len(maps))
        self.parts = np.array([np.resize(members, max(MEMBERS)) for members in parts])
        self._tags = [
            "".join(random.choice(list(AMINO_ACIDS), size)) for size in random.integers(8, 24, TAGS)
        ]
        named = (replace(self._tagged(each, random), id=str(number)) for number, each in enumerate(maps))
        self.templates = Templates(MapSet.of(named))

    def _tagged(self, protein: Map, random: Generator) -> Map:
        if not protein.sequence or len(protein) < 80 or random.random() > TAGS * TAGGED:
            return protein
        tag = self._tags[random.integers(TAGS)]
        return replace(protein, sequence=tag + protein.sequence[len(tag) :])

    def _draw(self, random: Generator, longest: int, aside_weight: float = 1) -> int:
        corpus = self.corpus
        # As a query, a member of a large superfamily is likelier than the other fits make it.
        thinning = corpus.thinning ** (1 if aside_weight == 1 else 0.4)
        chances = thinning * (corpus.lengths <= longest) * np.where(corpus.aside, aside_weight, 1)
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
            own = kinship[self.parts]
            by_parts = np.where(own.min(axis=1) < 0, -1, own.max(axis=1))
            by_template = np.pad(by_parts, (0, len(self.templates) - len(self.parts)))
            if sort == "predicted":  # or it might meet its very own map
                by_template[(by_template == ITSELF) & ~self.templates.maps.are_structures] = -1
            query = self._tagged(query, random)
            share = NAMELESS_MAPS if sort in ("predicted", "imitated") else NAMELESS
            if sort not in ("faint", "misfolded", "monotonous") and random.random() < share:
                query = replace(query, sequence=None)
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
        if sort == "misfolded":  # its letters on another's backbone
            other = self._draw(random, LONGEST)
            kept = np.arange(min(len(structure), corpus.lengths[other]))
            query = replace(corpus.structures[other].take(kept), sequence=structure.take(kept).sequence)
            return query, np.maximum(kinship, corpus.kinship(corpus.labels[other]))
        if sort == "scrap":  # it is of no fold, and may not meet the one that it was cut from
            return scrap(structure, random), np.where(kinship >= FOLD, -1, 0)
        if sort == "mirrored":
            return alterations.mirrored(structure, random), 0 * kinship
        if sort == "nonsense":
            return nonsense(structure, random), 0 * kinship
        if sort == "faint":  # only its letters are right
            return replace(scrambled(structure, random), sequence=structure.sequence), kinship
        if sort == "monotonous":  # a predictor's guess at such letters is no evidence, however like a fold
            return replace(
                imitation(structure, random), sequence=monotonous(len(structure), random)
            ), 0 * kinship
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
        inputs = scan_evidence(query, self.templates, indices, SCANS[len(sizes)])
        return _example(trial, inputs, indices, np.ones(len(indices)))

    def evidence_example(self, trial: Trial, sizes: Sequence[int]) -> Example:
        """All the head of the shortlist, as a search aligns it, and samples of the rest."""
        kinship, listed, random = trial.kinship, self.shortlist(trial, sizes), trial.random
        rest, unlisted = listed[HEAD:], np.setdiff1d(np.flatnonzero(kinship >= 0), listed)
        unlisted, scraps = np.setdiff1d(unlisted, self.scraps), np.intersect1d(unlisted, self.scraps)
        strata = [
            (listed[:HEAD], HEAD),
            (rest[kinship[rest] < FOLD], RIVALS),
            (rest[kinship[rest] >= FOLD], FURTHER),
            (unlisted[kinship[unlisted] < FOLD], UNLISTED),
            (unlisted[kinship[unlisted] >= FAMILY], UNLISTED),  # as phmmer would add them
            (scraps, UNLISTED),  # which a small library's shortlist has too
        ]
        rows = [
            (index, max(len(group) / count, 1))
            for group, count in strata
            for index in random.permutation(group)[:count]
        ]
        indices, stands_for = map(np.array, zip(*rows, strict=True))
        mode: Mode = "fast" if random.random() < FAST else "default"
        inputs = evidence_of(trial.query, self.templates, indices, mode)
        return _example(trial, inputs, indices, stands_for)

    def context_example(self, example: Example) -> Example:
        """The head of an example of the evidence, as that is now judged."""
        odds = log_odds({**example.inputs})[0, :HEAD]
        order = np.argsort(-odds)
        vectors = Descriptors().vectors(self.templates, example.templates[order], Settings())
        return Example.of(context_evidence(odds[order], vectors), *(field[order] for field in example[1:]))


def scrap(structure: Map, random: Generator) -> Map:
    """What whole databases have and SCOPe lacks: a peptide, a model that is mostly masked, or disorder."""
    draw, n = random.random(), len(structure)
    size = min(int(random.integers(3, 31)), n // 2)
    piece = np.arange(size) + random.integers(n - size)
    if draw < 0.55:
        found = structure.take(piece)
    elif draw < 0.75:
        is_kept = np.isin(np.arange(n), piece) & (random.random() < 0.6)
        found = alterations.structure_of(*np.where(is_kept[:, None], alterations.atoms_of(structure), np.nan))
    elif draw < 0.9:
        found = loose_chain(n, random)
    else:
        found = (
            Map("", "probabilities", scores=np.zeros((size, size)))
            if draw < 0.94
            else nonsense(structure, random)
        )
    return replace(found, sequence="".join(random.choice(list(letters(structure)), len(found))))


def _example(trial: Trial, inputs: Evidence, indices: np.ndarray, stands_for: np.ndarray) -> Example:
    kinship, counts = trial.kinship[indices], np.bincount(trial.kinship.clip(min=0), minlength=len(WORTH))
    return Example.of(
        inputs | {"query_was_fitted": trial.was_fitted},
        indices,
        kinship,
        (WORTH / np.maximum(counts, 1))[kinship] * stands_for,
        stands_for,
    )
