"""TM-align and US-align, which read two PDB files and print the same report."""

import re
from typing import NamedTuple

import numpy as np

from ccframe import Alignment, Map
from ccframe.plugin import Settings
from ccframe.plugin.toolkit import in_whole_maps, pairs_of_rows, resolved_residues
from ccframe_external.adapter import NO_ALIGNMENT, Adapter, program_options, text_file

_SHORTEST = 4  # the programs refuse fewer residues


class Structure(NamedTuple):
    positions: np.ndarray  # in the map
    pdb: bytes


class TMAlign(Adapter):
    """The TM-align program. Its score is the TM-score, normalised by the query's length."""

    name = "ext-tmalign"
    needs = "coordinates"
    options = program_options("TMalign")

    def prepare(self, protein: Map, settings: Settings) -> Structure:
        positions, resolved = resolved_residues(protein)
        ca = np.array(resolved.ca, float)
        # One renumbered chain of alanines, so that no residue is dropped; moved, so that the columns fit.
        atoms = (
            f"ATOM  {number:5d}  CA  ALA A{number:4d}    {x:8.3f}{y:8.3f}{z:8.3f}  1.00  0.00           C"
            for number, (x, y, z) in enumerate(ca - ca[:1].round(), 1)
        )
        return Structure(positions, text_file([*atoms, "TER", "END"]))

    def align_pair(self, query: Structure, template: Structure, settings: Settings) -> Alignment:
        if min(len(query.positions), len(template.positions)) < _SHORTEST:
            return NO_ALIGNMENT
        files = {"a.pdb": query.pdb, "b.pdb": template.pdb}
        return in_whole_maps(self.run(list(files), files, settings), query.positions, template.positions)

    def parse(self, output: str) -> Alignment:
        # The words after the two scores differ between versions; their order does not.
        by_query, by_template = map(float, re.findall(r"^TM-score= *(\S+)", output, re.MULTILINE))
        query_row, _, template_row = output.split('(":" denotes')[1].splitlines()[1:4]
        return Alignment(pairs_of_rows(query_row.strip(), template_row.strip()), by_query, by_template)


class USAlign(TMAlign):
    """The US-align program. Its score is the TM-score, normalised by the query's length."""

    name = "ext-usalign"
    options = program_options("USalign")
