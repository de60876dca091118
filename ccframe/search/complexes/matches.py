"""Aligning one interface to another, and judging the result."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from functools import cache
from typing import NamedTuple

import numpy as np

from ccframe import fitted
from ccframe.model.letters import blosum
from ccframe.model.superposition import LEAST_PAIRS
from ccframe.model.superposition_kernels import best_fits, tm_scale
from ccframe.search.complexes.interfaces import Interface, Interfaces, products
from ccframe.search.complexes.kernels import realign

INPUTS = ("rc", "size", "vagueness", "weaker_rc", "weaker_tm")

_LEAST_SEED = 5  # pairs that lie in both interfaces
_ROUNDS = 2
_CONTRADICTED = 0.3  # one in a thousand relatives reaches it, and half of all chains that are docked anew
_SURE = 5.0  # no other alignment speaks against such a score: a chain may bind by another of its repeats
_TURN = 4  # residues: alignments that are shifted by no more agree
_GAP = 0.4  # an interface is made of short segments, so breaks are cheap

Seeds = Mapping[tuple[int, int], np.ndarray]
"""Alignments of single chains, the best first, by the kinds of the query's and the template's."""


class Match(NamedTuple):
    score: float  # -log10 of the chance that two unrelated interfaces match so well
    sides: tuple[np.ndarray, ...]  # the aligned pairs on each


class Trial(NamedTuple):
    own: Interface
    other: Interface
    sides: tuple[np.ndarray, ...]
    inputs: tuple[float, ...]  # INPUTS


Matches = dict[tuple[Interface, Interface], Match]


@cache
def letter_gains() -> np.ndarray:
    """They settle ties between registers, and carry an alignment through residues without contacts."""
    return (0.1 + 0.05 * blosum()).astype(np.float32)


def matches_of(query: Interfaces, template: Interfaces, seeds: Seeds) -> Matches:
    """The best alignment of each two interfaces, in both orders of their chains."""
    are_structures = query.assembly.ca is not None and template.assembly.ca is not None
    weights = fitted.weights("interfaces")["structures" if are_structures else "maps"]
    matches: Matches = {}
    for trial in trials(query, template, seeds):
        own, other, sides, score = *trial[:3], float(weights @ (*trial.inputs, 1))
        if score < _SURE and _is_docked_otherwise(query, template, trial, seeds):
            continue
        if (own, other) not in matches or score > matches[own, other].score:
            matches[query.reverse(own), template.reverse(other)] = Match(score, sides[::-1])
            matches[own, other] = Match(score, sides)
    return matches


def trials(query: Interfaces, template: Interfaces, seeds: Seeds) -> Iterator[Trial]:
    """A seed places one side of an interface, whose contacts then place the other, whatever its fold."""
    for (kind, other_kind), seed in seeds.items():
        for own in query.of_kind[kind]:
            for other in template.of_kind[other_kind]:
                partners = _placed(query, template, own, other, seed, 0)
                if np.count_nonzero(other.touches[partners[own.sides[0]]]) >= _LEAST_SEED:
                    yield _trial(query, template, own, other, partners)


def _is_docked_otherwise(query: Interfaces, template: Interfaces, trial: Trial, seeds: Seeds) -> bool:
    """Whether the second chains share a fold, whose own alignment puts that side elsewhere."""
    own, other, (_, pairs), _ = trial
    if (seed := seeds.get((query.kinds[own.chains[1]], template.kinds[other.chains[1]]))) is None:
        return False
    rival = _placed(query, template, own, other, seed, 1)
    kept = products(query.graph, template.graph, own.sides[1:], rival)[0, 0] / (own.squares[1, 0] + 1)
    elsewhere = np.count_nonzero(abs(rival[pairs[:, 0]] - pairs[:, 1]) > _TURN) / max(len(pairs), 1)
    return bool(min(kept, 1) ** 2 * elsewhere >= _CONTRADICTED)


def _placed(
    query: Interfaces, template: Interfaces, own: Interface, other: Interface, seed: np.ndarray, side: int
) -> np.ndarray:
    """The partners that a seed gives to one side."""
    whole, partners = np.full((2, len(query.origins) + 1), -1)
    whole[query.moved(seed[:, 0], own.chains[side])] = template.moved(seed[:, 1], other.chains[side])
    partners[own.sides[side]] = whole[own.sides[side]]
    return partners


def _trial(
    query: Interfaces, template: Interfaces, own: Interface, other: Interface, partners: np.ndarray
) -> Trial:
    x, y = query.graph, template.graph
    for side in (1, 0) * _ROUNDS:
        if not realign(x, y, own.sides[side], other.sides[side], partners, letter_gains(), _GAP):
            break
    (first, between), (second, _) = products(x, y, own.sides, partners).tolist()
    (first_norm, size), (second_norm, _) = np.sqrt(own.squares * other.squares).tolist()
    sides = tuple(np.column_stack([i, partners[i]])[partners[i] >= 0] for i in own.sides)
    lengths = [(len(ours) + len(theirs)) / 2 for ours, theirs in zip(own.sides, other.sides, strict=True)]
    # Chains that are docked differently may agree on one side, so the weaker one counts.
    weaker_rc = min(first / (first_norm + 1), second / (second_norm + 1))
    weaker_tm = _weaker_tm(query.assembly.ca, template.assembly.ca, sides, lengths)
    vagueness = 1 - min(own.sharpness, other.sharpness)
    return Trial(own, other, sides, (between / size, np.log(size), vagueness, weaker_rc, weaker_tm))


def _weaker_tm(
    own: np.ndarray | None, other: np.ndarray | None, sides: tuple[np.ndarray, ...], lengths: list[float]
) -> float:
    """The lower TM-score of the two sides, in one superposition of both. It is 0 for a map."""
    pairs, length = np.concatenate(sides), int(sum(lengths))
    if own is None or other is None or len(pairs) < LEAST_PAIRS:
        return 0
    (score,), (motion,) = best_fits(own, other, np.array([0, len(pairs)]), pairs, np.array([length]))
    i, k = sides[0].T
    squares = np.square(other[k] @ motion[:, :3].T + motion[:, 3] - own[i]).sum(axis=1)
    first = (1 / (1 + squares / tm_scale(length) ** 2)).sum()
    return min(first / lengths[0], (score * length - first) / lengths[1])
