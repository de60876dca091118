"""All that a plugin author imports, besides the types in `ccframe` itself."""

from ccframe.plugin.aligner import Aligner, PairAligner, Shortlist
from ccframe.plugin.hooks import API_VERSION, hookimpl
from ccframe.plugin.loader import Loader, LoadOptions, Source
from ccframe.plugin.registry import Registry, default_registry
from ccframe.plugin.scoring import Batch, Scorer, Statistics
from ccframe.plugin.settings import Option, Settings
from ccframe.plugin.templates import Templates

__all__ = [
    "API_VERSION",
    "Aligner",
    "Batch",
    "LoadOptions",
    "Loader",
    "Option",
    "PairAligner",
    "Registry",
    "Scorer",
    "Settings",
    "Shortlist",
    "Source",
    "Statistics",
    "Templates",
    "default_registry",
    "hookimpl",
]
