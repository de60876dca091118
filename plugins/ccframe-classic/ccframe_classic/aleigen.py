"""An aligner in the style of AlEigen (Di Lena et al. 2010): every choice of signs of a few eigenvectors.

No copy of the program was at hand, so this follows its published description and is not checked against it.
"""

from functools import cache
from itertools import product
from typing import NamedTuple

import numpy as np

from ccframe import Alignment, Map
from ccframe.plugin import Option, Settings
from ccframe.plugin.toolkit import contact_weights
from ccframe_classic.common import MIN_SEPARATION, Partners, SpectralAligner, embed, pairs_of, with_backbone


class Spectrum(NamedTuple):
    partners: Partners
    vectors: np.ndarray


class AlEigen(SpectralAligner):
    """The method of AlEigen, as published. Its score is the contact overlap."""

    name = "aleigen"
    options = (
        MIN_SEPARATION,
        Option(
            "eigenvectors", 7, "how many describe a map; each one doubles the time", minimum=1, maximum=14
        ),
        Option("end_gaps", True, "whether overhanging ends cost as much as other gaps"),
    )

    def prepare(self, protein: Map, settings: Settings) -> Spectrum:
        weights = contact_weights(protein, settings.options["min_separation"])
        return Spectrum(Partners.of(weights), embed(with_backbone(weights), settings.options["eigenvectors"]))

    def describe_template(self, template: Map, settings: Settings) -> Spectrum:
        return self.prepare(template, settings)

    def align_pair(self, query: Spectrum, template: Spectrum, settings: Settings) -> Alignment:
        from ccframe_classic.aleigen_kernels import LANES, best_of_signs

        signs = sign_patterns(min(query.vectors.shape[1], template.vectors.shape[1]), LANES)
        matches, overlap = best_of_signs(*query, *template, signs, settings.options["end_gaps"])
        contacts = (query.partners.weights.sum() + template.partners.weights.sum()) / 2
        return Alignment(pairs_of(matches), overlap, 2 * overlap / contacts if contacts else 0)


@cache
def sign_patterns(count: int, lanes: int) -> np.ndarray:
    """All signs of the first one, two, ... `count` eigenvectors: by pass, eigenvector and lane."""
    patterns = [
        [*signs, *[0] * (count - used)]
        for used in range(1, count + 1)
        for signs in product((1, -1), repeat=used)
    ]
    patterns += patterns[-1:] * (-len(patterns) % lanes)
    return np.array(patterns, np.float32).reshape(-1, lanes, count).swapaxes(1, 2).copy()
