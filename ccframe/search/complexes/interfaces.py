"""Where the chains of an assembly touch, and which chains and interfaces are copies of each other."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ccframe.inputs.complexes import first_copies, shared_residues
from ccframe.model.assembly import Assembly
from ccframe.model.letters import codes_of
from ccframe.search.complexes.kernels import Graph, add_products

_LEAST_CONTACTS = 3.0  # the sum of weights between two chains that makes an interface
_COPY = 0.9  # r_c between the interfaces of identical chains


@dataclass(frozen=True, eq=False)
class Interface:
    """Between two chains, in this order. It stands for all its copies."""

    chains: tuple[int, int]
    sides: tuple[np.ndarray, np.ndarray]  # the residues of each that touch the other
    touches: np.ndarray  # by residue of the assembly, and False at -1: whether it is of the first side
    squares: np.ndarray  # by side: the sums of squared weights within it, and with the other
    sharpness: float  # of a map: the mean weight of its contacts, by weight. A structure has 1.


class Interfaces:
    """Of one assembly. `between[a][b]` is the interface of chains a and b, if they have one."""

    def __init__(self, assembly: Assembly, letters: bool = True) -> None:
        self.assembly, chains, weights = assembly, assembly.chains(), assembly.weights
        rows, neighbours = weights.indptr.astype(np.uint32), weights.indices.astype(np.int32)
        codes = np.concatenate([codes_of(chain) for chain in chains]) * letters
        self.graph = Graph(rows, neighbours, weights.data, assembly.owners, codes)
        self.kinds = first_copies(chains)
        self.origins = np.arange(len(assembly))  # each residue in the first chain of its kind, if it is there
        for chain, kind in enumerate(self.kinds):
            if kind != chain:
                i, k = shared_residues(chains[kind], chains[chain])
                self.origins[assembly.offsets[chain] + k] = assembly.offsets[kind] + i
        self.between: list[dict[int, Interface]] = [{} for _ in chains]
        self.of_kind: dict[int, list[Interface]] = defaultdict(list)  # by that of the first chain
        self._find()

    def residues(self, chain: int) -> np.ndarray:
        return np.arange(*self.assembly.offsets[chain : chain + 2])

    def has_contacts(self, chain: int) -> bool:
        return bool(self._squares[chain, chain])

    def moved(self, positions: np.ndarray, chain: int) -> np.ndarray:
        """The same residues in this copy of their chain, or -1 where it lacks them."""
        if self.kinds.count(self.kinds[chain]) == 1:
            return positions
        places, own = np.full(len(self.origins), -1), self.residues(chain)
        places[self.origins[own]] = own
        return places[self.origins[positions]]

    def places(self, interface: Interface) -> list[tuple[int, int]]:
        """The chains of all its copies."""
        return [(a, b) for a, own in enumerate(self.between) for b, each in own.items() if each is interface]

    def squares(self, chains: list[int]) -> tuple[float, float]:
        """The sum of all its squared weights, and of those from one of these chains to another."""
        among = self._squares[np.ix_(chains, chains)]
        return self._squares.sum(), among.sum() - among.trace()

    @cached_property
    def centres(self) -> np.ndarray:
        """Of its chains, or NaN for those without coordinates."""
        if (ca := self.assembly.ca) is None:
            return np.full((len(self.kinds), 3), np.nan)
        sums, counts = (
            np.add.reduceat(each, self.assembly.offsets[:-1]) for each in (np.nan_to_num(ca), ca == ca)
        )
        return sums / np.where(counts, counts, np.nan)

    @property
    def count(self) -> int:
        """How many different interfaces it has."""
        return len({frozenset([each, self.reverse(each)]) for own in self.of_kind.values() for each in own})

    def reverse(self, interface: Interface) -> Interface:
        return self.between[interface.chains[1]][interface.chains[0]]

    def _find(self) -> None:
        pairs, owners = self.assembly.weights.tocoo(), self.assembly.owners
        blocks = owners[pairs.row] * (count := len(self.kinds)) + owners[pairs.col]
        self._squares = np.bincount(blocks, np.square(pairs.data), count**2).reshape(count, count)
        entries = np.flatnonzero(owners[pairs.row] != owners[pairs.col])
        entries = entries[np.argsort(blocks[entries], kind="stable")]
        contacts: dict[Interface, tuple[np.ndarray, np.ndarray]] = {}
        for block in np.split(entries, np.flatnonzero(np.diff(blocks[entries])) + 1):
            i, j, weights = pairs.row[block], pairs.col[block], pairs.data[block]
            if weights.sum() < _LEAST_CONTACTS:
                continue
            a, b = owners.item(i[0]), owners.item(j[0])
            own = self.origins[i] * len(owners) + self.origins[j], weights / np.linalg.norm(weights)
            alike = (
                each for each in self.of_kind[self.kinds[a]] if self.kinds[each.chains[1]] == self.kinds[b]
            )
            found = next((each for each in alike if _congruence(*own, *contacts[each]) >= _COPY), None)
            if found is None:
                found = self._interface((a, b), np.unique(i).astype(int), np.unique(j).astype(int), weights)
                contacts[found] = own
                self.of_kind[self.kinds[a]].append(found)
            self.between[a][b] = found

    def _interface(
        self, chains: tuple[int, int], first: np.ndarray, second: np.ndarray, weights: np.ndarray
    ) -> Interface:
        itself = np.full(len(self.origins), -1)
        itself[first], itself[second] = first, second
        touches = np.zeros(len(self.origins) + 1, bool)
        touches[first] = True
        squares = products(self.graph, self.graph, (first, second), itself)
        sharpness = weights @ weights / weights.sum() if self.assembly.ca is None else 1
        return Interface(chains, (first, second), touches, squares, sharpness)


def products(x: Graph, y: Graph, groups: tuple[np.ndarray, ...], partners: np.ndarray) -> np.ndarray:
    """For each group of the query's residues, its share of tr(X Y^α) within chains and between them."""
    sums = np.zeros((len(groups), 2))
    for own, out in zip(groups, sums, strict=True):
        add_products(x, y, own, partners, out)
    return sums


def _congruence(keys: np.ndarray, weights: np.ndarray, other_keys: np.ndarray, others: np.ndarray) -> float:
    _, ours, theirs = np.intersect1d(keys, other_keys, True, True)
    return float(weights[ours] @ others[theirs])
