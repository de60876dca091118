"""Descriptors of residues and of blocks, whose dot products say which ones are likely to align.

A small network computes them from one map alone, and with them the vectors that the index searches.
It also says what each of a query's letters gains by meeting each amino acid, given where that residue lies.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from ccframe import fitted
from ccframe.aligners import windows
from ccframe.model import Map
from ccframe.model.letters import KINDS, codes_of
from ccframe.plugin import Templates
from ccframe.plugin.templates import ArraysByMap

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
    """For the fit: each residue's features, and its long-range contacts with later residues as a matrix."""
    from scipy.sparse import csr_array

    from ccframe.aligners.features import residue_features

    features, (rows, partners, weights) = residue_features(protein)
    return features, csr_array((weights, partners, rows), (len(protein),) * 2).toarray()


def describe(protein: Map, codes: np.ndarray | None = None) -> Descriptors:
    """Without the `codes` of its letters, the substitutions are all 0."""
    from ccframe.aligners.layers import block_means

    hidden = hidden_numbers(protein)
    pooled = block_means(hidden, BLOCK)
    blocks = _layer("block", _layer("pooled", pooled, rectified=True))
    substitutions = np.zeros((len(hidden), KINDS), np.float32)
    if codes is not None:
        matrices = fitted.weights("descriptors")["matrices"][codes]
        scores = np.einsum("rm,rma->ra", _layer("mixture", hidden), matrices) + _layer("liking", hidden)
        substitutions[:, 1:] = BEST_LETTER * np.tanh(scores / BEST_LETTER) * (codes > 0)[:, None]
    residues = _layer("residue", hidden)
    return Descriptors(_bounded(residues), _bounded(blocks), windows.vectors(pooled), substitutions)


def _layer(part: str, rows: np.ndarray, rectified: bool = False) -> np.ndarray:
    from ccframe.fitted.layers import layer

    return layer("descriptors", part, rows, rectified)


def _bounded(rows: np.ndarray) -> np.ndarray:
    return rows / np.sqrt(1 + np.einsum("rd,rd->r", rows, rows) / STRONGEST)[:, None]


def hidden_numbers(protein: Map) -> np.ndarray:
    """By residue. Each layer adds what it sees along the chain and across the contacts."""
    from ccframe.aligners.features import residue_features
    from ccframe.aligners.layers import seen_by

    features, later = residue_features(protein)
    hidden = np.ascontiguousarray(_layer("first", features, rectified=True))
    for number, reach in enumerate(REACHES):
        hidden += _layer(f"mixing.{number}", seen_by(hidden, SHARED, reach, later), rectified=True)
    return hidden
