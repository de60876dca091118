"""The built-in file formats."""

from collections.abc import Callable

from ccframe.loaders.bundles import JsonLoader, NumpyLoader, PickleLoader
from ccframe.loaders.map_align import AlEigenLoader, MapAlignLoader
from ccframe.loaders.matrices import TextMatrixLoader
from ccframe.loaders.pair_lists import PairListLoader
from ccframe.loaders.structures import MmcifLoader, PdbLoader
from ccframe.plugin import Loader, hookimpl


@hookimpl
def register_loaders(register: Callable[[Loader], None]) -> None:
    register(PdbLoader())
    register(MmcifLoader())
    register(PairListLoader())
    register(MapAlignLoader())
    register(AlEigenLoader())
    register(TextMatrixLoader())
    register(NumpyLoader())
    register(PickleLoader())
    register(JsonLoader())
