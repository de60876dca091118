"""mmCIF and BinaryCIF files. Only the tables that a map needs are read, so a fault in another is harmless."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from itertools import zip_longest
from typing import TYPE_CHECKING, Any

import numpy as np

from ccframe.loaders.binary_cif import cells
from ccframe.loaders.chains import Model, one_model
from ccframe.loaders.confidence import Origin
from ccframe.loaders.molecules import CIF_TABLES, cif_molecules
from ccframe.plugin import Source

if TYPE_CHECKING:
    import gemmi

_ATOMS = "_atom_site."
_HELPFUL = (
    "_cell.",
    "_exptl.",
    "_ma_qa_metric.",
    "_ma_qa_metric_local.",
    "_pdbx_struct_mod_residue.",
    "_symmetry.",
    *CIF_TABLES,
)
_NEEDED = (
    ("Cartn_x",),
    ("Cartn_y",),
    ("Cartn_z",),
    ("label_atom_id", "auth_atom_id"),
    ("label_comp_id", "auth_comp_id"),
    ("label_seq_id", "auth_seq_id"),
)
# gemmi finds no atoms at all without these columns.
_DEFAULTS = {"id": "1", "type_symbol": "?", "label_alt_id": ".", "label_asym_id": "A"}
_BLOCK = re.compile(r"\n[ \t\ufeff]*+(?i:data_)(\S*)")
_NOT_AN_EXPERIMENT = re.compile(r"THEORETICAL|PREDICT|^[?.]$", re.IGNORECASE)


def read_mmcif(source: Source, number: int) -> Model:
    import gemmi

    text = source.text
    start, end = _span(text, _ATOMS)
    try:
        # At its own line, for the sake of errors.
        document = gemmi.cif.read_string("data_x " + "\n" * text.count("\n", 0, start) + text[start:end])
    except (RuntimeError, ValueError) as error:
        raise _damaged(source, error) from error
    rest = text[:start] + text[end:]
    for table in _HELPFUL:
        with suppress(RuntimeError, ValueError):
            for item in gemmi.cif.read_string("data_x " + rest[slice(*_span(rest, table))])[0]:
                document[0].add_item(item)
    return _model_of(document[0], source, number, "mmCIF")


def mmcif_blocks(source: Source) -> list[tuple[str, bytes]]:
    """The name and content of each data block that has atoms, if there may be several."""
    text = source.text
    starts = list(_BLOCK.finditer("\n" + text))
    if len(starts) < 2:
        return []
    ends = (start.start() for start in starts[1:])
    blocks = ((start[1], text[start.start() : end]) for start, end in zip_longest(starts, ends))
    return [(name, block.encode()) for name, block in blocks if _span(block, _ATOMS) != (0, 0)]


def read_binary_cif(source: Source, number: int) -> Model:
    import gemmi

    document = gemmi.cif.Document()
    block = document.add_new_block("x")
    with _binary_blocks(source) as blocks:
        for table in blocks[0]["categories"] if blocks else ():
            if (name := _table_name(table)) in (_ATOMS, *_HELPFUL):
                values = {
                    column["name"]: [
                        "?" if x in ("", ".", "?") else gemmi.cif.quote(x) for x in cells(column)
                    ]
                    for column in table["columns"]
                }
                block.set_mmcif_category(name, values, raw=True)
    return _model_of(block, source, number, "BinaryCIF")


def binary_cif_blocks(source: Source) -> list[tuple[str, bytes]]:
    import msgpack

    with _binary_blocks(source) as blocks:
        return [(str(block["header"]), msgpack.packb({"dataBlocks": [block]})) for block in blocks]


@contextmanager
def _binary_blocks(source: Source) -> Iterator[list[dict[str, Any]]]:
    """Those that have atoms."""
    import msgpack

    try:
        blocks = msgpack.unpackb(source.data)["dataBlocks"]
        yield [block for block in blocks if _ATOMS in map(_table_name, block["categories"])]
    except Exception as error:  # any of its fields may be missing, or of any type
        raise source.error(f"damaged or truncated BinaryCIF ({error})") from error


def _table_name(table: dict[str, Any]) -> str:
    return f"_{table['name'].lstrip('_')}."


def _span(text: str, table: str) -> tuple[int, int]:
    """Where a table stands, with its `loop_`. Empty if there is none."""
    name = re.escape(table)
    tags = (tag.start() for tag in re.finditer(name, text))
    # The name also occurs within others, and as a value.
    start = next(
        (at for at in tags if text[text.rfind("\n", 0, at) + 1 : at].strip().lower() in ("", "loop_")), None
    )
    if start is None:
        return 0, 0
    after = re.compile(rf"\n[ \t]*+(?!{name})(?:_|(?i:loop_|data_))").search(text, start)
    loop = re.compile(r"(?i:loop_)(?:\s|#.*\n)*+\Z").search(text, max(start - 1000, 0), start)
    return loop.start() if loop else start, after.start() if after else len(text)


def _model_of(block: gemmi.cif.Block, source: Source, number: int, format: str) -> Model:
    import gemmi

    atoms = block.find_mmcif_category(_ATOMS)
    if not len(atoms):
        raise source.error("a header without atoms")
    present = {tag.lower().removeprefix(_ATOMS) for tag in atoms.tags}
    for names in _NEEDED:
        if present.isdisjoint(map(str.lower, names)):
            raise source.error(f"its atoms lack the column {_ATOMS}{names[0]}")
    atoms.ensure_loop()
    for name, default in _DEFAULTS.items():
        if name not in present:
            atoms.loop.add_columns([_ATOMS + name], default)
    try:
        structure = gemmi.make_structure_from_block(block)
    except (RuntimeError, ValueError, IndexError) as error:
        raise _damaged(source, error) from error
    model = one_model(structure, number, source, format, _origin(block))
    listed = partial(_listed_plddt, block, structure[0]) if model.origin == "prediction" else None
    return replace(model, molecules=cif_molecules(block, structure[0]), listed_plddt=listed)


def _listed_plddt(block: gemmi.cif.Block, model: gemmi.Model, residues: np.ndarray) -> np.ndarray | None:
    """From ModelCIF's table of local quality. A residue that it lacks gets the best value, to be kept."""
    import gemmi

    metrics = block.find("_ma_qa_metric.", ["id", "?type", "?name"])
    ids = {row[0] for row in metrics if any(row.has(at) and "plddt" in row[at].lower() for at in (1, 2))}
    columns = ["metric_id", "label_asym_id", "label_seq_id", "metric_value", "?model_id"]
    by_model: dict[str, dict[tuple[str, str], float]] = {}
    for row in block.find("_ma_qa_metric_local.", columns):
        if row[0] in ids:
            own = by_model.setdefault(row[4] if row.has(4) else "", {})
            own[row.str(1), row[2]] = gemmi.cif.as_number(row[3])
    listed = by_model.get(str(model.num)) or next(iter(by_model.values()), {})
    values: dict[tuple[int, int | None, bytes], float] = {}
    for part, chain in enumerate(model):
        for residue in chain:
            # Programs that rewrite the atoms give them new label ids, and leave this table as it was.
            keys = ((name, str(residue.label_seq)) for name in (residue.subchain, chain.name))
            place = part, residue.seqid.num, residue.seqid.icode.strip().encode()
            values.setdefault(place, next((listed[key] for key in keys if key in listed), np.nan))
    plddt = np.array([values[place] for place in residues[["part", "number", "insertion"]].tolist()])
    return None if np.isnan(plddt).all() else np.nan_to_num(plddt, nan=np.nanmax(plddt))


def _origin(block: gemmi.cif.Block) -> Origin | None:
    if any(not _NOT_AN_EXPERIMENT.search(method) for method in block.find_values("_exptl.method")):
        return "experiment"
    metrics = [*block.find_values("_ma_qa_metric.type"), *block.find_values("_ma_qa_metric.name")]
    return "prediction" if any("plddt" in metric.lower() for metric in metrics) else None


def _damaged(source: Source, error: Exception) -> Exception:
    line, cause = re.match(r"(?:(?:string|data):(\d+)\S* )?(.*)", str(error)).groups()  # type: ignore[union-attr]
    return source.error(f"damaged or truncated mmCIF: {cause}", int(line or 0))
