"""Descriptors of residues and of blocks, whose dot products say which ones are likely to align.

A small network computes them from one map alone. tests/benchmarks/fit_descriptors.py fits its weights.
"""

from __future__ import annotations

import hashlib
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from ccframe.aligners.features import LONG_RANGE, residue_features
from ccframe.model import Map
from ccframe.model.alignment import offsets_of
from ccframe.plugin.templates import Arrays, Templates
from ccframe.processes import one_blas_thread

WEIGHTS_FILE = Path(__file__).with_name("descriptors.npz")
BLOCK = 4  # residues
REACHES = (1, 2, 4, 8)  # how far along the chain each layer looks
RESIDUES, BLOCKS = 0, 1  # the two levels
# By level: the costs of a break and of a skip that the network was fitted under.
GAPS = ((5.0, 0.15), (2.5, 0.3))
DIMENSIONS = 16
_STEP = 1 / 24  # a library stores descriptors as 8-bit multiples of this
_LEVELS = ("residue", "block")
_CODE_VERSION = 1  # raise it when the features or the layers change


class Described(NamedTuple):
    """Some templates at one level: template t is `lengths[t]` rows of `descriptors` from `first_rows[t]`."""

    first_rows: np.ndarray
    lengths: np.ndarray
    descriptors: np.ndarray

    @classmethod
    def of(cls, stored: Mapping[str, np.ndarray], level: int, indices: np.ndarray) -> Described:
        offsets = stored[f"{_LEVELS[level]}_offsets"]
        return cls(offsets[indices], offsets[indices + 1] - offsets[indices], stored[f"{_LEVELS[level]}s"])


@cache
def version() -> str:
    return f"{_CODE_VERSION} {hashlib.sha256(WEIGHTS_FILE.read_bytes()).hexdigest()}"


def of_templates(maps: Iterable[Map]) -> dict[str, np.ndarray]:
    """What a library stores."""
    rounded = [[(rows / _STEP).round().clip(-127, 127).astype(np.int8) for rows in describe(m)] for m in maps]
    stored: dict[str, np.ndarray] = {}
    for name, pieces in zip(_LEVELS, zip(*rounded, strict=True), strict=True):
        stored |= {f"{name}s": np.concatenate(pieces), f"{name}_offsets": offsets_of(list(map(len, pieces)))}
    return stored


def stored(templates: Templates) -> Arrays:
    return templates.derived_by_map("annealed", version(), of_templates)


def of_query(query: Map) -> list[np.ndarray]:
    """By level, what the templates' descriptors are multiplied by."""
    if query not in _of_queries:
        levels = zip(describe(query), network()["signs"], strict=True)
        _of_queries[query] = [rows * signs * _STEP for rows, signs in levels]
    return _of_queries[query]


_of_queries: WeakKeyDictionary[Map, list[np.ndarray]] = (
    WeakKeyDictionary()
)  # the prefilter and the aligner both ask


@cache
def network() -> dict[str, np.ndarray]:
    with np.load(WEIGHTS_FILE) as arrays:
        return dict(arrays)


def network_input(protein: Map) -> tuple[np.ndarray, np.ndarray]:
    """Each residue's features, and the weights of its long-range contacts with later residues."""
    weights = protein.to_dense().clip(min=0)
    weights /= max(weights.max(), 1)
    # Predicted distances are too unlike the measured ones that the network was fitted on.
    distances = protein.distance_matrix() if protein.kind == "coordinates" else None
    return residue_features(weights, distances), np.triu(weights, LONG_RANGE) / 4


@one_blas_thread()
def describe(protein: Map) -> tuple[np.ndarray, np.ndarray]:
    """A row for each residue, and a row for each block."""
    net = network()

    def layer(name: str, *inputs: np.ndarray) -> np.ndarray:
        return np.hstack(inputs) @ net[f"{name}.weight"].T + net[f"{name}.bias"]

    features, later = network_input(protein)
    hidden = layer("first", features).clip(min=0)
    for number, reach in enumerate(REACHES):
        before, after = np.zeros((2, *hidden.shape), np.float32)
        before[reach:], after[:-reach] = hidden[:-reach], hidden[reach:]
        partners = later @ hidden, later.T @ hidden
        hidden += layer(f"mixing.{number}", hidden, before, after, *partners).clip(min=0)
    pooled = np.add.reduceat(hidden, np.arange(0, len(hidden), BLOCK)) / BLOCK
    return layer("residue", hidden), layer("block", layer("pooled", pooled).clip(min=0))
