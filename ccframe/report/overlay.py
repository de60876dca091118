"""Two maps laid over each other by their alignment."""

from __future__ import annotations

import os
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from ccframe.model import Hit, Map, OptionError
from ccframe.outputs import writing
from ccframe.report.text import printable

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# Okabe and Ito's colours, which colour-blind readers can tell apart.
COLOURS = {"shared": "#1b1f24", "query only": "#56b4e9", "template only": "#e69f00"}
_LIKELY = 0.5


def contacts(protein: Map) -> np.ndarray:
    """The pairs i < j to draw, six or more apart: those within 8 Å, or else the likely ones.

    A faint prediction shows its best pairs, as many as it has residues.
    """
    weights = np.triu(protein.to_dense("binary"))
    best = np.sort(weights[weights > 0])[-len(protein) :]
    return weights >= best.min(initial=_LIKELY)


def overlay(hit: Hit, query_contacts: np.ndarray | None = None) -> dict[str, np.ndarray]:
    """Pairs of query positions for each key of COLOURS. The template's unaligned residues have no place."""
    query = contacts(hit.query_map) if query_contacts is None else query_contacts
    i, k = hit.alignment.pairs.T
    template = np.zeros_like(query)
    template[np.ix_(i, i)] = contacts(hit.template_map)[np.ix_(k, k)]
    layers = (query & template, query & ~template, template & ~query)
    return dict(zip(COLOURS, map(np.argwhere, layers), strict=True))


def plot_overlay(hit: Hit, path: str | os.PathLike[str] | None = None) -> Figure:
    """Draw the overlay, and save it if `path` is given, as PNG or SVG by its ending."""
    if path is not None and Path(path).suffix.lower() not in (".png", ".svg"):
        raise OptionError(f"{path}: a plot's name ends in .png or .svg")
    from matplotlib.figure import Figure

    length = len(hit.query_map)
    figure = Figure(figsize=(6.4, 6.8), layout="constrained")
    axes = figure.add_subplot(aspect="equal", xlim=(0.5, length + 0.5), ylim=(length + 0.5, 0.5))
    unaligned = np.ones(length + 2, int)
    unaligned[[0, -1]] = unaligned[hit.alignment.pairs[:, 0] + 1] = 0
    for start, stop in np.flatnonzero(np.diff(unaligned)).reshape(-1, 2) + 0.5:
        for span in (axes.axvspan, axes.axhspan):
            span(start, stop, color="#f0f1f3", linewidth=0, zorder=0)
    side = max(400 / length, 1.2)  # in points: one residue, but never too small to see
    for order, (name, pairs) in enumerate(overlay(hit).items()):
        x, y = np.vstack([pairs, pairs[:, ::-1]]).T + 1
        label = f"{name} ({len(pairs)})"
        axes.scatter(x, y, side**2, COLOURS[name], marker="s", linewidths=0, label=label, zorder=4 - order)
    representation = f" ({hit.info['representation']})" if "representation" in hit.info else ""
    title = f"{hit.query_map.id} against {hit.template}: rc {hit.rc:.3f}{representation}"
    axes.set_title(printable(title), parse_math=False)
    axes.set_xlabel("position in the query; grey where it is not aligned")
    figure.legend(loc="outside lower center", ncols=3, frameon=False, markerscale=8 / side)
    if path is not None:
        with writing(path) as stream:
            figure.savefig(stream, format=Path(path).suffix[1:].lower(), dpi=150, bbox_inches="tight")
    return figure
