"""From what the user names (files, folders, archives, objects in memory) to maps."""

from ccframe.inputs.atoms import atoms_of
from ccframe.inputs.files import InputFile, find_again, iter_sources
from ccframe.inputs.loading import load, load_all, load_source
from ccframe.inputs.selection import in_range, range_positions
from ccframe.plugin import LoadOptions, Source

__all__ = [
    "InputFile",
    "LoadOptions",
    "Source",
    "atoms_of",
    "find_again",
    "in_range",
    "iter_sources",
    "load",
    "load_all",
    "load_source",
    "range_positions",
]
