"""What fold is this, how sure is that, and what came second?"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from ccframe.model.reason import Reason

Status = Literal["convincing", "plausible", "unconvincing", "uncalibrated"]

CONVINCING_EVALUE = 0.01
PLAUSIBLE_EVALUE = 1.0
_MATCHING_EVALUE = 0.1  # most new folds get a weaker plausible hit by chance
LIKELY = 0.9  # from this probability a superfamily is named: a lower one is too hopeful for new superfamilies
_FOLDLESS = (Reason.DISORDERED, Reason.COILED_COIL, Reason.LOOSE, Reason.LOW_COMPLEXITY)


class Membership(NamedTuple):
    """The best hit's superfamily, and the probability that the domain is in it."""

    superfamily: str
    prob: float

    @classmethod
    def of(cls, superfamilies: np.ndarray, probs: np.ndarray | None, spans: np.ndarray) -> Membership | None:
        """From all its hits, best first. A residue has one superfamily, so the hits on it compete by odds.

        `spans` has each hit's first and last residue. One competes if it shares half of the shorter's.
        """
        if probs is None or not len(probs) or not superfamilies[0] or np.isnan(probs[0]):
            return None
        middles, reaches = spans.mean(axis=1), np.ptp(spans, axis=1) / 2
        competes = abs(middles - middles[0]) <= np.maximum(reaches, reaches[0])
        rising = np.argsort(probs := np.nan_to_num(probs) * competes)
        rivals = dict(zip(superfamilies[rising], probs[rising].tolist(), strict=True))  # each one's highest
        odds = sum(p / (1 - p + 1e-16) for name, p in rivals.items() if name not in (None, superfamilies[0]))
        return cls(superfamilies[0], float(probs[0] / (1 + (1 - probs[0]) * odds)))


@dataclass(frozen=True)
class Candidate:
    """A fold, by its best hit. Without labels, a template stands for itself."""

    template: str
    label: str | None
    fold: str | None
    fold_name: str | None
    rc: float
    evalue: float | None
    scorer: str  # the name of the score that ranked it
    score: float | None
    cut: str | None = None  # of a circular permutation, as the column qauthor_cut
    prob: float | None = None  # of a shared superfamily
    description: str | None = None  # the template's

    @property
    def convincing(self) -> bool:
        return self.evalue is not None and self.evalue <= CONVINCING_EVALUE

    @property
    def matches(self) -> bool:
        """Whether it is good enough to outweigh a doubt, as any likely relative is."""
        is_relative = (self.prob or 0) >= LIKELY
        return (self.evalue or 0) <= (PLAUSIBLE_EVALUE if is_relative else _MATCHING_EVALUE)

    def __str__(self) -> str:
        name, value = ("rc", self.rc) if self.score is None else (self.scorer, self.score)
        score = f"{name} {value:.3g}" if self.evalue is None else f"E = {float(f'{self.evalue:.2g}'):g}"
        if self.cut:
            score += f", circularly permuted at residue {self.cut}"
        if not self.fold:
            return f"{self.template}{f', {self.description}' if self.description else ''} ({score})"
        return f"fold {self.fold}{f', {self.fold_name}' if self.fold_name else ''} ({self.template}, {score})"


@dataclass(frozen=True)
class Verdict:
    """The answer for one domain, or for a query that was not split. `str` gives it in words."""

    best: Candidate | None
    runner_up: Candidate | None = None
    domain: int | None = None
    domain_range: str | None = None
    reason: Reason | None = None  # why it is not convincing

    @property
    def status(self) -> Status:
        if self.best is None:
            return "unconvincing"
        if self.best.evalue is None:
            return "uncalibrated"
        if self.best.convincing:
            return "convincing"
        if self.reason in _FOLDLESS and not self.best.matches:
            return "unconvincing"
        return "plausible" if self.best.evalue <= PLAUSIBLE_EVALUE else "unconvincing"

    def sentences(self) -> list[str]:
        why = f" Reason: {self.reason}." if self.reason else ""
        if self.best is None:
            return [f"Nothing convincing was found: there are no hits to report.{why}"]
        first = {
            "convincing": f"Convincing: {self.best}.",
            "plausible": f"Plausible, but not certain: {self.best}.",
            "unconvincing": f"Nothing convincing was found. Closest: {self.best}.",
            "uncalibrated": f"Best: {self.best}. There is no calibrated E-value to say how sure that is.",
        }[self.status]
        if self.best.prob is not None and self.status != "unconvincing":
            first += (
                f" The probability that they share a superfamily is {min(self.best.prob, 0.99):.2f}"
                + " or more" * (self.best.prob > 0.99)
                + "."
            )
        first += why
        if self.runner_up is None:
            return [first]
        return [first, f"Runner-up{', also convincing' * self.runner_up.convincing}: {self.runner_up}."]

    def __str__(self) -> str:
        where = f"Domain {self.domain} ({self.domain_range}). " if self.domain else ""
        return where + " ".join(self.sentences())
