"""The levels of a classification, and how closely each template is related to a label."""

from __future__ import annotations

import re
from collections.abc import Iterable

import numpy as np

from ccframe.model import Classification, InputError, OptionError
from ccframe.model.classification import LEVELS

_NUMBERS = r"\d+(\.\d+){0,3}"
_FORMS = {"scope": r"[a-z](\.\d+){0,3}", "cath": _NUMBERS, "ecod": _NUMBERS}

# SCOPe parts these folds, though they are known to be related.
_RELATED_FOLDS = {f"c.{n}": "Rossmann" for n in (2, 3, 4, 5, 27, 28, 30, 31)} | {
    f"b.{n}": "propeller" for n in range(66, 71)
}


def fold_group(label: str) -> str:
    """A SCOPe label's fold, with the Rossmann-like folds as one and the propellers too."""
    fold = ".".join(label.split(".")[:2])
    return _RELATED_FOLDS.get(fold, fold)


class Hierarchy:
    """Levels count from 1, the broadest. Labels of no known scheme have the one level `label`."""

    def __init__(self, classification: Classification) -> None:
        self.scheme = classification.scheme
        self.levels = LEVELS.get(self.scheme, ("label",))
        self.fold = len(self._fields(classification.fold(".".join(self.levels))))
        superfamily = classification.superfamily(".".join(self.levels))
        self.superfamily = len(self._fields(superfamily)) if superfamily else self.fold
        self._group = fold_group if self.scheme == "scope" else classification.fold
        # Templates with the same label are one class, so a comparison costs the number of labels.
        classes = {
            label: number for number, label in enumerate(dict.fromkeys(classification.labels.values()))
        }
        self.numbers = {id: number for number, id in enumerate(classification.labels)}
        self.classes = np.array([classes[label] for label in classification.labels.values()], int)
        self.sizes = np.bincount(self.classes)
        self._codes: dict[tuple[str, ...], int] = {}
        self._prefixes = np.full((len(self.levels), len(classes)), -1)
        for label, number in classes.items():
            fields = self._fields(label)
            for depth in range(len(fields)):
                self._prefixes[depth, number] = self._codes.setdefault(fields[: depth + 1], len(self._codes))
        self._unassigned = np.array([self._lacks_last_level(label) for label in classes], bool)
        self._groups = np.array([self._group(label) for label in classes])

    def depth(self, level: str | None) -> int:
        """The number of the level of this name. None is the level that names folds."""
        if level is None:
            return self.fold
        names = [name.lower() for name in self.levels]
        if level.lower() not in names:
            raise OptionError(f"{self.scheme} labels have no level {level!r}, but {', '.join(self.levels)}")
        return names.index(level.lower()) + 1

    def check(self, label: str, place: str) -> None:
        if not re.fullmatch(_FORMS.get(self.scheme, ".+"), label):
            raise InputError(f"{place}: {label!r} is not a label of the library's scheme, {self.scheme}")

    def shared(self, labels: Iterable[str], cautious: bool = False) -> np.ndarray:
        """By class, the most levels that it shares with any of these labels.

        With `cautious`, a last level that either side leaves unassigned counts as shared too.
        """
        best = np.zeros(len(self.sizes), np.int8)
        for label in labels:
            fields = self._fields(label)
            codes = np.array([self._codes.get(fields[:depth], -2) for depth in range(1, len(fields) + 1)])
            count = (self._prefixes[: len(codes)] == codes[:, None]).sum(axis=0, dtype=np.int8)
            if cautious:
                count += (count == len(self.levels) - 1) & (self._unassigned | self._lacks_last_level(label))
            np.maximum(best, count, out=best)
        return best

    def akin(self, labels: Iterable[str]) -> np.ndarray:
        """By class, whether it has the fold of any of these labels, or one that is known to be related."""
        return np.isin(self._groups, [self._group(label) for label in labels])

    def _fields(self, label: str) -> tuple[str, ...]:
        return tuple(label.split(".")[: len(self.levels)]) if self.scheme in LEVELS else (label,)

    def _lacks_last_level(self, label: str) -> bool:
        """SCOPe writes an unassigned family as 0, and ECOD leaves it out."""
        fields = self._fields(label)
        return len(fields) < len(self.levels) or (self.scheme == "scope" and fields[-1] == "0")
