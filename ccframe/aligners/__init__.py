"""The built-in aligner."""

from collections.abc import Callable

from ccframe.aligners.annealed import Annealed
from ccframe.plugin import Aligner, hookimpl


@hookimpl
def register_aligners(register: Callable[[Aligner], None]) -> None:
    register(Annealed())
