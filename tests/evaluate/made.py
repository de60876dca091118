"""Made-up hits and labels."""

import numpy as np

from ccframe import Alignment, Alignments, Hits, Map

SCOPE = {
    "family": "a.1.1.1",
    "unassigned": "a.1.1.0",
    "superfamily": "a.1.1.2",
    "fold": "a.1.2.1",
    "class": "a.10.1.1",
    "other": "b.1.1.1",
}


def hits(query, scores, info=(), **columns):
    """`scores` is r_c by template, best first."""
    columns |= {"rc": list(scores.values())}
    columns = {name: np.array(values) for name, values in columns.items()}
    columns |= {"query": np.full(len(scores), query, object), "template": np.array(list(scores), object)}
    alignments = Alignments.of([Alignment([(0, 0)])] * len(scores))
    return Hits(Map(query, "weights", scores=np.ones((1, 1))), columns, alignments, dict(info))


def ranked(query, *templates, **columns):
    return hits(query, {template: 1 / rank for rank, template in enumerate(templates, 1)}, **columns)
