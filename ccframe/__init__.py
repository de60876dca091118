"""Protein fold recognition from sequences, contact and distance maps, and structures."""

from ccframe.analysis import Annotation, ProteinAnnotation, Tally, align, annotate, cluster, split, tally
from ccframe.analysis.calibrate import calibrate, remove_calibrations
from ccframe.build import add_to_library, build_library, download_library, prepare_library, subset_library
from ccframe.inputs import LoadOptions, load, load_all
from ccframe.inputs.assemblies import load_complex
from ccframe.model import (
    Alignment,
    Alignments,
    CcframeError,
    Classification,
    Domain,
    Hit,
    Hits,
    InputError,
    Map,
    MapSet,
    OptionError,
    PluginError,
    Representation,
    SearchInfo,
    StoreError,
)
from ccframe.model.assembly import Assembly
from ccframe.model.family import Family
from ccframe.model.merge import merge_hits
from ccframe.search import compare, search, search_many
from ccframe.stats import congruence
from ccframe.store.library import Library
from ccframe.store.results import Results

__version__ = "0.3.0.dev0"

__all__ = [
    "Alignment",
    "Alignments",
    "Annotation",
    "Assembly",
    "CcframeError",
    "Classification",
    "Domain",
    "Family",
    "Hit",
    "Hits",
    "InputError",
    "Library",
    "LoadOptions",
    "Map",
    "MapSet",
    "OptionError",
    "PluginError",
    "ProteinAnnotation",
    "Representation",
    "Results",
    "SearchInfo",
    "StoreError",
    "Tally",
    "add_to_library",
    "align",
    "annotate",
    "build_library",
    "calibrate",
    "cluster",
    "compare",
    "congruence",
    "download_library",
    "load",
    "load_all",
    "load_complex",
    "merge_hits",
    "prepare_library",
    "remove_calibrations",
    "search",
    "search_many",
    "split",
    "subset_library",
    "tally",
]
