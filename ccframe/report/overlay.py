"""Two maps laid over each other by their alignment."""

from __future__ import annotations

import os
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from ccframe.model import Hit, Map, OptionError
from ccframe.model.assembly import Assembly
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

    A faint prediction shows its best pairs, as many as it has residues. A complex shows its interfaces.
    """
    if isinstance(protein, Assembly):
        pairs, owners = protein.weights.tocoo(), protein.owners
        is_between = owners[pairs.row] < owners[pairs.col]
        least = min(_LIKELY, pairs.data[is_between].max(initial=0) / 2) if protein.cb is None else _LIKELY
        return np.column_stack([pairs.row, pairs.col])[is_between & (pairs.data >= least)].astype(int)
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
    ours = contacts(hit.query_map)
    places = np.full(len(hit.template_map), GAP)
    places[hit.alignment.pairs[:, 1]] = hit.alignment.pairs[:, 0]
    theirs, as_key = np.sort(places[contacts(hit.template_map)]), [len(hit.query_map), 1]
    query = ours[np.isin(ours, hit.positions).all(axis=1)] @ as_key
    template = theirs[theirs[:, 0] != GAP] @ as_key
    layers = np.intersect1d(query, template), np.setdiff1d(query, template), np.setdiff1d(template, query)
    return {
        name: np.column_stack(np.divmod(keys, as_key[0])) for name, keys in zip(COLOURS, layers, strict=True)
    }


def plot_overlay(hit: Hit, path: str | os.PathLike[str] | None = None) -> Figure:
    """Draw the overlay, and save it if `path` is given, as PNG or SVG by its ending."""
    if path is not None and Path(path).suffix.lower() not in (".png", ".svg"):
        raise OptionError(f"{path}: a plot's name ends in .png or .svg")
    from matplotlib.figure import Figure

    figure = Figure(figsize=(6.4, 6.8), layout="constrained")
    (_draw_interface if isinstance(hit.query_map, Assembly) else _draw_chain)(hit, figure)
    if path is not None:
        with writing(path) as stream:
            figure.savefig(stream, format=Path(path).suffix[1:].lower(), dpi=150, bbox_inches="tight")
    return figure


def _draw_chain(hit: Hit, figure: Figure) -> None:
    query, (low, high) = hit.query_map, hit.positions[[0, -1]] + [0.5, 1.5]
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


def _draw_interface(hit: Hit, figure: Figure) -> None:
    """A rectangular map, of only the residues that touch another chain."""
    query, layers, axes = hit.query_map, overlay(hit), figure.add_subplot()
    rows, columns = map(np.unique, np.concatenate(list(layers.values())).T)
    side = np.clip(320 / max(len(rows), len(columns), 1), 1.2, 14)
    for name, pairs in layers.items():
        x, y = columns.searchsorted(pairs[:, 1]), rows.searchsorted(pairs[:, 0])
        axes.scatter(x, y, side**2, COLOURS[name], marker="s", linewidths=0, label=f"{name} ({len(pairs)})")
    for axis, rule, shown in ((axes.xaxis, axes.axvline, columns), (axes.yaxis, axes.axhline, rows)):
        ticks = range(0, len(shown), len(shown) // 40 + 1)
        names = [printable(":".join(author_residue(query, shown[tick]))) for tick in ticks]
        axis.set_ticks(ticks, names, fontsize=7, parse_math=False)
        chains = query.own_numbering()["chain"][shown]
        for at in np.flatnonzero(chains[1:] != chains[:-1]):
            rule(at + 0.5, color="#b6bfc9", linewidth=1)
    axes.invert_yaxis()
    axes.tick_params("x", rotation=90)
    title = f"{query.id} against {hit.template}: interface_rc {hit.interface_rc:.3f}"
    axes.set_title(printable(title), parse_math=False)
    axes.set_xlabel("residues of the query that touch another chain, in either complex")
    figure.legend(loc="outside lower center", ncols=3, frameon=False, markerscale=8 / side)
