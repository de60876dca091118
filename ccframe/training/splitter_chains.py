"""Chains whose domains are known, for the splitter: real ones, and endless others that are made from them."""

from __future__ import annotations

import csv
import zlib
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import permutations
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.random import Generator
from scipy.linalg import block_diag
from scipy.ndimage import gaussian_filter1d
from scipy.spatial.distance import cdist
from scipy.spatial.transform import Rotation

from ccframe.domains.affinity import SMALLEST_DOMAIN
from ccframe.domains.network import BLOCK
from ccframe.inputs import load
from ccframe.model import Map
from ccframe.model.beta_carbons import from_trace
from ccframe.model.contents import LONG_RANGE
from ccframe.model.map import MAX_LENGTH
from ccframe.training.alterations import atoms_of, structure_of
from ccframe.training.corpus import Corpus
from ccframe.training.imitations import imitation

LOOSE, UNKNOWN = -1, -2  # for a residue of no domain, and for one that says nothing
# SCOPe's propellers and solenoids. Each is one domain, though it is thin everywhere.
REPEATS = ("b.66.", "b.67.", "b.68.", "b.69.", "b.70.", "a.118.", "b.80.", "b.81.", "c.10.", "d.211.")

_UNLOBED = 170  # residues: CATH often cuts a larger domain of SCOPe's
_LONGEST = 800  # residues of an example
_BONDED = 8.0  # Å between two CA atoms that follow each other, if a residue may be missing
_BEADS, _LARGEST_BEAD = 0.28, 80  # a share of the structures, and residues
_TRIES = 16  # turns of a piece that is being joined

T = TypeVar("T")


class Chain(NamedTuple):
    map: Map
    owners: np.ndarray  # each residue's domain from 0, or LOOSE or UNKNOWN
    lobed: np.ndarray  # a mask of the residues whose domain may really be several

    @classmethod
    def of(cls, protein: Map, owners: np.ndarray | int = 0, lobed: bool = False) -> Chain:
        return cls(protein, np.full(len(protein), owners), np.full(len(protein), lobed))

    def take(self, positions: np.ndarray) -> Chain:
        return Chain(self.map.take(positions), self.owners[positions], self.lobed[positions])


def is_aside(id: str) -> bool:
    """A tenth of the PDB's entries is kept from the fit, to make choices on."""
    return zlib.crc32(id[:4].encode()) % 10 == 0


def read_chains(folder: Path) -> Iterator[Chain]:
    """Those in `pdb/` that `domains.tsv` names, with domains such as `1-12,108-207;13-107`."""
    rows = csv.DictReader((folder / "domains.tsv").read_text().splitlines(), delimiter="\t")
    domains = {row["query"]: row["domains"] for row in rows}
    for path in sorted((folder / "pdb").glob("*.*")):
        if text := domains.get(path.name.partition(".")[0]):
            chain = Chain.of(load(path), UNKNOWN)
            for number, domain in enumerate(text.split(";")):
                for first, last in (segment.split("-") for segment in domain.split(",")):
                    chain.owners[int(first) - 1 : int(last)] = number
            yield chain


def read_models(folder: Path) -> Iterator[Chain]:
    """Those in `models/`. Their pLDDT says what is disordered, but not where the rest divides."""
    for path in sorted(folder.glob("models/*.*")):
        if (model := load(path, min_plddt=0)).plddt is not None:
            owners = np.select([model.plddt < 50, model.plddt >= 70], [LOOSE, 0], UNKNOWN)
            yield Chain.of(replace(structure_of(*atoms_of(model)), id=model.id), owners, lobed=True)


def read_predictions(folder: Path, pieces: Mapping[str, Chain]) -> Iterator[Chain]:
    """The maps in `predictions/` of one of these, or of several end to end, as in `d1ldma1+d1ldma2.rr`."""
    for path in sorted(folder.glob("predictions/*.*")):
        names = path.name.partition(".")[0].split("+")
        if all(name in pieces for name in names):
            yield _in_a_row(load(path, kind="probabilities"), [pieces[name] for name in names])


