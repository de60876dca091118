"""The method of map_align (Ovchinnikov et al. 2017): iterated double dynamic programming."""

from itertools import product

import numpy as np

from ccframe import Alignment, InputError, Map
from ccframe.plugin import Option, PairAligner, Settings
from ccframe.plugin.toolkit import contact_weights
from ccframe_classic.common import MIN_SEPARATION, Partners, pairs_of

# A trial is a seed, which is an exponent and a scale of the tolerance, and a factor for extending gaps.
SEEDS = np.array(list(product((0, 1, 2), (1, 2, 4, 8, 16, 32))), float)
EXTENSIONS = np.array([0.2, 0.1, 0.01, 0.001])

MOST_CELLS = 8_000_000  # the product of the two lengths; a cell takes 262 bytes

# The 72 trials, by number, as five passes of 16 lanes. The first four passes share their seed matrices.
_PASSES = (np.arange(64).reshape(16, 4).T, np.tile(np.arange(64, 72), (1, 2)))


class MapAlign(PairAligner):
    """The method of map_align. Its score is the weighted overlap with gaps."""

    name = "map_align"
    batch_size = 4
    options = (
        MIN_SEPARATION,
        Option("iterations", 5, "rounds of refinement in each trial", minimum=1, maximum=100),
        Option("gap_open", -1.0, "score for opening a gap", minimum=-1000, maximum=0),
        Option("gap_extend", -0.01, "score for each further residue of a gap", minimum=-1000, maximum=0),
    )

    def prepare(self, protein: Map, settings: Settings) -> Partners:
        return Partners.of(contact_weights(protein, settings.options["min_separation"]))

    def align_pair(self, query: Partners, template: Partners, settings: Settings) -> Alignment:
        matches, overlaps, gaps = run_trials(query, template, settings)
        best = np.argmax(overlaps + gaps)
        return Alignment(pairs_of(matches[best]), overlaps[best] + gaps[best], overlaps[best])


def run_trials(query: Partners, template: Partners, settings: Settings) -> tuple[np.ndarray, ...]:
    """For each trial: every query residue's match or -1, and the two terms of the score."""
    from ccframe.plugin.simd import LANES, aligned_zeros
    from ccframe_classic import map_align_kernels as kernels

    m, n, options = len(query.splits), len(template.splits), settings.options
    if m * n > MOST_CELLS:
        raise InputError(f"{m:,} by {n:,} residues is past map_align's limit of {MOST_CELLS:,} pairs")
    matches = np.empty((len(SEEDS) * len(EXTENSIONS), m), np.int64)
    seeds, sums = aligned_zeros(m * n * LANES, float), aligned_zeros(m * n * LANES, float)
    excess = np.maximum(np.arange(min(m, n)) - 2, 0)[:, None]
    for passes in _PASSES:
        exponents, scales = SEEDS[passes[0] // len(EXTENSIONS)].T
        sigma = scales * (1 + excess**exponents)
        kernels.fill_seeds(query, template, (6 * sigma), (0.5 / sigma**2), seeds)
        for trials in passes:
            sums[:] = seeds
            extend = options["gap_open"] * EXTENSIONS[trials % len(EXTENSIONS)]
            matches[trials] = kernels.refine(
                query, template, sums, options["gap_open"], extend, options["iterations"]
            )
    return matches, *kernels.score(query, template, matches, options["gap_open"], options["gap_extend"])
