"""Maps, alignments and hits as the results index holds them. results.sql describes the blobs."""

from __future__ import annotations

import io
import json
import sqlite3
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import pairwise, repeat
from typing import Any

import numpy as np

from ccframe.model import Alignments, Columns, Hits, Map, SearchInfo
from ccframe.model.alignment import offsets_of
from ccframe.model.assembly import Assembly
from ccframe.model.hit import Part
from ccframe.model.map import NUMBERING
from ccframe.model.verdict import Membership
from ccframe.store.index import add_hit_columns, quoted
from ccframe.store.index_checks import contents, seal_answer
from ccframe.store.index_formats import current_info

_BLOCK_BYTES = 6
_OF_ALIGNER = "aligner."  # starts the name of a column of alignments in the table `hits`


def to_blocks(alignments: Alignments) -> tuple[np.ndarray, bytes]:
    """How many gapless blocks each alignment has, and all the blocks."""
    pairs = alignments.pairs
    opens = np.ones(len(pairs) + 1, bool)
    opens[1:-1] = (np.diff(pairs[:, 0]) != 1) | (np.diff(pairs[:, 1]) != 1)
    opens[alignments.offsets] = True
    starts = np.flatnonzero(opens)
    blocks = np.column_stack([pairs[starts[:-1]], np.diff(starts)])
    return np.diff(np.searchsorted(starts, alignments.offsets)), blocks.astype("<u2").tobytes()


def from_blocks(counts: np.ndarray, data: bytes, scores: np.ndarray, columns: Columns) -> Alignments:
    blocks = np.frombuffer(data, "<u2").reshape(-1, 3).astype(np.int32)
    starts = offsets_of(blocks[:, 2])
    pairs = np.repeat(blocks[:, :2] - starts[:-1, None].astype(np.int32), blocks[:, 2], axis=0)
    pairs += np.arange(len(pairs), dtype=np.int32)[:, None]
    return Alignments(starts[offsets_of(counts)], pairs, scores, columns)


def map_row(protein: Map, content_hash: str) -> dict[str, Any]:
    arrays = {name: getattr(protein, name) for name in ("ca", "cb", "scores", "distances", "plddt")}
    arrays["offsets"] = protein.offsets if isinstance(protein, Assembly) else None
    arrays["predictor"] = protein.predictor or None
    stream = io.BytesIO()
    np.savez(stream, **{name: array for name, array in arrays.items() if array is not None})
    return {
        "hash": content_hash,
        "kind": protein.kind,
        "length": len(protein),
        "sequence": protein.sequence,
        "arrays": zlib.compress(stream.getbuffer(), 1),
    }


def query_row(protein: Map) -> dict[str, Any]:
    """What a map has besides its content."""
    return {
        "name": storable(protein.id),
        "source": storable(protein.source),
        "format": protein.format,
        "label": protein.label,
        "notes": json.dumps(protein.notes),
        "numbering": None if protein.numbering is None else protein.numbering.astype(NUMBERING).tobytes(),
        "description": storable(protein.description) or None,
        "taxid": protein.taxid,
        "taxname": storable(protein.taxname) or None,
    }


def storable(text: str) -> str:
    """A file's name may hold bytes that are no UTF-8, which SQLite does not take."""
    return text.encode(errors="backslashreplace").decode()


def read_map(row: Mapping[str, Any]) -> Map:
    """From a row of `queries` joined to its row of `maps`."""
    with np.load(io.BytesIO(zlib.decompress(row["arrays"]))) as arrays:
        return (Assembly if "offsets" in arrays else Map)(
            row["name"],
            row["kind"],
            **{name: array if array.ndim else array.item() for name, array in arrays.items()},
            sequence=row["sequence"],
            numbering=None if row["numbering"] is None else np.frombuffer(row["numbering"], NUMBERING),
            source=row["source"],
            format=row["format"],
            label=row["label"],
            notes=tuple(json.loads(row["notes"])),
            description=row.get("description") or "",
            taxid=row.get("taxid"),
            taxname=row.get("taxname") or "",
        )


def answer_row(hits: Hits) -> dict[str, Any]:
    info = {
        **hits.info,
        "parts": list(map(_part_record, hits.parts)),
        "alignment_columns": [_OF_ALIGNER + name for name in hits.alignments.columns],
    }
    row = {name: info[name] for name in ("representation", "seconds", "cpu_seconds")}
    return {**row, "columns": json.dumps(_column_types(hits)), "info": json.dumps(info)}


