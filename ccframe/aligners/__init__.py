"""The built-in aligner and prefilter."""

from collections.abc import Callable

from ccframe.aligners.annealed import Annealed
from ccframe.aligners.prefilter import Descriptors
from ccframe.plugin import Aligner, Prefilter, hookimpl


@hookimpl
def register_aligners(register: Callable[[Aligner], None]) -> None:
    register(Annealed())


@hookimpl
def register_prefilters(register: Callable[[Prefilter], None]) -> None:
    register(Descriptors())
