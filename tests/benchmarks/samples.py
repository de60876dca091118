"""Queries from the tuning half of SCOPe40 and their alignments, for the fits that follow the descriptors'."""

from dataclasses import replace

import numpy as np

from ccframe import Map
from ccframe.aligners import Annealed
from ccframe.aligners.prefilter import Descriptors
from ccframe.plugin import Batch, Settings
from tests.benchmarks.degrade import degrade
from tests.benchmarks.scope import SUPERFAMILY, is_tuning

LONGEST = 700


def domains(scope, count, random):
    """Indices into the library, with large superfamilies thinned."""
    _, which, sizes = np.unique(
        scope.levels[SUPERFAMILY][scope.tuning], return_inverse=True, return_counts=True
    )
    chances = sizes[which] ** -0.5 * (scope.library.maps.lengths[scope.tuning] <= LONGEST)
    return random.choice(scope.tuning, count, replace=False, p=chances / chances.sum()).tolist()


def as_query(structure, kind, random):
    """A domain as a user might bring it. `kind` is `structure` or `map`."""
    if kind == "structure":
        # A measured CB lies a little way from one built on a CA trace.
        return replace(
            structure, cb=structure.cb + random.normal(0, random.uniform(0, 0.2), structure.cb.shape)
        )
    return degrade(structure, random)


def badly_cut(structure, random):
    """Now and then only a fragment of the domain, or the domain with disordered ends."""
    draw, n = random.random(), len(structure)
    if draw < 0.08:
        size = min(n, int(np.exp(random.uniform(np.log(12), np.log(max(n, 12))))))
        return structure.take(np.arange(size) + random.integers(n - size + 1))
    if draw < 0.16:
        ends = [random.integers(0, n // 2 + 10, 2), (0, 0)]
        ca, cb = (np.pad(xyz, ends, constant_values=np.nan) for xyz in (structure.ca, structure.cb))
        return Map(structure.id, "coordinates", ca=ca, cb=cb)
    return structure


def real_predictions(scope):
    return [pair for name in ("rbo", "gremlin") for pair in scope.queries(name) if is_tuning(pair[1])]


class Trial:
    """One query's search, a step at a time."""

    def __init__(self, scope, query):
        self.query, self.templates = query, scope.library.templates()
        self.aligner, self.prefilter = Annealed(), Descriptors()
        self.for_prefilter = self.prefilter.prepare_query(query, Settings())
        self.prepared = self.aligner.prepare_query(query, Settings())

    def shortlist(self, indices, sizes):
        """Best first."""
        for stage, size in enumerate(sizes):
            indices = indices[np.argsort(self.templates.maps.lengths[indices])]
            scores = self.prefilter.screen(self.for_prefilter, self.templates, indices, stage, Settings())
            indices = indices[np.argsort(-scores)[:size]]
        return indices

    def batch(self, indices):
        alignments = self.aligner.align(self.prepared, self.templates, indices, Settings())
        return Batch(self.query, self.query.to_dense(), self.templates, indices, alignments)
