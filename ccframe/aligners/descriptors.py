"""Descriptors of residues and of blocks, whose dot products say which ones are likely to align.

A small network computes them from one map alone, and with them the vectors that the index searches.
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
_STEP = 1 / 32  # a library stores descriptors as 8-bit multiples of this
_CODE_VERSION = 2  # raise it when the features or the layers change

_layer = partial(fitted.layer, "descriptors")
_of_queries: WeakKeyDictionary[Map, Descriptors] = WeakKeyDictionary()


class Descriptors(NamedTuple):
    residues: np.ndarray
    blocks: np.ndarray
    windows: np.ndarray


def stored(templates: Templates) -> ArraysByMap:
    """The templates' descriptors, under the names of their fields."""
    version = _CODE_VERSION, fitted.digest("descriptors"), fitted.digest("index")
    return templates.derived_by_map("annealed", version, _of_template)


def _of_template(maps: Iterable[Map]) -> dict[str, np.ndarray]:
    found = describe(*maps)
    rounded = ((rows / _STEP).round().astype(np.int8) for rows in found[:2])
    return Descriptors(*rounded, found.windows)._asdict()  # type: ignore[call-arg]


def of_query(query: Map) -> Descriptors:
    """What the templates' descriptors are multiplied by. The prefilter and the aligner share them."""
    if (asked := _of_queries.get(query)) is None:
        found, signs = describe(query), SIGNS * _STEP
        asked = found._replace(residues=found.residues * signs, blocks=found.blocks * signs)
        _of_queries[query] = asked
    return asked


def network_input(protein: Map) -> tuple[np.ndarray, np.ndarray]:
    """Each residue's features, and the weights of its long-range contacts with later residues."""
    from ccframe.aligners.features import residue_features

    contents = Contents.of(protein)
    return residue_features(contents), np.triu(contents.weights, LONG_RANGE) / 4


@one_blas_thread()
def describe(protein: Map) -> Descriptors:
    hidden = hidden_numbers(protein)
    pooled = np.add.reduceat(hidden, np.arange(0, len(hidden), BLOCK)) / BLOCK
    blocks = _layer("block", np.maximum(_layer("pooled", pooled), 0))
    return Descriptors(_bounded(_layer("residue", hidden)), _bounded(blocks), windows.vectors(pooled))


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
