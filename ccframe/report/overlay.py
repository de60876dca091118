"""Two maps laid over each other by their alignment."""

from __future__ import annotations

import os
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from ccframe.model import Hit, Map, OptionError
from ccframe.model.contents import LONG_RANGE
from ccframe.model.pairwise import GAP, author_residue
from ccframe.model.representation import CONTACT_DISTANCE
from ccframe.outputs import writing
from ccframe.report.text import printable

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# Okabe and Ito's colours, which colour-blind readers can tell apart.
COLOURS = {"shared": "#1b1f24", "query only": "#56b4e9", "template only": "#e69f00"}
_CUT_COLOUR = "#cc2f83"
_LIKELY = 0.5


def contacts(protein: Map) -> np.ndarray:
    """The pairs i < j to draw, in order, six or more apart: those within 8 Å, or else the likely ones.

    A faint prediction shows its best pairs, as many as it has residues.
    """
    if protein.cb is None:
        weights = np.triu(protein.to_dense("binary"))
        best = np.sort(weights[weights > 0])[-len(protein) :]
        return np.argwhere(weights >= best.min(initial=_LIKELY))
    return pairs_within(CONTACT_DISTANCE, protein.cb)


def pairs_within(distance: float, points: np.ndarray) -> np.ndarray:
    from scipy.spatial import KDTree  # several times quicker than the dense map

    placed = np.flatnonzero(np.isfinite(points).all(axis=1))
    pairs = placed[KDTree(points[placed]).query_pairs(distance, output_type="ndarray")]
    pairs = pairs[pairs[:, 1] - pairs[:, 0] >= LONG_RANGE]
    return pairs[np.argsort(pairs @ [len(points), 1])]


def overlay(hit: Hit) -> dict[str, np.ndarray]:
    """Pairs of query positions for each key of COLOURS, within the domain that was searched.

    The template's unaligned residues have no place.
    """
    query, template = np.zeros((2, len(hit.query_map), len(hit.query_map)), bool)
    ours = contacts(hit.query_map)
    query[*ours[np.isin(ours, hit.positions).all(axis=1)].T] = True
    places = np.full(len(hit.template_map), GAP)
    places[hit.alignment.pairs[:, 1]] = hit.alignment.pairs[:, 0]
    theirs = np.sort(places[contacts(hit.template_map)])
    template[*theirs[theirs[:, 0] != GAP].T] = True
    layers = (query & template, query & ~template, template & ~query)
    return dict(zip(COLOURS, map(np.argwhere, layers), strict=True))


def plot_overlay(hit: Hit, path: str | os.PathLike[str] | None = None) -> Figure:
    """Draw the overlay, and save it if `path` is given, as PNG or SVG by its ending."""
    if path is not None and Path(path).suffix.lower() not in (".png", ".svg"):
        raise OptionError(f"{path}: a plot's name ends in .png or .svg")
    from matplotlib.figure import Figure

    query, (low, high) = hit.query_map, hit.positions[[0, -1]] + [0.5, 1.5]
    figure = Figure(figsize=(6.4, 6.8), layout="constrained")
    axes = figure.add_subplot(aspect="equal", xlim=(low, high), ylim=(high, low))
    unaligned = np.ones(len(query) + 2, int)
    unaligned[[0, -1]] = unaligned[hit.alignment.pairs[:, 0] + 1] = 0
    for start, stop in np.flatnonzero(np.diff(unaligned)).reshape(-1, 2) + 0.5:
        for span in (axes.axvspan, axes.axhspan):
            span(start, stop, color="#f0f1f3", linewidth=0, zorder=0)
    side = max(400 / (high - low), 1.2)  # in points: one residue, but never too small to see
    for order, (name, pairs) in enumerate(overlay(hit).items()):
        x, y = np.vstack([pairs, pairs[:, ::-1]]).T + 1
        label = f"{name} ({len(pairs)})"
        axes.scatter(x, y, side**2, COLOURS[name], marker="s", linewidths=0, label=label, zorder=4 - order)
    if cut := hit.alignment.cut:
        position = hit.alignment.pairs[cut, 0]
        label = f"circular cut, before residue {author_residue(query, position)[1]}"
        axes.axvline(position + 0.5, color=_CUT_COLOUR, linestyle="--", linewidth=1, label=label)
        axes.axhline(position + 0.5, color=_CUT_COLOUR, linestyle="--", linewidth=1)
    ticks = [int(tick) for tick in axes.get_xticks() if low < tick < high and tick % 1 == 0]
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_ticks(ticks, [author_residue(query, tick - 1)[1] for tick in ticks])
    representation = f" ({hit.info.representation})" if hit.info.representation else ""
    title = f"{query.id} against {hit.template}: rc {hit.rc:.3f}{representation}"
    axes.set_title(printable(title), parse_math=False)
    axes.set_xlabel("residue of the query, by its own number; grey where it is not aligned")
    figure.legend(loc="outside lower center", ncols=2 if cut else 3, frameon=False, markerscale=8 / side)
    if path is not None:
        with writing(path) as stream:
            figure.savefig(stream, format=Path(path).suffix[1:].lower(), dpi=150, bbox_inches="tight")
    return figure
