"""The score of two aligned interfaces, fitted on the library's domains that touch within one structure.

It reads nothing that a network gives but the seeds, so it outlives a new fit of those.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from itertools import combinations
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy.optimize import minimize
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist
from scipy.spatial.transform import Rotation
from scipy.special import expit

from ccframe.evaluate.hierarchy import fold_group
from ccframe.model import Map, MapSet
from ccframe.model.assembly import Assembly
from ccframe.model.numbering import numbering_of
from ccframe.model.representation import CONTACT_DISTANCE
from ccframe.model.superposition import trace
from ccframe.plugin import default_registry
from ccframe.scheduling import Workers
from ccframe.search.complexes.algorithm import ComplexSearch
from ccframe.search.complexes.interfaces import Interfaces
from ccframe.search.complexes.matches import INPUTS, trials
from ccframe.search.method import Method
from ccframe.search.ranking import NONE
from ccframe.search.request import Request
from ccframe.store.targets import Targets
from ccframe.training.corpus import SUPERFAMILY, level
from ccframe.training.imitations import probabilities

QUERIES = 300  # of each sort
_TEMPLATES, _OF_A_KIND = 1000, 6
_LEAST_CONTACTS = 10
_CLASH, _SHELL = 3.5, 10.0  # Å: between CB atoms; between the CA atoms that databases of interfaces keep
_DOCKED_ALIKE = 0.3  # r_c: relatives below it are of no use as examples
_TAIL = 10, 1000  # the places among the best unrelated pairs that the score is scaled by


class Dimer(NamedTuple):
    assembly: Assembly
    superfamilies: tuple[str, ...]  # sorted

    @property
    def folds(self) -> set[str]:
        return set(map(fold_group, self.superfamilies))


def dimers_of(domains: Sequence[Map], random: Generator) -> list[Dimer]:
    """Shuffled, and few of a kind. The labelled domains of one structure, by SCOPe's ids, share a frame."""
    by_entry, by_kind = defaultdict(list), defaultdict(list)
    for domain in domains:
        by_entry[domain.id[1:5]].append(domain)
    for a, b in (pair for own in by_entry.values() for pair in combinations(own, 2)):
        clashes, contacts = _tree(a.cb).count_neighbors(_tree(b.cb), [_CLASH / 2, CONTACT_DISTANCE])
        if contacts >= _LEAST_CONTACTS and not clashes:
            kind = tuple(sorted(level(str(each.label), SUPERFAMILY) for each in (a, b)))
            by_kind[kind].append(Dimer(joined(f"{a.id}+{b.id}", a, b), kind))
    kinds = list(by_kind.values())
    return [dimer for number in random.permutation(len(kinds)) for dimer in kinds[number][:_OF_A_KIND]]


def joined(id: str, *chains: Map) -> Assembly:
    numberings = (numbering_of(np.arange(len(each)) + 1, bytes([65 + n])) for n, each in enumerate(chains))
    own = zip(chains, numberings, strict=True)
    return Assembly.of([replace(chain, source=id, label=None, numbering=each) for chain, each in own], id)


def cut_out(dimer: Assembly) -> Assembly:
    """Its interface alone."""
    a, b = dimer.chains()
    near = (_tree(other.ca).query(np.nan_to_num(trace(own)))[0] < _SHELL for own, other in ((a, b), (b, a)))
    return joined(
        dimer.id, *(each.take(np.flatnonzero(kept)) for each, kept in zip((a, b), near, strict=True))
    )


def predicted(dimer: Assembly, random: Generator, is_sharp: bool) -> Assembly:
    """A sharp map is like AlphaFold's, which may be less sure of the interface than of the chains."""
    if is_sharp:
        blurred = np.asarray(dimer.cb) + random.normal(0, random.uniform(0.2, 1), (len(dimer), 3))
        sure = np.where(dimer.owners[:, None] == dimer.owners, 1, min(random.uniform(0.3, 1.5), 1))
        scores = np.nan_to_num(
            sure * expit(random.uniform(1, 3) * (CONTACT_DISTANCE - cdist(blurred, blurred)))
        )
        protein = Map(dimer.id, "probabilities", scores=scores)
    else:
        protein = probabilities(dimer, random)
    return Assembly.of([replace(protein, numbering=dimer.numbering)])


