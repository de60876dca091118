"""The loaders of structure files."""

from __future__ import annotations

import re
from abc import abstractmethod
from dataclasses import replace

from ccframe.loaders.chains import Model, protein_chains
from ccframe.loaders.mmcif import binary_cif_blocks, mmcif_blocks, read_binary_cif, read_mmcif
from ccframe.loaders.pdb import PQR_ATOM, read_pdb, read_pqr
from ccframe.model import InputError, Map
from ccframe.plugin import Loader, LoadOptions, Source

_PDB_RECORD = re.compile(r"\n(ATOM[ \t]|HETATM|HEADER {4}|CRYST1 |SEQRES |PFRMAT\s+TS)")
_MMCIF_START = re.compile(r"(?:\s|#.*\n)*+(data_|loop_\s+_)", re.IGNORECASE)
# A MessagePack map whose first key is one of BinaryCIF's.
_BINARY_CIF_START = re.compile(rb"[\x81-\x8f](\xaadataBlocks|\xa7encoder|\xa7version)")
_PREDICTORS_NAME = re.compile(r"AF-\w+-F\d+-model|relaxed_(rank|model)_\d|ranked_\d+$")
# A SCOPe or ECOD domain of several chains, or one of ECOD's files, which are named by a number.
_DOMAIN_FILE = re.compile(r"(^|/)([deg]\d\w{3}\.(\w|\d+)(\.\w+)*|[^/]*\.pdbnum\.[^/]*)$")


class StructureLoader(Loader):
    @abstractmethod
    def read(self, source: Source, number: int) -> Model:
        """The model of this number, counting from 1."""

    def blocks(self, source: Source) -> list[tuple[str, bytes]]:
        """The name and content of each structure, in a format that can hold several."""
        return []

    def entries(self, source: Source) -> list[Source]:
        """Each structure as a file of its own."""
        if len(blocks := self.blocks(source)) < 2:
            return [source]
        if len({name for name, _ in blocks}) < len(blocks):
            blocks = [(str(number), data) for number, (_, data) in enumerate(blocks, 1)]
        return [Source(f"{source.id}_{name}", f"{source.name}, block {name}", data) for name, data in blocks]

    def load(self, source: Source, options: LoadOptions) -> list[Map]:
        maps, errors = [], []
        for entry in self.entries(source):
            try:
                maps += self._chains(entry, options)
            except InputError as error:
                errors.append(error)
        if not maps:
            raise errors[0]
        if errors:
            note = f"{len(errors):,} of its file's blocks gave no protein, such as {errors[0]}"
            maps[0] = replace(maps[0], notes=(*maps[0].notes, note))
        return maps

    def _chains(self, source: Source, options: LoadOptions) -> list[Map]:
        model = self.read(source, options.model)
        if model.origin is None and _PREDICTORS_NAME.search(source.id):
            model = replace(model, origin="like a prediction")
        if options.join_chains is None and (model.label or _DOMAIN_FILE.search(source.name)):
            options = replace(options, join_chains=True)
        return protein_chains(model, source, options)


class PdbLoader(StructureLoader):
    name = "pdb"
    read = staticmethod(read_pdb)

    def recognise(self, source: Source) -> int:
        # Remarks can fill the head.
        text = source.text if source.head.startswith(("REMARK", "TITLE")) else source.head
        return 50 if _PDB_RECORD.search("\n" + text) else 0


class PqrLoader(StructureLoader):
    name = "pqr"
    read = staticmethod(read_pqr)

    def recognise(self, source: Source) -> int:
        atom = PQR_ATOM.match(source.head, source.head.find("\nATOM") + 1)
        # A PDB file has an occupancy there, with two decimals.
        return 55 if atom and (len(atom["decimals"]) > 2 or ".pqr" in source.name[-8:].lower()) else 0


class MmcifLoader(StructureLoader):
    name = "mmcif"
    read = staticmethod(read_mmcif)
    blocks = staticmethod(mmcif_blocks)

    def recognise(self, source: Source) -> int:
        return 80 if _MMCIF_START.match(source.head) else 0


class BinaryCifLoader(StructureLoader):
    name = "bcif"
    read = staticmethod(read_binary_cif)
    blocks = staticmethod(binary_cif_blocks)

    def recognise(self, source: Source) -> int:
        return 80 if _BINARY_CIF_START.match(source.data) else 0


STRUCTURE_LOADERS = (PdbLoader(), PqrLoader(), MmcifLoader(), BinaryCifLoader())
