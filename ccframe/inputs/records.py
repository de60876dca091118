"""Sequences as queries, and the files that hold them. Stockholm and GenBank are read by Biopython."""

from __future__ import annotations

import io
import re
import warnings
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from typing import IO, Any

from ccframe.inputs.fasta import Record, holds_fasta, query_of, read_fasta, with_left_out
from ccframe.inputs.files import InputFile
from ccframe.loaders.molecules import Molecule

EVERY_ROW = "sequences"
"""The input format that makes each row of an alignment a query."""

_STOCKHOLM = re.compile(r"\s*# STOCKHOLM 1")
_GENBANK = re.compile(r"\s*(?:GB\w+\.SEQ (?s:.*?)\n)?LOCUS {7}")  # a release's files have a preface


def holds_sequences(head: str) -> bool:
    return bool(_STOCKHOLM.match(head) or _GENBANK.match(head)) or holds_fasta(head)


def read_records(file: InputFile, head: str, every_row: bool) -> Iterator[Record]:
    """Every protein chain, one at a time; of an alignment, those of its query."""
    with file.open() as stream, io.TextIOWrapper(stream, "utf-8-sig", errors="replace") as text:
        text.read(len(head) - len(head.lstrip()))
        if _STOCKHOLM.match(head):
            yield from _stockholm(text, file, every_row)
        elif _GENBANK.match(head):
            yield from with_left_out(_genbank(text, file), file, "pseudogenes or records without a CDS")
        else:
            yield from read_fasta(text, file, every_row)


def record_of(entry: Any, source: str) -> Record:
    """From Biopython's Seq or SeqRecord."""
    if not hasattr(entry, "seq"):
        return Record("query", source, str(entry))
    description = entry.description.removeprefix(entry.id).replace("<unknown description>", "").strip()
    id = entry.id.replace("<unknown id>", "query")
    return Record(id, source, str(entry.seq), molecule=_molecule(entry, description))


def _stockholm(text: IO[str], file: InputFile, every_row: bool) -> Iterator[Record]:
    from Bio import AlignIO

    for alignment in AlignIO.parse(text, "stockholm"):
        if every_row:
            yield from (record_of(row, file.name) for row in alignment)
        else:
            yield query_of(record_of(alignment[0], file.name), len(alignment) - 1)


def _genbank(text: IO[str], file: InputFile) -> Iterator[Record | None]:
    """GenPept's proteins and GenBank's coding sequences, and None for what encodes no protein."""
    for entry in _parsed(text):
        if entry.annotations.get("molecule_type") == "protein":
            yield record_of(entry, file.name)
        elif coding := [feature for feature in entry.features if feature.type == "CDS"]:
            organism = _molecule(entry, "")
            for number, feature in enumerate(coding, 1):
                yield _coded(feature, entry, f"{entry.id}_cds{number}", file, organism)
        else:
            yield None


def _parsed(text: IO[str]) -> Iterator[Any]:
    from Bio import BiopythonParserWarning, SeqIO

    entries = SeqIO.parse(text, "genbank")
    while True:
        with warnings.catch_warnings():
            # Plasmid editors and annotators bend the format harmlessly, but a cut file must not pass.
            warnings.simplefilter("ignore", BiopythonParserWarning)
            warnings.filterwarnings("error", "Premature end of file", BiopythonParserWarning)
            entry = next(entries, None)
        if entry is None:
            return
        yield entry


def _coded(feature: Any, entry: Any, unnamed: str, file: InputFile, organism: Molecule) -> Record | None:
    said = {name: values[0] for name, values in feature.qualifiers.items()}
    if "translation" not in said and said.keys() & {"pseudo", "pseudogene"}:
        return None
    id = next(
        (said[name] for name in ("protein_id", "locus_tag", "gene", "label") if said.get(name)), unnamed
    )
    molecule = organism._replace(description=said.get("product", ""))
    return Record(
        "_".join(id.split()), file.name, said.get("translation") or _translated(feature, entry), (), molecule
    )


def _translated(feature: Any, entry: Any) -> str:
    """Empty if the file lacks its bases. Only a whole gene begins with Met whatever its first codon."""
    from Bio.Data.CodonTable import TranslationError

    with warnings.catch_warnings(action="ignore"):  # of a partial codon
        for is_whole in (True, False):
            with suppress(TranslationError, ValueError, AttributeError):
                return str(feature.translate(entry.seq, cds=is_whole))
    return ""


def _molecule(entry: Any, description: str) -> Molecule:
    sources = (feature for feature in entry.features if feature.type == "source")
    references = " ".join(chain.from_iterable(each.qualifiers.get("db_xref", ()) for each in sources))
    taxon = re.search(r"taxon:(\d{1,9})", references)
    return Molecule(
        description, int(taxon[1]) if taxon else None, entry.annotations.get("organism", "").strip(". ")
    )
