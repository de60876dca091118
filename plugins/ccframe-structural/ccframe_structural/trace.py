"""What the two aligners share: they see only the CA atoms that are there."""

from abc import abstractmethod
from importlib.metadata import version
from typing import NamedTuple

import numpy as np

from ccframe import Alignment, Map
from ccframe.plugin import PairAligner, Settings
from ccframe.plugin.toolkit import in_whole_maps, resolved_residues


class Trace(NamedTuple):
    positions: np.ndarray  # in the map
    ca: np.ndarray


class TraceAligner(PairAligner):
    needs = "coordinates"
    holds_gil = True
    batch_size = 2
    package: str  # the distribution that does the work
    shortest: int  # its C code crashes or ends the process on fewer residues

    @abstractmethod
    def align_traces(self, query: np.ndarray, template: np.ndarray, settings: Settings) -> Alignment: ...

    def prepare(self, protein: Map, settings: Settings) -> Trace:
        positions, resolved = resolved_residues(protein)
        return Trace(positions, np.array(resolved.ca, float))

    def align_pair(self, query: Trace, template: Trace, settings: Settings) -> Alignment:
        if min(len(query.ca), len(template.ca)) < self.shortest:
            return Alignment(np.empty((0, 2), int))
        alignment = self.align_traces(query.ca, template.ca, settings)
        return in_whole_maps(alignment, query.positions, template.positions)

    def fingerprint(self, settings: Settings) -> str:
        return f"{self.package} {version(self.package)}"
