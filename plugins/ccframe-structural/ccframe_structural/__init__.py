"""The paper's two structure aligners, for r_c on distance maps."""

from collections.abc import Callable

from ccframe.plugin import Aligner, hookimpl
from ccframe_structural.ce import CombinatorialExtension
from ccframe_structural.tmalign import TMAlign

API_VERSION = 1


@hookimpl
def register_aligners(register: Callable[[Aligner], None]) -> None:
    register(TMAlign())
    register(CombinatorialExtension())
