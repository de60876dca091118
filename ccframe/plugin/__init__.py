"""All that a plugin author imports, besides the types in `ccframe` itself."""

from ccframe.plugin.aligner import Aligner, PairAligner
from ccframe.plugin.database import Database, DatabaseFormat, Entry, Records
from ccframe.plugin.hooks import API_VERSION, hookimpl
from ccframe.plugin.loader import Loader, LoadOptions, Source
from ccframe.plugin.predictor import Predictor
from ccframe.plugin.prefilter import Candidates, Prefilter, Shortlist
from ccframe.plugin.registry import Registry, default_registry
from ccframe.plugin.scoring import Batch, Scorer, Statistics
from ccframe.plugin.settings import Option, Settings
from ccframe.plugin.templates import Templates

__all__ = [
    "API_VERSION",
    "Aligner",
    "Batch",
    "Candidates",
    "Database",
    "DatabaseFormat",
    "Entry",
    "LoadOptions",
    "Loader",
    "Option",
    "PairAligner",
    "Predictor",
    "Prefilter",
    "Records",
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
