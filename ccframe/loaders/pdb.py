"""PDB and PQR files. gemmi reads the atoms, once what simulations write has been put in its terms."""

from __future__ import annotations

import re

from ccframe.loaders.chains import Model, check_model
from ccframe.loaders.confidence import Origin
from ccframe.loaders.molecules import pdb_molecules
from ccframe.loaders.residue_names import three_letters
from ccframe.plugin import Source

_UNUSUAL_ATOM = re.compile(r"\n(?=ATOM|HETATM)(?!.{30}(?:[ \d-]{3}\d\.\d\d\d){3})(.*)")
_COORDINATE = re.compile(r" *-?(\d+\.\d*|\.\d+) *")
_ATOM = re.compile(r"\n(?:ATOM|HETATM)")
_ALPHA = re.compile(r"\n[AH].{11}(?: CA|CA )  ...(.)(.{6})(?:.{45}(.{4}|.*))?")
_BETWEEN_MODELS = re.compile(r"\n(?:MODEL|ENDMDL|END\b).*")
# No force field adds a fourth letter to these names, so theirs begins a chain id of two.
_LONG_CHAIN_ID = re.compile(r"\nATOM.{13}(?:ALA|GLY|LEU|VAL|ILE|PHE)\S\S")
_ASTRAL_CLASS = re.compile(r"REMARK +99 ASTRAL SCOPe?-sccs: *(\S+)")
_EXPERIMENT = re.compile(
    r"\n(?:EXPDTA(?!.*(?i:THEORETICAL|PREDICT|\?))|REMARK   2 RESOLUTION\. +\d|REMARK +99 ASTRAL)"
)
_PREDICTION = re.compile(r"\n(?:TITLE|REMARK).*(?i:ALPHAFOLD|COLABFOLD|ESMFOLD).*(?i:PREDICTION)")
# ESMFold and OpenFold name the templates as CASP does. AlphaFold's 1 stands in a column of its own.
_PREDICTOR_LAYOUT = re.compile(r"\nPARENT |\A\nMODEL     1\s*\Z|\nREMARK.*(?i:pLDDT)")
# Relaxed, AlphaFold's file has no header. It starts with an N and its hydrogen, which share their value.
_RELAXED = re.compile(r"\nATOM.{8} N  .{44}(.{6}).*\nATOM.{8} H[ 2] .{44}\1")

PQR_ATOM = re.compile(
    r"(?P<record>ATOM|HETATM)\s*\d+\s+(?P<atom>\S{1,4})\s*(?P<residue>\S{1,4})\s+"
    r"(?:(?P<chain>\S)\s*)??(?P<number>-?\d+)(?P<code>[A-Za-z]?)\s*"
    r"(?P<x>-?\d+\.\d+)\s*(?P<y>-?\d+\.\d+)\s*(?P<z>-?\d+\.\d+)"
    r"\s*-?\d*\.(?P<decimals>\d+)\s+\d*\.\d+(?:\s+[A-Za-z]\S*)?\s*$",  # charge, radius and element
    re.MULTILINE,
)


def read_pdb(source: Source, number: int) -> Model:
    return _read("\n" + source.text.expandtabs(), source, number, "PDB")


def read_pqr(source: Source, number: int) -> Model:
    """Its fields are parted by blanks, and a charge and a radius follow the coordinates."""
    lines = source.text.split("\n")
    for at, line in enumerate(lines):
        if line.startswith(("ATOM", "HETATM")):
            if not (atom := PQR_ATOM.match(line)):
                raise source.error("the atom record is damaged or cut short", at + 1)
            name = atom["atom"] if len(atom["atom"]) == 4 else f" {atom['atom']}"
            lines[at] = (
                f"{atom['record']:<6}{at % 99999 + 1:5} {name:<4} {atom['residue'].rjust(3):<4}"
                f"{atom['chain'] or ' '}{atom['number'][-4:]:>4}{atom['code']:<4}"
                + "".join(f"{float(atom[axis]):8.3f}"[:8] for axis in "xyz")
                + "  1.00  0.00"
            )
    return _read("\n" + "\n".join(lines), source, number, "PQR")


