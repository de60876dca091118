"""What a run found, in a few numbers."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import get_args

from ccframe.analysis.annotation import Annotation
from ccframe.model import Hits
from ccframe.model.assembly import Assembly
from ccframe.model.regions import regions_of
from ccframe.model.verdict import Status


@dataclass
class Tally:
    """Counts proteins, and the rows that `annotate` gives them. `str` gives it in words."""

    proteins: int = 0
    recognised: int = 0  # the proteins that have a convincing row
    verdicts: Counter[str] = field(default_factory=Counter)
    reasons: Counter[str] = field(default_factory=Counter)
    of_complexes: bool = False

    def add(self, protein: Hits | Sequence[Annotation]) -> None:
        if isinstance(protein, Hits):
            self.of_complexes = isinstance(protein.query, Assembly)
            rows = [(each.verdict.status, each.verdict.reason) for each in regions_of(protein)]
        else:
            rows = [(row.verdict, row.reason) for row in protein]  # type: ignore[misc]
        self.proteins += 1
        self.recognised += any(verdict == "convincing" for verdict, _ in rows)
        self.verdicts.update(verdict for verdict, _ in rows)
        self.reasons.update(str(reason) for _, reason in rows if reason)

    def __str__(self) -> str:
        verdicts = (f"{count:,} {name}" for name in get_args(Status) if (count := self.verdicts[name]))
        reasons = (f"{reason} ({count:,})" for reason, count in self.reasons.most_common())
        found = (
            "complexes have a convincing interface"
            if self.of_complexes
            else "proteins have a convincing fold"
        )
        lines = {
            f"{self.recognised:,} of {self.proteins:,} {found}.": (self.verdicts.keys() != {"uncalibrated"}),
            f"Their {self.verdicts.total():,} regions: {', '.join(verdicts)}.": self.verdicts,
            f"Why not convincing: {', '.join(reasons)}.": self.reasons,
        }
        return "\n".join(line for line, applies in lines.items() if applies)


def tally(found: Iterable[Hits] | Iterable[Annotation]) -> Tally:
    """Of the rows of `annotate`, or of the hits of many queries."""
    counts = Tally()
    for _, group in groupby(found, lambda each: each if isinstance(each, Hits) else each.query):
        first, *others = group
        counts.add(first if isinstance(first, Hits) else [first, *others])  # type: ignore[list-item]
    return counts
