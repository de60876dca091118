"""The method of EigenTHREADER (Buchan & Jones 2017): a greedy search over the signs of eigenvectors."""

import math
from itertools import product
from typing import NamedTuple

import numpy as np

from ccframe import Alignment, Map
from ccframe.plugin import Option, Settings
from ccframe.plugin.toolkit import (
    contact_weights,
    in_whole_maps,
    resolved_residues,
    secondary_structure,
    with_glycine_beta_carbons,
)
from ccframe_classic.common import MIN_SEPARATION, Partners, SpectralAligner, embed, pairs_of, with_backbone

CONTACT_DISTANCE = 8.0
SCALE = 1250  # of the products of eigenvectors, which are then cut to whole numbers
# For opening a gap and for each skipped residue, by the template's secondary structure.
GAP_COSTS = {"C": (299, 25), "H": (505, 64), "E": (284, 113)}

_FAR = 1000.0  # Å
_LOOKAHEAD = 3  # three decisions can need 2 + 4 + 8 alignments, which fit the lanes of one pass


class Query(NamedTuple):
    weights: np.ndarray
    partners: Partners
    vectors: np.ndarray


class Template(NamedTuple):
    positions: np.ndarray  # in its map
    protein: Map  # of those residues alone
    vectors: np.ndarray
    gap_costs: np.ndarray


class EigenThreader(SpectralAligner):
    """The method of EigenTHREADER. Its score is the t statistic."""

    name = "eigenthreader"
    options = (
        MIN_SEPARATION,
        Option("eigenvectors", 7, "how many eigenvectors describe a map", minimum=1, maximum=50),
        Option(
            "distance",
            12.0,
            "Å below which a template pair matches a predicted contact",
            minimum=1,
            maximum=100,
        ),
    )

    def prepare_query(self, query: Map, settings: Settings) -> Query:
        weights = contact_weights(query, settings.options["min_separation"])
        vectors = embed(with_backbone(weights), settings.options["eigenvectors"])
        return Query(weights, Partners.of(weights), vectors)

    def describe_template(self, template: Map, settings: Settings, states: str | None = None) -> Template:
        """`states` is H, E or C for each residue. It is guessed unless it is given."""
        positions = np.arange(len(template))
        if template.ca is not None:
            positions, template = resolved_residues(with_glycine_beta_carbons(template))
            states = states or secondary_structure(np.asarray(template.ca))
        vectors = embed(_distances(template) < CONTACT_DISTANCE, settings.options["eigenvectors"])
        costs = np.array([GAP_COSTS[state] for state in states or "C" * len(template)], np.float32)
        return Template(positions, template, vectors, costs)

    def align_pair(self, query: Query, template: Template, settings: Settings) -> Alignment:
        if not len(template.positions):
            return Alignment(np.empty((0, 2), int))
        margins = _distances(template.protein) - np.float32(settings.options["distance"])
        matches, overlap = _search_signs(query, template, margins < 0)
        pairs = pairs_of(matches)
        alignment = Alignment(pairs, t_statistic(query.weights, margins, pairs), overlap)
        return in_whole_maps(alignment, np.arange(len(query.weights)), template.positions)


def _distances(template: Map) -> np.ndarray:
    """The method needs distances. In a mere list, contacts and near neighbours count as close."""
    if (distances := template.distance_matrix()) is not None:
        return np.fmin(distances, _FAR)
    positions = np.arange(len(template))
    close = (contact_weights(template, 1) >= 0.5) | (abs(positions[:, None] - positions) <= 2)
    return np.where(close, np.float32(0), np.float32(_FAR))


def _search_signs(query: Query, template: Template, near: np.ndarray) -> tuple[np.ndarray, float]:
    """Bring the eigenvectors in one by one, and each time decide the signs of all so far again."""
    from ccframe_classic.eigenthreader_kernels import LANES, thread

    count = min(query.vectors.shape[1], template.vectors.shape[1])
    decisions = [k for stop in range(1, count + 1) for k in range(stop)]
    signs = np.zeros(count, np.float32)
    best_matches, best_overlap = np.empty(0), -math.inf
    for start in range(0, len(decisions), _LOOKAHEAD):
        # Align for every way that the next few decisions could go, then follow the way that they do.
        upcoming = decisions[start : start + _LOOKAHEAD]
        ways = [way for depth in range(len(upcoming)) for way in product((-1, 1), repeat=depth + 1)]
        lanes = signs[:, None].repeat(LANES, axis=1)
        for lane, way in enumerate(ways):
            for k, sign in zip(upcoming, way, strict=False):
                lanes[k, lane] = sign
        matches, overlaps = thread(
            query.vectors, query.partners, template.vectors, template.gap_costs, near, lanes * SCALE
        )
        taken: tuple[int, ...] = ()
        for _ in upcoming:
            lane = max((ways.index((*taken, sign)) for sign in (-1, 1)), key=overlaps.item)
            taken, signs = ways[lane], lanes[:, lane]
            if overlaps[lane] > best_overlap:
                best_matches, best_overlap = matches[lane], overlaps[lane]
    return best_matches, best_overlap


def t_statistic(weights: np.ndarray, margins: np.ndarray, pairs: np.ndarray) -> float:
    """Of the point-biserial correlation between the query's weights and soft contacts in the template."""
    i, k = pairs.T
    apart = i - i[:, None] >= 2
    y, margin = weights[i][:, i][apart].astype(float), margins[k][:, k][apart].astype(float)
    if len(y) < 6:
        return 0.0
    tail = 0.5 * np.exp(-np.minimum(margin * margin, 100))
    inside = np.where(margin < 0, 1 - tail, tail)
    spread = y.std() * math.sqrt(inside.sum() * (1 - inside).sum())
    if not spread:  # the program drops such a template
        return 0.0
    r = (inside * (y - y.mean())).sum() / spread
    # Two equal lists of contacts correlate perfectly, and a score must be finite.
    return r * math.sqrt((len(y) - 2) / max(1 - r * r, 1e-6))