def _read(text: str, source: Source, number: int, format: str) -> Model:
    """The text starts with a newline, as every record does in the patterns."""
    import gemmi

    _check_coordinates(text, source)
    pieces = _BETWEEN_MODELS.split(text)
    models = [at for at, piece in enumerate(pieces) if _ATOM.search(piece)]
    check_model(number, len(models), source)
    header = text[: _ATOM.search(text).start()]  # type: ignore[union-attr]
    # A later frame may state its own box above its MODEL record.
    own = "".join(pieces[models[number - 2] + 1 if number > 1 else 0 : models[number - 1] + 1])
    if number > 1:
        own = _BETWEEN_MODELS.sub("", header) + own
    # The wwPDB gives every chain an id, and its old files keep other things in the columns past 72.
    is_deposited = "\nSEQRES" in header
    regular, by_segment = _regular(own, may_have_segments=not is_deposited)
    try:
        structure = gemmi.read_pdb_string(
            regular[1:],
            max_line_length=76 if by_segment else 72,
            split_chain_on_ter=True,
        )
    except (RuntimeError, ValueError) as error:
        raise source.error(f"not a valid PDB file: {str(error).splitlines()[0]}") from error
    check_model(1, len(structure) and structure[0].count_atom_sites(), source)
    meant = dict(source.chain_ids)
    for chain in structure[0]:
        chain.name = meant.get(chain.name, chain.name)
    notes: tuple[str, ...] = ()
    if is_deposited and not re.search(r"\n(END|TER)", text):
        notes = ("the file has neither TER nor END, so it may be truncated",)
    astral = _ASTRAL_CLASS.search(header)
    origin = "like a prediction" if _RELAXED.match(text) else _origin(header)
    return Model(structure, format, len(models), origin, astral and astral[1], notes, pdb_molecules(header))


def _origin(header: str) -> Origin | None:
    if _EXPERIMENT.search(header):
        return "experiment"
    if _PREDICTION.search(header):
        return "prediction"
    return "like a prediction" if _PREDICTOR_LAYOUT.search(header) and "\nPFRMAT" not in header else None


def _regular(text: str, may_have_segments: bool) -> tuple[str, bool]:
    """With residue names of three letters, and a TER wherever a new segment starts or the numbers do.

    Also whether there are segments.
    """
    alphas = _ALPHA.findall(text)
    fourth_letters, residues, segments = ({alpha[field] for alpha in alphas} for field in range(3))
    # Some programs keep a number for each residue in the segment's columns.
    by_segment = may_have_segments and 1 < len(segments) < len(alphas) / 3
    if fourth_letters == {" "} and len(residues) == len(alphas) and not by_segment:
        return text, False  # as nearly every file is
    has_long_chain_ids = _LONG_CHAIN_ID.search(text)
    lines = text.split("\n")
    before = ""  # the first line of the last residue
    start = restart = 0  # the lines where this residue began, and where the numbers last went back
    seen: dict[str, int] = {}  # where each residue with a CA began
    ends = set()
    for at, line in enumerate(lines):
        if not line.startswith(("ATOM", "HETATM")):
            continue
        if line[20] != " " and not has_long_chain_ids:
            line = lines[at] = f"{line[:17]}{three_letters(line[17:21])} {line[21:]}"
        if line[17:27] != before[17:27]:
            if line[20:22] != before[20:22] or _number(line) < _number(before):
                restart = at
            # AutoDock has a charge that reaches into these columns.
            if by_segment and line[72:76].strip() != before[72:76].strip() and not line[66:72].strip():
                ends.add(at)
            before, start = line, at
        if line[12:17] in (" CA  ", "CA   ") and (earlier := seen.setdefault(line[20:27], start)) != start:
            ends.add(restart if restart > earlier else start)
            seen = {line[20:27]: start}
    for at in ends:
        lines[at] = f"TER\n{lines[at]}"
    return "\n".join(lines), by_segment


def _number(line: str) -> int:
    """The residue's. Past 9999, programs go on in letters."""
    return int(line[22:26]) if line[22:26].strip().removeprefix("-").isdecimal() else 10_000


def _check_coordinates(text: str, source: Source) -> None:
    """gemmi would read a damaged coordinate as 0, and a truncated file as a shorter chain."""
    for mark, name in (("\0", "NUL bytes"), ("\x1b[", "a terminal's colour codes")):
        if mark in text:
            raise source.error(f"the file is damaged: it has {name}", text.count("\n", 0, text.index(mark)))
    before, _, last = text[-200:].rpartition("\n")
    # A file's atom records are equally long, but for a charge.
    if last and "ATOM".startswith(last[:4]) and len(last) < len(before.rpartition("\n")[2].rstrip()) - 2:
        raise source.error("the file is truncated: the atom record is cut short", text.count("\n"))
    for atom in _UNUSUAL_ATOM.finditer(text):
        record = atom[1]
        if len(record) < 54 or not all(_COORDINATE.fullmatch(record, at, at + 8) for at in (30, 38, 46)):
            cause = "is cut short" if len(record) < 54 else f"has {record[30:54].strip()!r} for coordinates"
            raise source.error(f"the atom record {cause}", text.count("\n", 0, atom.end()))
