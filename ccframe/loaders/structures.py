"""PDB and mmCIF files: what their text says beyond the atoms, which gemmi reads."""

from __future__ import annotations

import re
from dataclasses import replace

from ccframe.loaders.chains import protein_chains
from ccframe.model import Map
from ccframe.plugin import LoadOptions, Source

_PDB_RECORD = re.compile(r"\n(ATOM[ \t]|HETATM|HEADER {4}|CRYST1 |SEQRES |PFRMAT\s+TS)")
_MMCIF_START = re.compile(r"(?:\s|#.*\n)*+data_", re.IGNORECASE)
_UNUSUAL_ATOM = re.compile(r"\n(?=ATOM|HETATM)(?!.{30}(?:[ \d-]{3}\d\.\d\d\d){3})(.*)")
_COORDINATE = re.compile(r" *-?(\d+\.\d*|\.\d+) *")
_ASTRAL_CLASS = re.compile(r"REMARK +99 ASTRAL SCOPe?-sccs: *(\S+)")
_EXPERIMENT = re.compile(r"\n(?:EXPDTA|_exptl\.method\s)(?!\s*['\"]?(?i:THEORETICAL|PREDICT|\?))")
_PREDICTOR = re.compile(r"\n(?:TITLE|REMARK).*(?i:ALPHAFOLD|COLABFOLD|ESMFOLD).*(?i:PREDICTION)")
# All that AlphaFold and ColabFold write above the atoms, the 1 in a column of their own; and ESMFold.
_PREDICTOR_HEADERS = ("MODEL     1", "PARENT N/A")
_PREDICTOR_FILE = re.compile(r"^AF-\w+-F\d+-model|relaxed_(rank|model)_\d|^ranked_\d+$")
# A SCOPe or ECOD domain of several chains, or one of ECOD's files, which are named by a number.
_DOMAIN_FILE = re.compile(r"(^|/)([deg]\d\w{3}\.(\w|\d+)(\.\w+)*|[^/]*\.pdbnum\.[^/]*)$")


class PdbLoader:
    name = "pdb"

    def recognise(self, source: Source) -> int:
        # Remarks can fill the head.
        text = source.text if source.head.startswith(("REMARK", "TITLE")) else source.head
        return 50 if _PDB_RECORD.search("\n" + text) else 0

    def load(self, source: Source, options: LoadOptions) -> list[Map]:
        import gemmi

        text = "\n" + source.text.expandtabs()
        _check_coordinates(text, source)
        try:
            # Old files keep ids where the element belongs, and nothing past column 72 is needed.
            structure = gemmi.read_pdb_string(text[1:], max_line_length=72, split_chain_on_ter=True)
        except (RuntimeError, ValueError) as error:
            raise source.error(f"not a valid PDB file: {str(error).splitlines()[0]}") from error
        header = text[: max(text.find("\nATOM"), 0)]
        astral = _ASTRAL_CLASS.search(header)
        predicted = not _EXPERIMENT.search(header) and bool(
            _PREDICTOR.search(header)
            or header.strip() in _PREDICTOR_HEADERS
            or _PREDICTOR_FILE.search(source.id)
        )
        options = _with_defaults(options, source, predicted, is_domain=bool(astral))
        notes: tuple[str, ...] = ()
        if "\nSEQRES" in header and not re.search(r"\n(END|TER)", text):
            notes = ("the file has neither TER nor END, so it may be truncated",)
        return [
            replace(chain, format=f"PDB{chain.format}", label=astral and astral[1], notes=chain.notes + notes)
            for chain in protein_chains(structure, source, options)
        ]


class MmcifLoader:
    name = "mmcif"

    def recognise(self, source: Source) -> int:
        return 80 if _MMCIF_START.match(source.head) else 0

    def load(self, source: Source, options: LoadOptions) -> list[Map]:
        import gemmi

        try:
            block = gemmi.cif.read_string(source.text)[0]
            structure = gemmi.make_structure_from_block(block)
        except (RuntimeError, ValueError, IndexError) as error:
            line, cause = re.match(r"(?:(?:string|data):(\d+)\S* )?(.*)", str(error)).groups()  # type: ignore[union-attr]
            raise source.error(f"damaged or truncated mmCIF: {cause}", int(line or 0)) from error
        metrics = [*block.find_values("_ma_qa_metric.type"), *block.find_values("_ma_qa_metric.name")]
        predicted = any("plddt" in metric.lower() for metric in metrics) or bool(
            _PREDICTOR_FILE.search(source.id) and not _EXPERIMENT.search(source.text)
        )
        chains = protein_chains(
            structure, source, _with_defaults(options, source, predicted, is_domain=False)
        )
        return [replace(chain, format=f"mmCIF{chain.format}") for chain in chains]


def _check_coordinates(text: str, source: Source) -> None:
    """gemmi would read a damaged coordinate as 0, and a truncated file as a shorter chain."""
    if "\0" in text:
        raise source.error("the file is damaged: it has NUL bytes", text.count("\n", 0, text.index("\0")))
    before, _, last = text[-200:].rpartition("\n")
    # A file's atom records are equally long, but for a charge.
    if last and "ATOM".startswith(last[:4]) and len(last) < len(before.rpartition("\n")[2].rstrip()) - 2:
        raise source.error("the file is truncated: the atom record is cut short", text.count("\n"))
    for atom in _UNUSUAL_ATOM.finditer(text):
        record = atom[1]
        if len(record) < 54 or not all(_COORDINATE.fullmatch(record, at, at + 8) for at in (30, 38, 46)):
            cause = "is cut short" if len(record) < 54 else f"has {record[30:54].strip()!r} for coordinates"
            raise source.error(f"the atom record {cause}", text.count("\n", 0, atom.end()))


def _with_defaults(options: LoadOptions, source: Source, predicted: bool, is_domain: bool) -> LoadOptions:
    is_domain = is_domain or bool(_DOMAIN_FILE.search(source.name))
    return replace(
        options,
        predicted=(predicted or None) if options.predicted is None else options.predicted,
        join_chains=is_domain if options.join_chains is None else options.join_chains,
    )
