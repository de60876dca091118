"""The built-in file formats."""

from collections.abc import Callable

from ccframe.loaders.bundles import JsonLoader, NumpyLoader, PickleLoader
from ccframe.loaders.foldseek import Foldseek, FoldseekLoader
from ccframe.loaders.map_align import AlEigenLoader, MapAlignLoader
from ccframe.loaders.matrices import TextMatrixLoader
from ccframe.loaders.pair_lists import PairListLoader
from ccframe.loaders.structures import STRUCTURE_LOADERS
from ccframe.plugin import DatabaseFormat, Loader, hookimpl


@hookimpl
def register_loaders(register: Callable[[Loader], None]) -> None:
    for loader in STRUCTURE_LOADERS:
        register(loader)
    register(PairListLoader())
    register(MapAlignLoader())
    register(AlEigenLoader())
    register(TextMatrixLoader())
    register(NumpyLoader())
    register(PickleLoader())
    register(JsonLoader())
    register(FoldseekLoader())


@hookimpl
def register_databases(register: Callable[[DatabaseFormat], None]) -> None:
    register(Foldseek())
