"""Hierarchical labels, such as SCOPe's a.1.1.2."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

Taxonomy = Mapping[int, tuple[int, str]]
"""By NCBI's taxon: the one above it, or 0 if that is unknown, and its name."""

LEVELS = {
    "scope": ("class", "fold", "superfamily", "family"),
    "cath": ("class", "architecture", "topology", "superfamily"),
    "ecod": ("X", "H", "T", "F"),
}
# How many leading fields of a label say "the same fold". Other schemes are taken whole.
_FOLD_DEPTH = {"scope": 2, "cath": 3, "ecod": 1}
_SUPERFAMILY_DEPTH = {"scope": 3, "cath": 4, "ecod": 2}


@dataclass(frozen=True)
class Classification:
    """Dotted labels by template id, and names by label or by the leading fields of one."""

    scheme: str = "plain"  # a key of LEVELS, or "plain"
    labels: Mapping[str, str] = field(default_factory=dict, repr=False)
    names: Mapping[str, str] = field(default_factory=dict, repr=False)
    # Only a build reads the rest. Template ids by the names of their files, where those differ:
    aliases: Mapping[str, str] = field(default_factory=dict, repr=False, compare=False)
    # By template id, any of a Map's `description`, `taxid` and `taxname`.
    molecules: Mapping[str, Mapping[str, Any]] = field(default_factory=dict, repr=False, compare=False)
    taxonomy: Taxonomy = field(default_factory=dict, repr=False, compare=False)

    def fold(self, label: str) -> str:
        """The part of a label that names its fold: a.1 for SCOPe's a.1.1.2."""
        return ".".join(label.split(".")[: _FOLD_DEPTH.get(self.scheme)])

    def superfamily(self, label: str) -> str | None:
        """The part that names a group of homologues, if the scheme and the label have one: a.1.1."""
        fields, depth = label.split("."), _SUPERFAMILY_DEPTH.get(self.scheme)
        return ".".join(fields[:depth]) if depth and len(fields) >= depth else None
