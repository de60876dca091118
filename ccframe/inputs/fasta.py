"""FASTA, A3M and bare letters, read one record at a time."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import accumulate, chain, islice, pairwise
from typing import NamedTuple

from ccframe.inputs.files import InputFile
from ccframe.loaders.molecules import Molecule
from ccframe.loaders.residue_names import letter_of
from ccframe.model import InputError
from ccframe.model.map import check_length

_COMMENT = ("#", ";")
_SHORTEST_BARE = 20  # letters that are taken for a sequence without a header to say so
_WIDEST_WRAP = 100
_SAMPLE = 10  # records that tell what kind of file it is

_ACCESSION = re.compile(r"(?:sp|tr)\|([^|]+)\|.*|(\w+)\|Chains?")  # UniProt's headers, and the PDB's
_PDB_HEADER = re.compile(
    r"\w+\|Chains? [^|]*\|(?P<name>[^|]*)\|(?P<organism>.*?)(?: \((?P<taxid>\d{1,9})\))?"
)
_UNIPROT_HEADER = re.compile(
    r"\S++(?P<name>.*?) OS=(?P<organism>.*?)(?: OX=(?P<taxid>\d{1,9}))?(?: [A-Z]{2}=.*)?"
)
# The inputs of Chai and Boltz, and the PDB's list of all sequences, say what each record is.
_TYPED = (
    re.compile(r"(?P<type>protein|ligand|dna|rna|glycan)\|(?:name=)?(?P<id>[^|\s]+)(?: .*)?"),
    re.compile(r"(?P<id>[^|\s]+)\|(?P<type>protein|smiles|ccd|dna|rna)(?:\|.*)?"),
    re.compile(r"(?P<id>\S+) mol:(?P<type>protein|na) .*"),
)
_DESIGN = re.compile(r"T=[\d.]+, sample=(\d+).*")  # ProteinMPNN names its designs by nothing else
_ANNOTATION = re.compile(r"ss_(pred|conf|dssp)\b|sa_dssp\b")  # HH-suite puts these records before the query
_COLABFOLD = re.compile(r"#(\d+(?:,\d+)*)\t\d")  # the lengths of the chains that its A3M joins
_PLACEHOLDER = re.compile(r"[A-Z][a-z]+( [A-Za-z]+)+\.?|(?i:.*unavailable|none|null|n/?an?|x+)")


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
        if _PLACEHOLDER.fullmatch(self.text):
            raise InputError(f"{name}: {self.text[:40]!r} is not a sequence")
        letters = re.sub(r"[\s\d.-]", "", self.text).rstrip("*").replace("*", "X")
        if stray := re.search("[^A-Za-z]", letters):
            raise InputError(f"{name}: {stray[0]!r} after residue {stray.start()} is not an amino acid")
        if not (letters := letters.upper()):
            raise InputError(f"{name}: the record is empty")
        if "O" in letters and set(letters) <= set("CNOSPF"):
            raise InputError(f"{name}: a ligand's SMILES, not a protein")
        if sum(map(letters.count, "ACGTUN")) >= 0.9 * len(letters):
            raise InputError(f"{name}: DNA or RNA, not a protein; translate it first")
        check_length(len(letters), name)
        return letters


class _Entry(NamedTuple):
    header: str  # without its >
    text: str
    above: str = ""  # what parts it from the alignment before: a NUL, or ColabFold's first line


def holds_fasta(head: str) -> bool:
    """Whether the start of a file is a header, or letters in one case and in blocks too long for words."""
    lines = (line for line in _lines(head.splitlines()) if not line.startswith(_COMMENT))
    if (first := next(lines, "")).startswith(">"):
        return True
    if not re.match(r"[\d\s]*[A-Za-z]{10}", first):
        return False
    letters = re.sub(r"[\s\d]", "", "".join([first, *lines])).rstrip("*")
    return len(letters) >= _SHORTEST_BARE and re.fullmatch("[A-Z]+|[a-z]+", letters) is not None


def read_fasta(lines: Iterable[str], file: InputFile, every_row: bool) -> Iterator[Record]:
    entries = (entry for entry in _entries(lines, file) if not _ANNOTATION.match(entry.header))
    sample = list(islice(entries, _SAMPLE))
    is_a3m = ".a3m" in file.name.lower()[-8:] or _is_a3m(sample)
    if is_a3m and not every_row:
        return _queries(chain(sample, entries), file)
    is_aligned = is_a3m or _is_aligned([entry.text for entry in sample])
    records = (record for entry in chain(sample, entries) for record in _records(entry, file, is_aligned))
    return with_left_out(records, file, "ligands or nucleic acids")


def query_of(first: Record, others: int) -> Record:
    """The first row of an alignment, with a note on the others."""
    note = f"the first of {others + 1:,} rows of an alignment; --input-format sequences reads them all"
    return replace(first, notes=(note,)) if others else first


def with_left_out(records: Iterable[Record | None], file: InputFile, what: str) -> Iterator[Record]:
    """Without the Nones, which are `what`. A note on the last record counts them."""
    last, count = None, 0
    for record in records:
        if last and record:
            yield last
        last, count = record or last, count + (record is None)
    if last is None:
        raise InputError(f"{file.name}: there is no protein in it{f', only {what}' * bool(count)}")
    yield replace(last, notes=(f"{what} in its file were left out: {count:,}",)) if count else last


def _lines(lines: Iterable[str]) -> Iterator[str]:
    # Files that were joined with cat may each have begun with a byte-order mark.
    return filter(None, (line.strip().lstrip("\ufeff") for line in lines))


def _entries(lines: Iterable[str], file: InputFile) -> Iterator[_Entry]:
    header: str | None = None
    above, parting, body = "", "", list[str]()
    for line in chain(_lines(lines), ">"):
        if line.startswith("\0"):  # MMseqs2 ends each alignment with one
            parting, line = "\0", line.lstrip("\0")
        if line.startswith(">"):
            if header is not None:
                yield _Entry(header, "".join(body), above)
            elif body:
                _check_one_sequence(body, file)
                yield _Entry("", "".join(body))
            header, above, parting, body = line[1:].strip(), parting, "", []
        elif _COLABFOLD.match(line):
            parting = line
        elif line and not line.startswith(_COMMENT):
            body.append(line)


def _check_one_sequence(lines: list[str], file: InputFile) -> None:
    *full, last = (len(re.sub("[^A-Za-z]", "", line)) for line in lines)
    if full and not last <= min(full) == max(full) <= _WIDEST_WRAP:
        raise InputError(f"{file.name}: each line may be a sequence of its own; give every sequence a >name")


def _width(text: str) -> int:
    """In A3M, capitals and dashes are columns, and lower case is inserted between them."""
    return len(text) - sum(map(len, re.findall("[a-z.]+", text)))


def _is_a3m(sample: list[_Entry]) -> bool:
    """Lower case alone may be a tag, and gaps alone are aligned FASTA. A3M has both in one row."""
    if not sample or not re.fullmatch("[A-Z]+", query := sample[0].text):
        return False
    rows = [entry.text for entry in sample[1:]]
    return all(_width(row) == len(query) for row in rows) and (
        bool(sample[0].above) or any("-" in row and re.search("[A-Z][a-z]+[A-Z]", row) for row in rows)
    )


def _is_aligned(texts: list[str]) -> bool:
    return len(texts) > 1 and len(set(map(len, texts))) == 1 and not all(x.endswith(".") for x in texts)


def _queries(entries: Iterator[_Entry], file: InputFile) -> Iterator[Record]:
    """The first row of each alignment in an A3M file."""
    for number, (query, others) in enumerate(_alignments(entries)):
        if joined := _COLABFOLD.match(query.above):
            ends = accumulate(map(int, joined[1].split(",")), initial=0)
            query = query._replace(text=":".join(query.text[start:end] for start, end in pairwise(ends)))
        # Programs that make alignments call every query 101, or query.
        if (id := _id(query.header, file)).isdigit() or id.lower() == "query":
            query = query._replace(header=f"{file.id}_{id}" if number else "")
        first, *further = _chains(query, file)
        yield from (query_of(first, others), *further)


def _alignments(entries: Iterator[_Entry]) -> Iterator[tuple[_Entry, int]]:
    """Each query, and how many rows follow it. A query comes again above the hits of each database."""
    query, others = next(entries, _Entry("", "")), 0
    width = _width(query.text)
    for entry in entries:
        if entry.text == query.text:
            continue
        is_plain = entry.text.isupper() and entry.text.isalpha()
        if entry.above or (is_plain and (len(entry.text) != width or entry.header == query.header)):
            yield query, others
            query, others, width = entry, 0, _width(entry.text)
        else:
            others += 1
    yield query, others


def _records(entry: _Entry, file: InputFile, is_aligned: bool) -> list[Record] | list[None]:
    """None, if its header says that it is no protein."""
    text = entry.text
    if typed := _typed(entry.header):
        if typed["type"] != "protein":
            return [None]
        text = re.sub(r"\((\w{3,5})\)", lambda modified: letter_of(modified[1]).decode() or "X", text)
    # A dot is a gap in an alignment, but gffread and other translators write one for a stop.
    if not (is_aligned or "-" in text or "..." in text or _PLACEHOLDER.fullmatch(text)):
        text = text.replace(".", "*")
    return _chains(entry._replace(text=text), file)


def _chains(entry: _Entry, file: InputFile) -> list[Record]:
    """A complex may be one record, with ColabFold's colons or ProteinMPNN's slashes between its chains."""
    id, molecule = _id(entry.header, file), _molecule(entry.header)
    chains = [entry.text] if _PLACEHOLDER.fullmatch(entry.text) else re.split("[:/]", entry.text.rstrip("/"))
    return [
        Record(f"{id}_{number}" if len(chains) > 1 else id, file.name, letters, molecule=molecule)
        for number, letters in enumerate(chains, 1)
    ]


def _typed(header: str) -> re.Match[str] | None:
    return next(filter(None, (pattern.fullmatch(header) for pattern in _TYPED)), None)


def _id(header: str, file: InputFile) -> str:
    word = next(iter(header.split()), "").rstrip(",") or file.id
    if word.startswith("P1;"):
        raise InputError(f"{file.name}: PIR format; save the sequences as FASTA")
    if typed := _typed(header):
        return typed["id"]
    if design := _DESIGN.fullmatch(header):
        return f"{file.id}_sample{design[1]}"
    return match[1] or match[2] if (match := _ACCESSION.fullmatch(word)) else word


def _molecule(header: str) -> Molecule:
    if match := _PDB_HEADER.fullmatch(header) or _UNIPROT_HEADER.fullmatch(header):
        taxid = int(match["taxid"]) if match["taxid"] else None
        return Molecule(match["name"].strip(), taxid, match["organism"])
    return Molecule(" ".join(header.split()[1:]))
