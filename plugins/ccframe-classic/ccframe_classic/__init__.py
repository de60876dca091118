"""The paper's three contact map aligners, written anew from descriptions of their methods."""

from collections.abc import Callable

from ccframe.plugin import Aligner, hookimpl
from ccframe_classic.aleigen import AlEigen
from ccframe_classic.eigenthreader import EigenThreader
from ccframe_classic.map_align import MapAlign

API_VERSION = 1


@hookimpl
def register_aligners(register: Callable[[Aligner], None]) -> None:
    register(MapAlign())
    register(EigenThreader())
    register(AlEigen())