def redocked(dimer: Assembly, random: Generator) -> Assembly:
    """With its second chain turned by 60 to 180 degrees, and brought back until the two touch."""
    a, b = dimer.chains()
    assert a.cb is not None and b.ca is not None and b.cb is not None
    centre, axis = np.nanmean(b.cb, axis=0), random.standard_normal(3)
    turn = Rotation.from_rotvec(axis / np.linalg.norm(axis) * random.uniform(np.pi / 3, np.pi)).as_matrix()
    ca, cb = ((atoms - centre) @ turn + centre for atoms in (b.ca, b.cb))
    away, tree = centre - np.nanmean(a.cb, axis=0), _tree(a.cb)
    for distance in np.arange(60, -60, -0.5):
        shift = distance * away / np.linalg.norm(away)
        if tree.count_neighbors(_tree(cb + shift), _CLASH) > 2:
            break
    return joined(f"{dimer.id}+redocked", a, replace(b, ca=ca + shift, cb=cb + shift))


def _tree(atoms: np.ndarray | None) -> KDTree:
    assert atoms is not None
    return KDTree(atoms[np.isfinite(atoms[:, 0])])


def fit(domains: Sequence[Map], count: int = QUERIES) -> dict[str, np.ndarray]:
    """For structures and for maps, the weights of INPUTS and a constant."""
    random = np.random.default_rng(0)
    dimers = dimers_of(domains, random)[:_TEMPLATES]
    queries = [dimers[number] for number in random.permutation(len(dimers))[:count]]
    whole = [each.assembly for each in dimers] + [redocked(each.assembly, random) for each in queries]
    own = [each.assembly for each in queries]
    sorts = {
        "structures": [(own, whole), (list(map(cut_out, own[: count // 2])), list(map(cut_out, whole)))],
        "maps": [([predicted(each, random, n % 3 > 0) for n, each in enumerate(own)], whole)],
    }
    # 1 for relatives, 0 for other pairs of folds, -1 for a query docked anew, and NaN for the rest.
    truth = np.full((len(queries), len(whole)), np.nan)
    for row, query in enumerate(queries):
        for column, dimer in enumerate(dimers):
            if dimer.superfamilies == query.superfamilies and dimer is not query:
                truth[row, column] = 1
            elif dimer.folds != query.folds:
                truth[row, column] = 0
        truth[row, len(dimers) + row] = -1
    arrays = {"inputs": np.array(INPUTS)}
    for name, searches in sorts.items():
        rows = np.array([(n, *row) for n, search in enumerate(searches) for row in _trials(*search)])
        chances = sum(int(np.sum(truth[: len(asked)] == 0)) for asked, _ in searches)
        arrays[name] = _weights(rows[:, :3], rows[:, 3:], truth[*rows[:, 1:3].astype(int).T], chances)
    return arrays


def _trials(queries: list[Assembly], templates: list[Assembly]) -> Iterator[tuple[float, ...]]:
    """The numbers of a query and a template, and the inputs of each alignment that a search tries."""
    targets = Targets.of(MapSet.of(chain for each in templates for chain in each.chains()))
    search = ComplexSearch(Method.of(Request(complex=True), default_registry()), targets)
    with closing(Workers(1)) as workers:
        for row, query in enumerate(map(Interfaces, queries)):
            for first, seeds in search.seeds(query, workers, NONE)[0].items():
                for trial in trials(query, search.interfaces(first), seeds):
                    yield row, first // 2, *trial.inputs


def _weights(pairs: np.ndarray, inputs: np.ndarray, truth: np.ndarray, chances: int) -> np.ndarray:
    """A logistic regression, then scaled so that an unrelated pair reaches s with a chance of 10^-s."""
    rows = np.column_stack([inputs, np.ones(len(inputs))])
    used = (truth <= 0) | ((truth == 1) & (inputs[:, INPUTS.index("rc")] >= _DOCKED_ALIKE))
    x, y = rows[used], truth[used] == 1

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        odds = x @ weights
        return (np.logaddexp(0, odds) - y * odds).sum(), x.T @ (expit(odds) - y)

    weights = minimize(loss, np.zeros(rows.shape[1]), jac=True).x
    distinct, which = np.unique(pairs[truth == 0], axis=0, return_inverse=True)
    best = np.full(len(distinct), -np.inf)
    np.maximum.at(best, which, rows[truth == 0] @ weights)
    ranks = np.geomspace(min(_TAIL[0], len(best) / 100), min(_TAIL[1], len(best)), 9)
    slope, constant = np.polyfit(np.sort(best)[-np.ceil(ranks).astype(int)], np.log10(chances / ranks), 1)
    return np.append(slope * weights[:-1], slope * weights[-1] + constant)
