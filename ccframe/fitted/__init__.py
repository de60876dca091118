"""The fitted networks, whose files `ccframe.training` writes, and the inference of the small ones."""

from __future__ import annotations

import hashlib
from collections.abc import Mapping
from functools import cache
from pathlib import Path

import numpy as np

FOLDER = Path(__file__).parent
LIMIT = 6.0  # standard deviations: what is stranger than a fit has seen counts as no more than this
SURE = 7.0  # log odds


@cache
def weights(name: str) -> Mapping[str, np.ndarray]:
    with np.load(FOLDER / f"{name}.npz") as arrays:
        return dict(arrays)


@cache
def digest(name: str) -> str:
    """Of the numbers alone, so that a library's stored data outlive a change to the file's record."""
    numbers = (array.tobytes() for key, array in sorted(weights(name).items()) if key != "record")
    return hashlib.sha256(b"".join(numbers)).hexdigest()[:16]


def judge(name: str, inputs: Mapping[str, np.ndarray | float]) -> np.ndarray:
    """A small network's log odds, by output and by row of its named inputs. A number stands for all rows."""
    from ccframe.fitted.layers import layer

    net = weights(name)
    columns = np.empty(
        (len(net["inputs"]), max(getattr(each, "size", 1) for each in inputs.values())), np.float32
    )
    for column, key in zip(columns, net["inputs"].tolist(), strict=True):
        column[:] = inputs[key]
    rows = ((columns.T - net["mean"]) / net["spread"]).clip(-LIMIT, LIMIT)
    hidden = _silu(layer(name, "second", _silu(layer(name, "first", rows))))
    return layer(name, "last", np.hstack([hidden, rows])).T.astype(float)


def _silu(values: np.ndarray) -> np.ndarray:
    return values * (1 + np.tanh(values / 2)) / 2
