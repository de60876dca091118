"""The kernels' Python side, which allocates for them. Importing it loads Numba."""

from __future__ import annotations

import numpy as np

from ccframe.aligners import kernels
from ccframe.aligners.schedule import Schedule
from ccframe.aligners.striped import Profile, StripedQuery, Workspace
from ccframe.model import Alignments, Contacts
from ccframe.model.ragged import Pieces


def align_batch(query: StripedQuery, contacts: Contacts, templates: Pieces, schedule: Schedule) -> Alignments:
    lengths = contacts.lengths
    work = Workspace.of(query.profile, lengths.max(initial=0), contacts.counts.max(initial=0))
    offsets, scores = np.zeros(len(lengths) + 1, np.int64), np.empty((3, len(lengths)))
    pairs = np.empty((np.minimum(lengths, len(query.profile.columns)).sum(), 2), np.int32)
    kernels.align(query, contacts, templates, schedule, work, offsets, pairs, scores)
    return Alignments(offsets, pairs[: offsets[-1]], scores[0], {"seed": scores[1], "path": scores[2]})


def align_seeds(query: Profile, templates: Pieces, gaps: tuple[float, float]) -> Alignments:
    """Smith and Waterman's alignments, without the contacts."""
    lengths = templates.lengths
    offsets, scores = np.zeros(len(lengths) + 1, np.int64), np.empty(len(lengths))
    pairs = np.empty((lengths.sum(), 2), np.int32)
    kernels.align_seeds(
        query, templates, gaps, Workspace.of(query, lengths.max(initial=0)), offsets, pairs, scores
    )
    return Alignments(offsets, pairs[: offsets[-1]], scores)
