"""The named inputs of the model of evidence.

Most are congruence coefficients: of near, middle and far contacts, and over the whole maps, over the
alignment's span or over its residues alone. That is how a good match to part of either map counts.
Others say how alike the letters are, and whether they are so where the structures agree.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ccframe import fitted
from ccframe.model import Alignments, Contacts, Map
from ccframe.model.alignment import offsets_of
from ccframe.model.contents import Contents
from ccframe.model.letters import KINDS, blosum, codes_of
from ccframe.model.superposition_kernels import TOLERANCES, overlaps
from ccframe.plugin import Batch, Settings
from ccframe.scorers import agreement
from ccframe.scorers.agreement import BANDS, REACHES
from ccframe.scorers.fold_score import RISING
from ccframe.scorers.kernels import totals
from ccframe.scorers.letters import Pairings

Evidence = dict[str, np.ndarray | float]

_LOCAL = ("rc", "fit", "wide_fit")  # measures of how well one aligned pair agrees
_OF_THE_INDEX = (
    *("likeness", "same_centre", "query_to_centre", "template_to_centre"),
    *("query_familiar", "template_familiar", "query_crowd", "template_crowd"),
)


class Query(NamedTuple):
    contents: Contents
    contacts: Contacts
    codes: np.ndarray
    monotony: float  # the chance that two of its letters are the same; 0 without a sequence

    @classmethod
    def of(cls, protein: Map, letters: bool = True) -> Query:
        contents = Contents.of(protein)
        counts = np.bincount(codes_of(protein, masked=False) * letters, minlength=KINDS)[1:]
        is_sequence = np.count_nonzero(counts) > 1
        monotony = counts @ (counts - 1) / (counts.sum() * (counts.sum() - 1)) if is_sequence else 0.0
        return cls(contents, Contacts.of([contents.weights]), codes_of(protein) * letters, monotony)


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
    found |= {"seed": np.arcsinh(seed / 10), "seed_by_size": seed / size, "seeded": seed / np.sqrt(size)}
    found |= {"seed_by_query": seed / m, "seed_by_template": seed / n}
    path = alignments.columns["path"] - alignments.columns["letters"]
    found |= {"path": np.arcsinh(path / 10), "path_by_size": path / size}
    found |= {name: alignments.columns[name] for name in _OF_THE_INDEX}
    by_contacts, local_rc = _contacts(query, batch, m, n, size)
    in_space, local_fits = _space(query, batch, m, n, size)
    pairings = Pairings.of(query.codes, batch)
    local = np.vstack([local_rc.clip(min=0), local_fits])
    found |= _shape(alignments, m, n) | by_contacts | in_space | _cores(alignments, local, m, size)
    found |= _letters(query, alignments, pairings, local, size)
    # These cannot tell a protein from its mirror image, which has no natural fold.
    return found | {name: found[name] * min(1 + query.contents.hand, 1) for name in RISING}


def wholeness(query: Query, batch: Batch) -> tuple[np.ndarray, np.ndarray]:
    """The share of a map's long-range contacts within the alignment's span, for the side that has less.

    Unlike a share of residues, it is not lowered by loose or masked tails. But an alignment of two related
    domains runs on into any that follow. So next: how well its worse half agrees, as a share of its better.
    """
    offsets, pairs = batch.alignments.offsets, batch.alignments.pairs
    shares, _, local = agreement.contact_sums(
        query.contents.weights, query.contacts, batch.contacts, offsets, pairs
    )
    whole, _, spanned, _ = shares[:, :, 1:].sum(axis=2).swapaxes(0, 1) + 1
    sizes = np.add.outer(batch.alignments.sizes, (0, 1)).ravel() // 2
    halves = totals(local[None], offsets_of(sizes)).reshape(-1, 2) + 1
    return (spanned / whole).min(axis=0), halves.min(axis=1) / halves.max(axis=1)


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


def _contacts(
    query: Query, batch: Batch, m: float, n: np.ndarray, size: np.ndarray
) -> tuple[Evidence, np.ndarray]:
    alignments = batch.alignments
    shares, traces, local = agreement.contact_sums(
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
    # A domain can match all of a template, or only its own part of a chain.
    for name, template in (("exact", y), ("exact_part", y_aligned)):
        found[name] = -np.log(1.001 - np.clip(traces / np.sqrt(x * template), 0, 1)[1])
    return found, local


def _space(
    query: Query, batch: Batch, m: float, n: np.ndarray, size: np.ndarray
) -> tuple[Evidence, np.ndarray]:
    """What needs the template's coordinates: a structure is superposed, and a map's contacts are measured."""
    aligned, points = (batch.alignments.offsets, batch.alignments.pairs), query.contents.points
    coordinates = batch.templates.coordinates(batch.indices)
    found: Evidence = {"template_has_points": batch.templates.maps.are_structures[batch.indices]}
    if points is None:
        weight, *within = agreement.near_misses(query.contacts, coordinates, *aligned)
        counts, local = np.zeros((len(TOLERANCES), len(batch))), np.zeros((2, len(aligned[1])))
    else:
        weight, *within = np.zeros((1 + len(REACHES), len(batch)))
        counts, local = (each(points, coordinates, *aligned) for each in (overlaps, agreement.local_fits))
    found |= {f"within_{reach:g}": each / (weight + 1) for reach, each in zip(REACHES, within, strict=True)}
    for tolerance, count in zip(TOLERANCES, counts, strict=True):
        name = f"overlap_{tolerance:g}"
        found |= {name: np.log1p(count), f"{name}_by_size": count / size}
        found |= {f"{name}_by_query": count / m, f"{name}_by_template": count / n}
    found["superposed"] = counts[0] / np.sqrt(size)
    return found, local


def _cores(alignments: Alignments, local: np.ndarray, m: float, size: np.ndarray) -> Evidence:
    """How many pairs agree by each local measure, and how many agree very well."""
    found: Evidence = {}
    for core, values in (("core", local), ("sharp_core", np.square(local * local))):
        for measure, count in zip(_LOCAL, totals(values, alignments.offsets), strict=True):
            name = f"{measure}_{core}"
            found |= {name: np.log1p(count), f"{name}_by_size": count / size, f"{name}_by_query": count / m}
    return found


def _letters(
    query: Query, alignments: Alignments, pairings: Pairings, local: np.ndarray, size: np.ndarray
) -> Evidence:
    """It is all 0 where a side has none."""
    matrix, own, other = fitted.weights("substitutions")["matrix"], pairings.own, pairings.other
    z = pairings.z_scores(matrix)
    seed, homology = alignments.columns["letters"], alignments.column("homology")
    scores, sharp = matrix.take(own * np.int16(KINDS) + other), np.square(local)
    identical, score = totals(np.array([(own == other) & (own > 0), scores], float), alignments.offsets)
    excess = totals(scores * sharp, alignments.offsets) - score / size * totals(sharp, alignments.offsets)
    found = {
        "has_letters": np.ones(len(z)),
        "letters_z": np.arcsinh(z / 3),
        "blosum_z": np.arcsinh(pairings.z_scores(blosum()) / 3),
        "identity": np.sqrt(identical / size),
        "letters_seed": np.arcsinh(seed / 10),
        "letters_seed_by_size": seed / size,
        "sequence": np.arcsinh(alignments.column("sequence") / 5),
        "homology": np.log1p(homology),
        "homologous": homology,
    }
    found |= {f"letters_by_{name}": row / np.sqrt(size) for name, row in zip(_LOCAL, excess, strict=True)}
    has_letters = np.isfinite(z + homology)
    return {name: np.where(has_letters, values, 0) for name, values in found.items()} | {
        "monotony": query.monotony
    }
