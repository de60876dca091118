"""Aligners that run the authors' own programs, where those are installed."""

from collections.abc import Callable

from ccframe.plugin import Aligner, hookimpl
from ccframe_external.contact_lists import AlEigen, MapAlign
from ccframe_external.eigenthreader import EigenThreader
from ccframe_external.tmalign import TMAlign, USAlign

API_VERSION = 1


@hookimpl
def register_aligners(register: Callable[[Aligner], None]) -> None:
    for adapter in (MapAlign, EigenThreader, AlEigen, TMAlign, USAlign):
        register(adapter())
