"""The named inputs of the fold score.

Most are congruence coefficients: of near, middle and far contacts, and over the whole maps, over the
alignment's span or over its residues alone. That is how a good match to part of either map counts.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ccframe.model import Alignments, Contacts, Map
from ccframe.model.contents import Contents
from ccframe.plugin import Batch, Settings
from ccframe.scorers import agreement
from ccframe.scorers.agreement import BANDS, REACHES, TOLERANCES

Evidence = dict[str, np.ndarray | float]


class Query(NamedTuple):
    contents: Contents
    contacts: Contacts

    @classmethod
    def of(cls, protein: Map) -> Query:
        contents = Contents.of(protein)
        return cls(contents, Contacts.of([contents.weights]))


def evidence(batch: Batch, settings: Settings) -> Evidence:
    """A number for each alignment under each name, or one number for all."""
    query: Query = batch.prepared
    alignments, m, n = batch.alignments, np.exp(query.contents.traits["length"]), batch.contacts.lengths
    size, seed = np.maximum(alignments.sizes, 1), alignments.columns["seed"]
    found: Evidence = {f"query_{name}": value for name, value in query.contents.traits.items()}
    found |= {"template_length": np.log(n), "size": np.log(size), "mismatch": abs(np.log(m / n))}
    found["aligned_quickly"] = settings.mode == "fast"
    objective = np.sqrt(np.maximum(alignments.scores, 0))
    found |= {"objective": objective, "objective_by_size": objective / np.sqrt(size)}
    found |= {"seed": np.arcsinh(seed / 10), "seed_by_size": seed / size}
    found |= {"seed_by_query": seed / m, "seed_by_template": seed / n}
    return (
        found
        | _shape(alignments, m, n)
        | _contacts(query, batch, m, n, size)
        | _space(query, batch, m, n, size)
    )


def contact_cover(query: Query, batch: Batch) -> np.ndarray:
    """The share of a map's long-range contacts within the alignment's span, for the side that has less.

    Unlike a share of residues, it is not lowered by loose or masked tails.
    """
    aligned = batch.alignments.offsets, batch.alignments.pairs
    shares, _, _ = agreement.contact_sums(query.contents.weights, query.contacts, batch.contacts, *aligned)
    whole, _, spanned, _ = shares[:, :, 1:].sum(axis=2).swapaxes(0, 1) + 1
    return (spanned / whole).min(axis=0)


def _shape(alignments: Alignments, m: float, n: np.ndarray) -> Evidence:
    size, (first, last) = np.maximum(alignments.sizes, 1), alignments.bounds()
    breaks = np.concatenate([[0, 0], np.cumsum(np.diff(alignments.pairs[:, 0] + alignments.pairs[:, 1]) > 2)])
    ends = alignments.offsets[1:]
    found: Evidence = {
        "breaks": (breaks[ends] - breaks[np.minimum(alignments.offsets[:-1] + 1, ends)]) / size
    }
    for side, length, span in zip(("query", "template"), (m, n), (last - first + 1).T, strict=True):
        found |= {
            f"{side}_aligned": size / length,
            f"{side}_span": span / length,
            f"{side}_filled": size / span,
        }
    found["template_before"], found["template_after"] = np.log1p(
        np.maximum([first[:, 1], n - last[:, 1]], 0) / 10
    )
    return found


def _contacts(query: Query, batch: Batch, m: float, n: np.ndarray, size: np.ndarray) -> Evidence:
    alignments = batch.alignments
    shares, traces, core = agreement.contact_sums(
        query.contents.weights, query.contacts, batch.contacts, alignments.offsets, alignments.pairs
    )
    # The middle band becomes all long-range contacts. The 1 keeps a band that is nearly empty from counting.
    shares[:, :, 1] += shares[:, :, 2]
    traces[1] += traces[2]
    (x, x_leaving, x_spanned, x_aligned), (y, y_leaving, y_spanned, y_aligned) = shares + 1
    by_band = {
        "shared": np.log1p(np.maximum(traces, 0)),
        "rc": traces / np.sqrt(x * y),
        "rc_of_spans": traces / np.sqrt(x_spanned * y_spanned),
        "rc_of_aligned": traces / np.sqrt(x_aligned * y_aligned),
        "rc_in_template": traces / np.sqrt(x * y_spanned),
        "rc_in_query": traces / np.sqrt(x_spanned * y),
        "query_kept": x_aligned / x,
        "template_kept": y_aligned / y,
        "template_density": np.sqrt(y / n),
        "aligned_density": np.sqrt(y_aligned / size),
    }
    found: Evidence = {
        f"{name}_{band}": row for name, rows in by_band.items() for band, row in zip(BANDS, rows, strict=True)
    }
    # A domain within a chain has few contacts that leave it, and a piece of a domain has many.
    found["query_open"] = x_leaving[1] / (x_leaving[1] + x_spanned[1])
    found["template_open"] = y_leaving[1] / (y_leaving[1] + y_spanned[1])
    found["query_span_kept"], found["template_span_kept"] = (
        x_aligned[1] / x_spanned[1],
        y_aligned[1] / y_spanned[1],
    )
    for name, count in zip(("core", "sharp_core"), np.maximum(core, 0), strict=True):
        found |= {name: np.log1p(count), f"{name}_by_size": count / size, f"{name}_by_query": count / m}
    return found


def _space(query: Query, batch: Batch, m: float, n: np.ndarray, size: np.ndarray) -> Evidence:
    """What needs the template's coordinates, or those of both. It is 0 where they are lacking."""
    aligned, points = (batch.alignments.offsets, batch.alignments.pairs), query.contents.points
    coordinates = batch.templates.coordinates(batch.indices)
    found: Evidence = {"template_has_points": batch.templates.maps.are_structures[batch.indices]}
    weight, *within = agreement.near_misses(query.contacts, coordinates, *aligned)
    found |= {f"within_{reach:g}": each / (weight + 1) for reach, each in zip(REACHES, within, strict=True)}
    counts = (
        np.zeros((3, len(batch))) if points is None else agreement.overlaps(points, coordinates, *aligned)
    )
    for tolerance, count in zip(TOLERANCES, counts, strict=True):
        name = f"overlap_{tolerance:g}"
        found |= {name: np.log1p(count), f"{name}_by_size": count / size}
        found |= {f"{name}_by_query": count / m, f"{name}_by_template": count / n}
    return found