class Chains:
    """`folder` has `domains.tsv`, structures in `pdb/`, AlphaFold's in `models/`, and maps in `predictions/`.

    Its `never_fit.txt` has the PDB entries whose domains in the corpus would give away a benchmark's answers.
    """

    def __init__(self, corpus: Corpus, folder: Path | None) -> None:
        self.parsed = [each for each in read_chains(folder) if not is_aside(each.map.id)] if folder else []
        self.models = list(read_models(folder)) if folder else []
        banned = set((folder / "never_fit.txt").read_text().split() if folder else ())
        usable = {k for k, id in enumerate(corpus.ids) if id[1:5] not in banned and not is_aside(id[1:])}
        self.repeats, by_chain, by_label = [], defaultdict(list), defaultdict(list)
        for number in sorted(usable):
            structure, label = corpus.structures[number], corpus.labels[number]
            lobed = len(structure) > _UNLOBED and not label.startswith(REPEATS)
            by_chain[corpus.ids[number][1:6]].append(domain := Chain.of(structure, lobed=lobed))
            if label.startswith(REPEATS):
                self.repeats.append(domain)
            elif not lobed:
                by_label[label].append(domain)
        self.small = [domain for family in by_label.values() for domain in family]
        self.families = list(by_label.values())
        chances = np.array([sum(len(each.map) ** -2.5 for each in family) for family in self.families])
        self._as_beads = chances / chances.sum()
        self.several = [each for each in self.parsed if each.owners.max() > 0]
        pieces = {each.map.id: each for group in (self.models, *by_chain.values()) for each in group}
        self.predicted = list(read_predictions(folder, pieces)) if folder else []
        self.reunited = [chain for each in by_chain.values() if (chain := _reunited(each))]
        self.beaded = [each for chain in (*self.several, *self.reunited) if (each := _small_domains(chain))]
        self.predicted_domains = [Chain.of(each.map) for each in corpus.predictions if each.domain in usable]
        self._coil = loose_chain(MAX_LENGTH, np.random.default_rng(0))

    def draw(self, random: Generator) -> Chain:
        draw = random.random()
        if draw < 0.1 and self.predicted:
            chain = _in_part(_any(self.predicted, random), random)
            scores = np.asarray(chain.map.scores) ** random.uniform(0.7, 1.3)  # as from another predictor
            chain = chain._replace(map=Map("", "probabilities", scores=scores))
            chain = _reversed(chain) if random.random() < 0.4 else chain
        elif draw < 0.18 and self.predicted_domains:
            chain = self._prediction(random)
        else:
            chain = _bent(self._structure(random), random)
            chain = chain._replace(map=imitation(chain.map, random)) if random.random() < 0.1 else chain
        # Ends are trimmed, so that the blocks fall differently each time.
        start = random.integers(min(BLOCK, len(chain.map) // 8 + 1))
        return chain.take(np.arange(start, len(chain.map))[:_LONGEST])

    def _structure(self, random: Generator) -> Chain:
        if random.random() < 0.1 and self.models:
            model = _any(self.models, random)
            start = random.integers(max(len(model.map) - _LONGEST // 2, 0) + 1)
            return model.take(np.arange(start, len(model.map))[: _LONGEST // 2])
        draw = random.random()
        if draw < _BEADS:  # on a string, such as zinc fingers or Ig domains
            pieces = self._beads(random)
        else:
            count = 1 if draw > _BEADS + 0.07 else random.integers(2, 4)
            pieces = [self._piece(random, small=0.08 if count == 1 else 0.6) for _ in range(count)]
        chain, loose = pieces[0], random.random() < (0.13 if len(pieces) == 1 else 0.4)
        packed = not loose and random.random() < 0.7
        for piece in pieces[1:]:
            chain = _linked(self._with_tail(chain, random) if loose else chain, piece, random, packed)
        for _ in range(2 * loose):  # each end in turn
            chain = _reversed(self._with_tail(chain, random) if random.random() < 0.7 else chain)
        if loose and len(pieces) > 1 and random.random() < 0.4:  # as when pLDDT has masked them
            chain = chain.take(np.flatnonzero(chain.owners != LOOSE))
        if random.random() < 0.005:
            return self._loose(random)
        return _reversed(chain) if random.random() < 0.3 else chain

    def _beads(self, random: Generator) -> list[Chain]:
        """Real ones, or one domain in a regular array, or the members of a family to be joined anyhow."""
        draw, family = random.random(), self.families[random.choice(len(self.families), p=self._as_beads)]
        count = int(random.integers(2, 3 + 200 // len(family[0].map)))
        if draw < 0.25 and self.beaded:
            return [_any(self.beaded, random)]
        pieces = [_trimmed(_any(family, random), random) for _ in range(count)]
        return [_repeated(pieces[0], count + 1, random)] if draw < 0.7 else pieces

    def _piece(self, random: Generator, small: float) -> Chain:
        sources = [self.parsed, self.several, self.reunited, self.repeats]
        source = self.small
        if random.random() >= small:
            source = sources[random.choice(4, p=[0.58, 0.2, 0.13, 0.09])] or source
        chain = _any(source, random)
        return _in_part(chain._replace(map=structure_of(*atoms_of(chain.map))), random)

    def _loose(self, random: Generator) -> Chain:
        length = _loose_length(random)
        return Chain.of(self._coil.take(np.arange(length) + random.integers(len(self._coil) - length)), LOOSE)

    def _with_tail(self, chain: Chain, random: Generator) -> Chain:
        return _linked(chain, self._loose(random), random)

    def _prediction(self, random: Generator) -> Chain:
        """Real maps of domains side by side, with stray contacts between them, and perhaps with disorder."""
        count = random.choice([1, 2, 3], p=[0.6, 0.34, 0.06])
        pieces = [_any(self.predicted_domains, random) for _ in range(count)]
        scores = block_diag(*(each.map.scores for each in pieces))
        chain = _in_a_row(Map("", "probabilities", scores=scores), pieces)
        if count > 1:
            # What lies far from the diagonal of a real map, rolled to where it means nothing.
            stray = np.roll(np.triu(scores, 24), random.integers(len(scores), size=2), axis=(0, 1))
            stray *= (chain.owners != chain.owners[:, None]) * random.random() ** 2 / 2
            scores = np.maximum(scores, np.maximum(stray, stray.T))
            chain = chain._replace(map=Map("", "probabilities", scores=scores))
            if random.random() < 0.15:  # the last is inserted in those before it
                last, at = chain.owners == count - 1, int(random.uniform(0.15, 0.85) * len(pieces[0].map))
                chain = chain.take(np.insert(np.flatnonzero(~last), at, np.flatnonzero(last)))
        for _ in range(random.choice([0, 1, 2], p=[0.8, 0.1, 0.1])):
            blank = Chain.of(Map("", "weights", scores=np.zeros((_loose_length(random),) * 2)), LOOSE)
            scores = block_diag(chain.map.scores, blank.map.scores)
            chain = _reversed(_in_a_row(Map("", "probabilities", scores=scores), [chain, blank]))
        return _reversed(chain) if random.random() < 0.5 else chain


def _loose_length(random: Generator) -> int:
    return int(np.exp(random.uniform(np.log(6), np.log(200))))


def _any(items: Sequence[T], random: Generator) -> T:
    return items[int(random.integers(len(items)))]


def _reversed(chain: Chain) -> Chain:
    return chain.take(np.arange(len(chain.map))[::-1])


def _in_a_row(protein: Map, pieces: Sequence[Chain]) -> Chain:
    """`protein` has the residues of these pieces, one after another."""
    firsts = np.cumsum([0, *(max(each.owners.max() + 1, 0) for each in pieces[:-1])])
    owners = [each.owners + first * (each.owners >= 0) for each, first in zip(pieces, firsts, strict=True)]
    return Chain(protein, np.concatenate(owners), np.concatenate([each.lobed for each in pieces]))


def _as_they_lie(*pieces: Chain) -> Chain:
    return _in_a_row(structure_of(*np.concatenate([atoms_of(each.map) for each in pieces], axis=1)), pieces)


def _reunited(domains: list[Chain]) -> Chain | None:
    """SCOPe's domains of one chain keep their coordinates, so their ends show how they were joined."""
    for host, guest in permutations(domains, 2):
        ca, (first, last) = atoms_of(host.map)[0], atoms_of(guest.map)[0, [0, -1]]
        breaks = 1 + np.flatnonzero(np.linalg.norm(np.diff(ca, axis=0), axis=1) > 4.5)
        for at in (len(ca), *breaks):
            if max(np.linalg.norm(ends) for ends in (ca[at - 1] - first, ca[at : at + 1] - last)) < _BONDED:
                order = np.r_[:at, len(ca) : len(ca) + len(guest.map), at : len(ca)]
                others = [each for each in domains if each is not host and each is not guest]
                return _reunited([_as_they_lie(host, guest).take(order), *others])
    joined = (each for each in domains if each.owners.max() > 0)
    return max(joined, key=lambda each: len(each.map), default=None)


def _small_domains(chain: Chain) -> Chain | None:
    """The chain without its large domains, if two small ones then follow each other."""
    sizes = np.bincount(chain.owners[chain.owners >= 0])
    kept = np.flatnonzero(np.isin(chain.owners, np.flatnonzero(sizes <= _LARGEST_BEAD)))
    run = max(np.split(kept, np.flatnonzero(np.diff(kept) > BLOCK) + 1), key=len)
    own = np.bincount(chain.owners[run], minlength=len(sizes))
    if np.count_nonzero(own) < 2 or (own[own > 0] < sizes[own > 0]).any():
        return None
    return chain.take(np.arange(run[0], run[-1] + 1))


def _trimmed(domain: Chain, random: Generator) -> Chain:
    """Without most of the loose ends that it has when it is studied alone."""
    i, j = np.nonzero(np.triu(domain.map.to_dense() > 0.5, LONG_RANGE))
    start, stop = (
        i.min(initial=len(domain.map)) - random.integers(4),
        j.max(initial=0) + random.integers(1, 7),
    )
    positions = np.arange(len(domain.map))[max(start, 0) : stop]
    return domain.take(positions) if len(positions) >= SMALLEST_DOMAIN else domain


def _repeated(domain: Chain, count: int, random: Generator) -> Chain:
    """Each copy lies to the last as that to the one before, as in a solenoid. It ends where they clash."""
    first, second = np.split(atoms_of(_linked(domain, domain, random, random.random() < 0.5).map), 2, axis=1)
    copies, centres = [first, second], [each[0].mean(axis=0) for each in (first, second)]
    turn = np.linalg.lstsq(first[0] - centres[0], second[0] - centres[1])[0]
    while len(copies) < count:
        following = (copies[-1] - centres[0]) @ turn + centres[1]
        if (cdist(following[0], np.concatenate(copies[:-1], axis=1)[0]) < 4).sum() > 2:
            break
        copies.append(following)
    return _as_they_lie(*(domain._replace(map=structure_of(*each)) for each in copies))


def _in_part(chain: Chain, random: Generator) -> Chain:
    """Mostly all of it; or else without an end, a domain or some loops."""
    draw, n, sizes = random.random(), len(chain.map), np.bincount(chain.owners[chain.owners >= 0])
    kept = np.ones(n, bool)
    if draw < 0.1:
        kept[: random.integers(n // 3 + 1)] = kept[n - random.integers(n // 3 + 1) :] = False
    elif draw < 0.2 and len(sizes) > 1:
        kept = chain.owners != random.integers(len(sizes))
    elif draw < 0.35:
        for start in random.integers(n, size=random.integers(1, 2 + n // 60)):
            kept[start : start + random.integers(2, 10)] = False
    if kept.all() or kept.sum() < 20:
        return chain
    chain = chain.take(np.flatnonzero(kept))
    scraps = np.bincount(chain.owners[chain.owners >= 0], minlength=len(sizes)) < sizes / 2
    chain.owners[np.isin(chain.owners, np.flatnonzero(scraps))] = UNKNOWN
    return chain


def _linked(chain: Chain, following: Chain, random: Generator, packed: bool = False) -> Chain:
    """Bonded end to end, and turned so as not to clash. If `packed`, the two touch as much as they can."""
    own, added = atoms_of(chain.map)[0], atoms_of(following.map)
    outward = own[-1] - own[-30:].mean(axis=0) + random.normal(0, 1, 3)
    start, added = own[-1] + 3.8 * outward / np.linalg.norm(outward), added - added[0, 0]
    for spread in (2, 0.4, 0.15) if packed else (2,):  # radians, about the best turn so far
        turns = Rotation.from_rotvec(random.normal(0, spread, (_TRIES, 3)) * (np.arange(_TRIES) > 0)[:, None])
        placed = added @ turns.as_matrix()[:, None]
        gaps = cdist(placed[:, 0, ::2].reshape(-1, 3) + start, own[-400::2], "sqeuclidean").min(axis=1)
        costs = (gaps < 4.5**2) - packed * (gaps < 10**2) / 8
        added = placed[costs.reshape(_TRIES, -1).sum(axis=1).argmin()]
    return _as_they_lie(chain, following._replace(map=structure_of(*(added + start))))


def _bent(chain: Chain, random: Generator) -> Chain:
    """As a relative might be: a little stretched, with its domains, short pieces and side chains shifted."""
    atoms, strength = atoms_of(chain.map), random.random()
    atoms = atoms @ (np.eye(3) + random.normal(0, 0.03 * strength, (3, 3)))
    shifts = random.normal(0, 0.4 * strength, (chain.owners.max() + 4, 3))  # for LOOSE and UNKNOWN too
    atoms += shifts[chain.owners] + gaussian_filter1d(random.normal(0, 2.5 * strength, atoms[0].shape), 3, 0)
    atoms[1] += random.normal(0, 0.4 * strength, atoms[1].shape)
    return chain._replace(map=structure_of(*atoms))


def loose_chain(length: int, random: Generator) -> Map:
    """Disorder as AlphaFold draws it: a stretched ribbon with a turn or a lone helix here and there."""
    kinds = random.choice(3, length, p=[0.45, 0.51, 0.04])
    kinds = kinds.repeat(random.geometric(np.array([1 / 12, 1 / 2, 1 / 14])[kinds]))[:length]
    # The mean and the spread, in degrees, of the bend at a CA atom and of the torsion about a bond.
    means, spreads = np.array([[55, 210], [75, 90], [89, 50]]), np.array([[10, 35], [15, 90], [2, 4]])
    turns = Rotation.from_euler("ZX", random.normal(means[kinds], spreads[kinds]), degrees=True).as_matrix()
    for number in range(1, length):
        turns[number] = turns[number - 1] @ turns[number]
    ca = np.cumsum(3.8 * turns[:, :, 0], axis=0)
    ca += random.normal(0, 0.15, ca.shape)
    return structure_of(ca, from_trace(ca) + random.normal(0, 0.35, ca.shape))
