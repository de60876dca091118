"""Descriptors of residues and of blocks, whose dot products say which ones are likely to align.

A small network computes them from one map alone, and with them the vectors that the index searches.
It also says what each of a query's letters gains by meeting each amino acid, given where that residue lies.
"""

from __future__ import annotations

from collections.abc import Iterable
from functools import partial
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from ccframe import fitted
from ccframe.aligners import windows
from ccframe.model import Map
from ccframe.model.contents import LONG_RANGE, Contents
from ccframe.model.letters import KINDS, codes_of
from ccframe.plugin import Templates
from ccframe.plugin.templates import ArraysByMap
from ccframe.processes import one_blas_thread

BLOCK = 4  # residues
REACHES = (1, 2, 4, 8, 3)  # how far along the chain each layer looks
SHARED = 48  # of a residue's hidden numbers are shown to its neighbours and partners
DIMENSIONS = 16
STRONGEST = 10.0  # the bound on a descriptor's squared length, and so on any product
# A query's descriptors are multiplied by these, since plain dot products cannot be mostly negative.
SIGNS = np.array([-1] + [1] * (DIMENSIONS - 1), np.float32)
RESIDUES, BLOCKS = 0, 1  # the two levels
LEVELS = ("residues", "blocks")
# By level: the costs of a break and of a skip that the network was fitted under.
GAPS = ((5.0, 0.15), (2.5, 0.3))
STEP, MIDDLE = 0.25, 7.5  # a template's descriptors are stored in 4 bits, as (number - MIDDLE) * STEP
LETTER = DIMENSIONS // 2  # the byte after those holds a residue's letter
BEST_LETTER = 2.5  # the bound on what a pair of letters adds
_CODE_VERSION = 3  # raise it when the features or the layers change

_layer = partial(fitted.layer, "descriptors")
_of_queries: WeakKeyDictionary[Map, Descriptors] = WeakKeyDictionary()


class Descriptors(NamedTuple):
    residues: np.ndarray
    blocks: np.ndarray
    windows: np.ndarray
    substitutions: np.ndarray  # by residue, and by the code of the letter that it meets


def stored(templates: Templates) -> ArraysByMap:
    """The templates' descriptors, under the names of their fields."""
    version = _CODE_VERSION, fitted.digest("descriptors"), fitted.digest("index")
    return templates.derived_by_map("annealed", version, _of_template)


def _of_template(maps: Iterable[Map]) -> dict[str, np.ndarray]:
    (template,) = maps
    residues, blocks, windows, _ = describe(template)
    return {"residues": packed(residues, codes_of(template)), "blocks": packed(blocks), "windows": windows}


def packed(rows: np.ndarray, codes: np.ndarray | int = 0) -> np.ndarray:
    """As the kernels read a template: two numbers to a byte, then the letter."""
    numbers = (rows / STEP + MIDDLE).round().clip(0, 2 * MIDDLE).astype(np.uint8)
    out = np.empty((len(rows), LETTER + 1), np.uint8)
    out[:, :LETTER], out[:, LETTER] = numbers[:, :LETTER] | numbers[:, LETTER:] << 4, codes
    return out


def of_query(query: Map, letters: bool = True) -> Descriptors:
    """What the templates' descriptors are multiplied by. The prefilter and the aligner share them."""
    if (asked := _of_queries.get(query)) is None:
        found = describe(query, codes_of(query))
        asked = found._replace(residues=found.residues * SIGNS, blocks=found.blocks * SIGNS)
        _of_queries[query] = asked
    return asked if letters else asked._replace(substitutions=np.zeros_like(asked.substitutions))


def network_input(protein: Map) -> tuple[np.ndarray, np.ndarray]:
    """Each residue's features, and the weights of its long-range contacts with later residues."""
    from ccframe.aligners.features import residue_features

    contents = Contents.of(protein)
    return residue_features(contents), np.triu(contents.weights, LONG_RANGE) / 4


@one_blas_thread()
def describe(protein: Map, codes: np.ndarray | None = None) -> Descriptors:
    """Without the `codes` of its letters, the substitutions are all 0."""
    hidden = hidden_numbers(protein)
    pooled = np.add.reduceat(hidden, np.arange(0, len(hidden), BLOCK)) / BLOCK
    blocks = _layer("block", np.maximum(_layer("pooled", pooled), 0))
    substitutions = np.zeros((len(hidden), KINDS), np.float32)
    if codes is not None:
        matrices = fitted.weights("descriptors")["matrices"][codes]
        scores = np.einsum("rm,rma->ra", _layer("mixture", hidden), matrices) + _layer("liking", hidden)
        substitutions[:, 1:] = BEST_LETTER * np.tanh(scores / BEST_LETTER) * (codes > 0)[:, None]
    residues = _layer("residue", hidden)
    return Descriptors(_bounded(residues), _bounded(blocks), windows.vectors(pooled), substitutions)


def _bounded(rows: np.ndarray) -> np.ndarray:
    return rows / np.sqrt(1 + np.square(rows).sum(axis=1, keepdims=True) / STRONGEST)


def hidden_numbers(protein: Map) -> np.ndarray:
    """By residue. Each layer adds what it sees along the chain and across the contacts."""
    features, later = network_input(protein)
    hidden = np.maximum(_layer("first", features), 0)
    for number, reach in enumerate(REACHES):
        shared = hidden[:, :SHARED]
        before, after = np.zeros((2, *shared.shape), np.float32)
        before[reach:], after[:-reach] = shared[:-reach], shared[reach:]
        seen = np.hstack([hidden, before, after, later @ shared, later.T @ shared])
        hidden += np.maximum(_layer(f"mixing.{number}", seen), 0)
    return hidden
