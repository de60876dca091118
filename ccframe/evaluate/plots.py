"""Plots like the paper's: ranks (Figures 1 and 3), Z-scores (2 and 4), and rank against accuracy."""

from __future__ import annotations

import math
import os
from collections.abc import Sequence
from itertools import cycle
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from ccframe.evaluate.metrics import Evaluation
from ccframe.outputs import writing

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_PANELS_ACROSS = 3
_LINE_STYLES = ("-", "--")  # a filter often changes so little that one line would hide the other


def save_plots(
    evaluations: Sequence[Evaluation],
    folder: str | os.PathLike[str],
    *,
    level: str | None = None,
    without: str | None = None,
) -> list[Path]:
    """Write ranks.png, z.png and accuracy.png, each if there is something to draw, and return their paths."""
    Path(folder).mkdir(parents=True, exist_ok=True)
    paths = []
    for name, plot in (("ranks", plot_ranks), ("z", plot_z), ("accuracy", plot_accuracy)):
        if figure := plot(evaluations, level, without):
            paths.append(Path(folder, f"{name}.png"))
            with writing(paths[-1]) as stream:
                figure.savefig(stream, format=paths[-1].suffix[1:], dpi=150)
    return paths


def plot_ranks(
    evaluations: Sequence[Evaluation], level: str | None = None, without: str | None = None
) -> Figure | None:
    """Where each method ranks the related templates: their density, and the share found by each rank."""
    ranks = [evaluation.ranks(level, without) for evaluation in evaluations]
    if not (deepest := max(each[np.isfinite(each)].max(initial=0) for each in ranks)):
        return None
    figure, (density, cumulative) = _figure(2, "Ranks of related templates", evaluations[0], level, without)
    edges = np.unique(np.geomspace(1, deepest + 1, 25).round()) - 0.5
    for evaluation, values, style in zip(evaluations, ranks, cycle(_LINE_STYLES)):
        shares = np.histogram(values, edges)[0] / len(values)
        density.stairs(shares / np.diff(np.log10(edges)), edges, linewidth=1.5, linestyle=style)
        steps = np.arange(1, deepest + 1)
        found = np.searchsorted(np.sort(values), steps, "right") / len(values)
        cumulative.step(steps, found, where="post", linestyle=style, label=evaluation.name)
    density.set(xscale="log", xlabel="rank", ylabel="density, for each tenfold of rank")
    cumulative.set(xscale="log", xlabel="rank", ylabel="share found by this rank", ylim=(0, 1.02))
    for text in cumulative.legend(frameon=False).get_texts():
        text.set_parse_math(False)
    return figure


def plot_z(
    evaluations: Sequence[Evaluation], level: str | None = None, without: str | None = None
) -> Figure | None:
    """`alignment_z` of related and unrelated hits, a panel for each method that has it."""
    scores = [(evaluation.name, evaluation.z_scores(level, without)) for evaluation in evaluations]
    if not (scores := [(name, kinds) for name, kinds in scores if any(map(len, kinds.values()))]):
        return None
    figure, panels = _figure(len(scores), "Alignment quality", evaluations[0], level, without)
    edges = np.histogram_bin_edges(np.concatenate([z for _, kinds in scores for z in kinds.values()]), 40)
    for panel, (name, kinds) in zip(panels, scores, strict=True):
        for (kind, z), colour in zip(kinds.items(), ("C0", "grey"), strict=True):
            if len(z):
                panel.hist(z, edges, density=True, alpha=0.55, color=colour, label=f"{kind} ({len(z):,})")
        panel.set_title(name, fontsize="medium", parse_math=False)
        panel.set(xlabel="alignment_z", ylabel="density")
        panel.legend(frameon=False)
    return figure


def plot_accuracy(
    evaluations: Sequence[Evaluation], level: str | None = None, without: str | None = None
) -> Figure | None:
    """Each prediction's accuracy against the rank of its first related template, a panel for each method."""
    domains = [(evaluation.name, evaluation.accuracy_and_rank(level, without)) for evaluation in evaluations]
    if not (points := [(name, np.hstack(list(each.values()))) for name, each in domains if each]):
        return None
    figure, panels = _figure(len(points), "Accuracy and rank", evaluations[0], level, without)
    beyond = 3 * max(rank[np.isfinite(rank)].max(initial=3) for _, (_, rank) in points)
    for panel, (name, (accuracy, rank)) in zip(panels, points, strict=True):
        listed = np.isfinite(rank)
        panel.scatter(accuracy[listed], rank[listed], 14, alpha=0.5)
        if not listed.all():
            panel.scatter(
                accuracy[~listed], np.full((~listed).sum(), beyond), 14, "grey", "^", label="none listed"
            )
            panel.legend(loc="center right")
        panel.set_title(name, fontsize="medium", parse_math=False)
        panel.set(
            yscale="log", ylim=(0.8, 1.5 * beyond), xlabel="accuracy", ylabel="rank of the first relative"
        )
    return figure


def _figure(
    count: int, title: str, evaluation: Evaluation, level: str | None, without: str | None
) -> tuple[Figure, list[Any]]:
    from matplotlib.figure import Figure

    columns = min(count, _PANELS_ACROSS)
    rows = math.ceil(count / columns)
    figure = Figure(figsize=(max(4.6 * columns, 6), 3.6 * rows + 0.3), layout="constrained")
    level = evaluation.hierarchy.levels[evaluation.hierarchy.depth(level) - 1]
    figure.suptitle(f"{title}: same {level}" + (f", own {without} excluded" if without else ""))
    return figure, [figure.add_subplot(rows, columns, number + 1) for number in range(count)]
