"""The verdicts of a list of hits."""

from __future__ import annotations

from ccframe.model import Hits
from ccframe.model.verdict import Verdict


def verdicts(hits: Hits) -> list[Verdict]:
    """One for each domain. A search's own covers all that it aligned, reported or not."""
    return [domain.verdict for domain in hits.domains]
