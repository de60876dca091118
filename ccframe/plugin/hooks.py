"""The four hooks. Each is handed a function to call with every object that it registers."""

from collections.abc import Callable

import pluggy

from ccframe.plugin.aligner import Aligner
from ccframe.plugin.loader import Loader
from ccframe.plugin.scoring import Scorer, Statistics

API_VERSION = 1
"""Goes up when a change to the protocols would break plugins."""

hookspec = pluggy.HookspecMarker("ccframe")
hookimpl = pluggy.HookimplMarker("ccframe")


@hookspec
def register_loaders(register: Callable[[Loader], None]) -> None:
    """Add file formats."""


@hookspec
def register_aligners(register: Callable[[Aligner], None]) -> None:
    """Add aligners."""


@hookspec
def register_scorers(register: Callable[[Scorer], None]) -> None:
    """Add ways to rank alignments."""


@hookspec
def register_statistics(register: Callable[[Statistics], None]) -> None:
    """Add statistics backends."""
