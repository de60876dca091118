"""A linear layer as a kernel. Unlike BLAS, it rounds a row the same way in any batch and on any thread."""

from __future__ import annotations

from functools import cache
from typing import Any

import numpy as np

from ccframe import fitted
from ccframe.plugin.jit import inner_kernel
from ccframe.plugin.simd import LANES, aligned_zeros, fma, load, maximum, store

_PANEL = 2 * LANES  # outputs that are summed at once, for six rows: that fills the registers


def layer(name: str, part: str, rows: np.ndarray, rectified: bool = False) -> np.ndarray:
    """One linear layer of a fitted network."""
    panels, outputs = _panels(name, part, fitted.digest(name))
    out = np.empty((len(rows), len(panels) * _PANEL), np.float32)
    _product(np.ascontiguousarray(rows, np.float32), panels, 0.0 if rectified else -1e30, out)
    return out[:, :outputs]


@cache
def _panels(name: str, part: str, digest: str) -> tuple[np.ndarray, int]:
    """The weights by panel, input and output, with the bias as a last input. Then the number of outputs.

    A fit replaces the weights as it goes, so they are cached by their `digest`.
    """
    weight, bias = (fitted.weights(name)[f"{part}.{each}"] for each in ("weight", "bias"))
    padded = np.pad(np.column_stack([weight, bias]), ((0, -len(bias) % _PANEL), (0, 0)))
    by_panel = padded.reshape(-1, _PANEL, padded.shape[1]).transpose(0, 2, 1)
    panels = aligned_zeros(by_panel.size).reshape(by_panel.shape)
    panels[:] = by_panel
    return panels, len(bias)


@inner_kernel
def _product(rows: np.ndarray, panels: np.ndarray, least: float, out: np.ndarray) -> None:
    last, inputs = len(rows) - 1, rows.shape[1]
    for number in range(len(panels)):
        panel = panels[number]
        for top in range(0, len(rows), 6):
            a, b, c = rows[top], rows[min(top + 1, last)], rows[min(top + 2, last)]
            d, e, f = rows[min(top + 3, last)], rows[min(top + 4, last)], rows[min(top + 5, last)]
            bias = load(panel, 2 * inputs), load(panel, 2 * inputs + 1)
            of_a = of_b = of_c = of_d = of_e = of_f = bias
            for k in range(inputs):
                weights = load(panel, 2 * k), load(panel, 2 * k + 1)
                of_a, of_b = _plus(of_a, a[k], weights), _plus(of_b, b[k], weights)
                of_c, of_d = _plus(of_c, c[k], weights), _plus(of_d, d[k], weights)
                of_e, of_f = _plus(of_e, e[k], weights), _plus(of_f, f[k], weights)
            for offset, sums in enumerate((of_a, of_b, of_c, of_d, of_e, of_f)):
                row = out[min(top + offset, last)]
                store(row, 2 * number, maximum(sums[0], least))
                store(row, 2 * number + 1, maximum(sums[1], least))


@inner_kernel
def _plus(sums: Any, value: float, weights: Any) -> Any:
    return fma(weights[0], value, sums[0]), fma(weights[1], value, sums[1])