def _column_types(hits: Hits) -> dict[str, str]:
    return {name: column.dtype.str for name, column in hits.columns.items()}


def _part_record(part: Part) -> dict[str, Any]:
    runs = np.split(part.positions, np.flatnonzero(np.diff(part.positions) > 1) + 1)
    leaders = hit_values(part.leaders)
    return {
        "number": part.number,
        "runs": [[int(run[0]), int(run[-1]) + 1] for run in runs],
        "range": part.range,
        "columns": _column_types(part.leaders),
        "leaders": {**leaders, "alignment": [blocks.hex() for blocks in leaders["alignment"]]},
        "membership": part.membership,
    }


def hit_values(hits: Hits) -> dict[str, list[Any]]:
    """The columns of the table `hits`. The query's name is not one, so that any query may share them."""
    counts, blocks = to_blocks(hits.alignments)
    return {
        **{name: hits.values(name) for name in hits.columns if name != "query"},
        **{_OF_ALIGNER + name: column.tolist() for name, column in hits.alignments.columns.items()},
        "alignment": [blocks[a:b] for a, b in pairwise((offsets_of(counts) * _BLOCK_BYTES).tolist())],
    }


def write_contents(
    connection: sqlite3.Connection,
    answer: int,
    values: Mapping[str, Sequence[Any]],
    scores: Mapping[int, np.ndarray],
) -> None:
    """An answer's hits, and its scores by domain."""
    add_hit_columns(connection, list(values))
    connection.executemany(
        f"INSERT INTO hits (answer, {', '.join(map(quoted, values))}) VALUES (?{', ?' * len(values)})",
        zip(repeat(answer), *values.values(), strict=False),
    )
    for domain, each in scores.items():
        connection.execute(
            "INSERT INTO domains VALUES (?, ?, ?)", (answer, domain, each.astype("<f8").tobytes())
        )
    seal_answer(connection, answer)


def read_contents(
    connection: sqlite3.Connection, answer: sqlite3.Row
) -> tuple[dict[str, Sequence[Any]], dict[int, np.ndarray]]:
    """The inverse of `write_contents`, for a row of `answers`."""
    names = [name for name in json.loads(answer["columns"]) if name != "query"]
    names += [*current_info(json.loads(answer["info"]))["alignment_columns"], "alignment"]
    hits, domains = contents(connection, answer)
    # To SQLite, names that differ in case are one.
    stored = dict(zip(map(str.lower, hits[0].keys()), zip(*hits, strict=True), strict=True)) if hits else {}
    scores = {row["domain"]: np.frombuffer(row["scores"], "<f8") for row in domains}
    return {name: stored[name.lower()] if hits else () for name in names}, scores


def read_hits(connection: sqlite3.Connection, query: Map, answer: sqlite3.Row) -> Hits:
    """Those of a row of `answers`."""
    info, (values, scores) = current_info(json.loads(answer["info"])), read_contents(connection, answer)
    parts = []
    for record in info["parts"]:
        leaders = {**record["leaders"], "alignment": list(map(bytes.fromhex, record["leaders"]["alignment"]))}
        positions = np.concatenate([np.arange(*run) for run in record["runs"]])
        leading = _as_hits(query, record["columns"], leaders)
        number, membership = record["number"], record.get("membership") and Membership(*record["membership"])
        parts.append(Part(number, positions, record["range"], scores[number], leading, membership=membership))
    hits = _as_hits(query, json.loads(answer["columns"]), values)
    return replace(hits, info=SearchInfo.of(info), parts=parts)


def _as_hits(query: Map, types: Mapping[str, str], values: Mapping[str, Sequence[Any]]) -> Hits:
    blobs = values["alignment"]
    values = {**values, "query": [query.id] * len(blobs)}
    columns = {name: np.array(values[name], dtype) for name, dtype in types.items()}
    counts = np.array(list(map(len, blobs)), np.int64) // _BLOCK_BYTES
    others = values.keys() - {*types, "query", "alignment"}
    own = {name.removeprefix(_OF_ALIGNER): np.array(values[name], float) for name in values if name in others}
    scores = np.array(values.get("aligner_score", [None] * len(blobs)), float)
    return Hits(query, columns, from_blocks(counts, b"".join(blobs), scores, own))
