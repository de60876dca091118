"""The hooks. Each is handed a function to call with every object that it registers."""

from collections.abc import Callable

import pluggy

from ccframe.plugin.aligner import Aligner
from ccframe.plugin.database import DatabaseFormat
from ccframe.plugin.loader import Loader
from ccframe.plugin.predictor import Predictor
from ccframe.plugin.prefilter import Prefilter
from ccframe.plugin.scoring import Scorer, Statistics

API_VERSION = 1
"""Goes up when a change to the protocols would break plugins."""

hookspec = pluggy.HookspecMarker("ccframe")
hookimpl = pluggy.HookimplMarker("ccframe")


@hookspec
def register_loaders(register: Callable[[Loader], None]) -> None:
    """Add file formats."""


@hookspec
def register_databases(register: Callable[[DatabaseFormat], None]) -> None:
    """Add kinds of source that are several files, and hold many proteins."""


@hookspec
def register_predictors(register: Callable[[Predictor], None]) -> None:
    """Add ways to predict contacts from a sequence."""


@hookspec
def register_prefilters(register: Callable[[Prefilter], None]) -> None:
    """Add ways to choose the templates that are aligned."""


@hookspec
def register_aligners(register: Callable[[Aligner], None]) -> None:
    """Add aligners."""


@hookspec
def register_scorers(register: Callable[[Scorer], None]) -> None:
    """Add ways to rank alignments."""


@hookspec
def register_statistics(register: Callable[[Statistics], None]) -> None:
    """Add statistics backends."""
