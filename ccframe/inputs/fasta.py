"""Sequences as queries: FASTA, A3M and bare letters, read one record at a time."""

from __future__ import annotations

import io
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import accumulate, chain, islice, pairwise

from ccframe.inputs.files import InputFile
from ccframe.loaders.molecules import Molecule
from ccframe.model import InputError
from ccframe.model.map import check_length

_COMMENT = ("#", ";")
_SHORTEST_BARE = 20  # letters that are taken for a sequence without a header to say so
_WIDEST_WRAP = 100
_ACCESSION = re.compile(r"(?:sp|tr)\|([^|]+)\|.*|(\w+)\|Chains?")  # UniProt's headers, and the PDB's
_PDB_HEADER = re.compile(
    r">\w+\|Chains? [^|]*\|(?P<name>[^|]*)\|(?P<organism>.*?)(?: \((?P<taxid>\d{1,9})\))?"
)
_UNIPROT_HEADER = re.compile(
    r">\S++(?P<name>.*?) OS=(?P<organism>.*?)(?: OX=(?P<taxid>\d{1,9}))?(?: [A-Z]{2}=.*)?"
)
_ANNOTATION = re.compile(r"ss_(pred|conf|dssp)|sa_dssp")  # HH-suite puts these records before the query
_COLABFOLD = re.compile(r"#(\d+(?:,\d+)+)\s")  # the lengths of a complex's chains, which its A3M joins


@dataclass(frozen=True)
class Record:
    """One chain's sequence, as it was written."""

    id: str
    source: str
    text: str = field(repr=False)
    notes: tuple[str, ...] = ()
    molecule: Molecule = field(default_factory=Molecule)

    def letters(self) -> str:
        """Capitals without gaps, blanks or numbers. Raises InputError unless they are a protein's."""
        name = f"{self.source}, {self.id}"
        letters = re.sub(r"[\s\d.-]", "", self.text).rstrip("*").replace("*", "X")
        if stray := re.search("[^A-Za-z]", letters):
            raise InputError(f"{name}: {stray[0]!r} after residue {stray.start()} is not an amino acid")
        if not (letters := letters.upper()):
            raise InputError(f"{name}: the record is empty")
        if sum(map(letters.count, "ACGTUN")) >= 0.9 * len(letters) and len(set(letters)) > 2:
            raise InputError(f"{name}: DNA or RNA, not a protein; translate it first")
        check_length(len(letters), name)
        return letters


def holds_sequences(head: str) -> bool:
    """Whether the start of a file is a header, or letters in one case and in blocks too long for words."""
    lines = _lines(head.splitlines())
    if (first := next(lines, "")).startswith(">"):
        return True
    if not re.match(r"[\d\s]*[A-Za-z]{10}", first):
        return False
    letters = re.sub(r"[\s\d]", "", "".join([first, *lines])).rstrip("*")
    return len(letters) >= _SHORTEST_BARE and re.fullmatch("[A-Z]+|[a-z]+", letters) is not None


def read_records(file: InputFile) -> Iterator[Record]:
    """Every chain; of an A3M alignment, those of its query."""
    with file.open() as stream, io.TextIOWrapper(stream, "utf-8-sig", errors="replace") as text:
        first_line = text.readline()
        entries = _entries(_lines(chain([first_line], text)), file)
        entries = (entry for entry in entries if not _ANNOTATION.fullmatch(entry[0]))
        leading = list(islice(entries, 10))
        if not (leading and (".a3m" in file.name.lower()[-8:] or _is_alignment([s for _, s, _ in leading]))):
            for id, letters, molecule in chain(leading, entries):
                yield from _chains(id, file.name, letters, molecule)
            return
        id, letters, molecule = leading[0]
        if joined := _COLABFOLD.match(first_line):
            ends = accumulate(map(int, joined[1].split(",")), initial=0)
            letters = ":".join(letters[start:end] for start, end in pairwise(ends))
        # Programs that make alignments call every query 101, or query.
        id = file.id if id.isdigit() or id.lower() == "query" else id
        yield from _chains(
            id, file.name, letters, molecule, ("an alignment, whose first record is the query",)
        )


def _lines(lines: Iterable[str]) -> Iterator[str]:
    # Files that were joined with cat may each have begun with a byte-order mark.
    stripped = (line.strip().lstrip("\ufeff") for line in lines)
    return (line for line in stripped if line and not line.startswith(_COMMENT))


def _entries(lines: Iterator[str], file: InputFile) -> Iterator[tuple[str, str, Molecule]]:
    """Each record's id and text."""
    header, body = "", list[str]()
    for line in chain(lines, ">"):
        if not line.startswith(">"):
            body.append(line)
            continue
        if header:
            yield _id(header, file), "".join(body), _molecule(header)
        elif body:
            _check_one_sequence(body, file)
            yield file.id, "".join(body), Molecule()
        header, body = line, []


def _id(header: str, file: InputFile) -> str:
    word = next(iter(header[1:].split()), file.id)
    if word.startswith("P1;"):
        raise InputError(f"{file.name}: PIR format; save the sequences as FASTA")
    return match[1] or match[2] if (match := _ACCESSION.fullmatch(word)) else word


def _molecule(header: str) -> Molecule:
    if match := _PDB_HEADER.fullmatch(header) or _UNIPROT_HEADER.fullmatch(header):
        taxid = int(match["taxid"]) if match["taxid"] else None
        return Molecule(match["name"].strip(), taxid, match["organism"])
    return Molecule(" ".join(header[1:].split()[1:]))


def _check_one_sequence(lines: list[str], file: InputFile) -> None:
    *full, last = (len(re.sub("[^A-Za-z]", "", line)) for line in lines)
    if full and not last <= min(full) == max(full) <= _WIDEST_WRAP:
        raise InputError(f"{file.name}: each line may be a sequence of its own; give every sequence a >name")


def _is_alignment(texts: list[str]) -> bool:
    """A3M's query is plain capitals. The others have as many capitals and dashes, and insert lower case."""
    query, *others = texts
    return (
        re.fullmatch("[A-Z]+", query) is not None
        and all(len(re.sub("[a-z.]", "", other)) == len(query) for other in others)
        and any(re.search("[a-z-]", other) for other in others)
    )


def _chains(
    id: str, source: str, text: str, molecule: Molecule, notes: tuple[str, ...] = ()
) -> Iterator[Record]:
    """ColabFold writes a complex as one record, with colons between its chains."""
    chains = text.split(":")
    for number, letters in enumerate(chains, 1):
        yield Record(f"{id}_{number}" if len(chains) > 1 else id, source, letters, notes, molecule)
