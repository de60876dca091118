"""mmCIF and BinaryCIF files. Only the tables that a map needs are read, so a fault in another is harmless."""

from __future__ import annotations

import io
import re
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING

from ccframe.loaders.chains import Model, one_model
from ccframe.loaders.confidence import Origin
from ccframe.loaders.molecules import CIF_TABLES, cif_molecules
from ccframe.plugin import Source

if TYPE_CHECKING:
    import gemmi

_ATOMS = "_atom_site."
_HELPFUL = ("_cell.", "_exptl.", "_ma_qa_metric.", "_pdbx_struct_mod_residue.", "_symmetry.", *CIF_TABLES)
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


def read_binary_cif(source: Source, number: int) -> Model:
    import gemmi
    from biotite.structure.io.pdbx import BinaryCIFFile

    document = gemmi.cif.Document()
    block = document.add_new_block("x")
    try:
        tables = next(iter(BinaryCIFFile.read(io.BytesIO(source.data)).values()))
        for table in (_ATOMS, *_HELPFUL):
            columns = tables.get(table.strip("_."), {}).items()
            if values := {name: column.as_array(str).tolist() for name, column in columns}:
                for name, cells in values.items():
                    values[name] = [
                        "?" if cell in ("", ".", "?") else gemmi.cif.quote(cell) for cell in cells
                    ]
                block.set_mmcif_category(table, values, raw=True)
    except Exception as error:  # each of its codecs fails in a way of its own
        raise source.error(f"damaged or truncated BinaryCIF ({error})") from error
    return _model_of(block, source, number, "BinaryCIF")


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
    return replace(model, molecules=cif_molecules(block, structure[0]))


def _origin(block: gemmi.cif.Block) -> Origin | None:
    if any(not _NOT_AN_EXPERIMENT.search(method) for method in block.find_values("_exptl.method")):
        return "experiment"
    metrics = [*block.find_values("_ma_qa_metric.type"), *block.find_values("_ma_qa_metric.name")]
    return "prediction" if any("plddt" in metric.lower() for metric in metrics) else None


def _damaged(source: Source, error: Exception) -> Exception:
    line, cause = re.match(r"(?:(?:string|data):(\d+)\S* )?(.*)", str(error)).groups()  # type: ignore[union-attr]
    return source.error(f"damaged or truncated mmCIF: {cause}", int(line or 0))
