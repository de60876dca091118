"""Protein fold recognition from contact and distance maps."""

from ccframe.model import (
    Alignment,
    Alignments,
    CcframeError,
    Classification,
    Hit,
    Hits,
    InputError,
    Map,
    MapSet,
    OptionError,
    PluginError,
    Representation,
    StoreError,
)
from ccframe.stats import congruence

__version__ = "0.1.0"

__all__ = [
    "Alignment",
    "Alignments",
    "CcframeError",
    "Classification",
    "Hit",
    "Hits",
    "InputError",
    "Map",
    "MapSet",
    "OptionError",
    "PluginError",
    "Representation",
    "StoreError",
    "congruence",
]
