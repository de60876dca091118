"""Maps, alignments and hits as the results index holds them. results.sql describes the blobs."""

from __future__ import annotations

import io
import json
import sqlite3
import zlib
from collections.abc import Mapping, Sequence
from itertools import pairwise, repeat
from typing import Any

import numpy as np

from ccframe.model import Alignments, Hits, Map
from ccframe.model.alignment import offsets_of
from ccframe.model.map import NUMBERING
from ccframe.store.index import add_hit_columns, quoted

_BLOCK_BYTES = 6


def to_blocks(alignments: Alignments) -> tuple[np.ndarray, bytes]:
    """How many gapless blocks each alignment has, and all the blocks."""
    pairs = alignments.pairs
    opens = np.ones(len(pairs) + 1, bool)
    opens[1:-1] = (np.diff(pairs[:, 0]) != 1) | (np.diff(pairs[:, 1]) != 1)
    opens[alignments.offsets] = True
    starts = np.flatnonzero(opens)
    blocks = np.column_stack([pairs[starts[:-1]], np.diff(starts)])
    return np.diff(np.searchsorted(starts, alignments.offsets)), blocks.astype("<u2").tobytes()


def from_blocks(counts: np.ndarray, data: bytes, scores: np.ndarray, second_scores: np.ndarray) -> Alignments:
    blocks = np.frombuffer(data, "<u2").reshape(-1, 3).astype(np.int32)
    starts = offsets_of(blocks[:, 2])
    pairs = np.repeat(blocks[:, :2] - starts[:-1, None].astype(np.int32), blocks[:, 2], axis=0)
    pairs += np.arange(len(pairs), dtype=np.int32)[:, None]
    return Alignments(starts[offsets_of(counts)], pairs, scores, second_scores)


def map_row(protein: Map, content_hash: str) -> dict[str, Any]:
    arrays = {name: getattr(protein, name) for name in ("ca", "cb", "scores", "distances")}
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
        "name": _storable(protein.id),
        "source": _storable(protein.source),
        "format": protein.format,
        "label": protein.label,
        "notes": json.dumps(protein.notes),
        "numbering": None if protein.numbering is None else protein.numbering.astype(NUMBERING).tobytes(),
    }


def _storable(text: str) -> str:
    """A file's name may hold bytes that are no UTF-8, which SQLite does not take."""
    return text.encode(errors="backslashreplace").decode()


def read_map(row: Mapping[str, Any]) -> Map:
    """From a row of `queries` joined to its row of `maps`."""
    with np.load(io.BytesIO(zlib.decompress(row["arrays"]))) as arrays:
        return Map(
            row["name"],
            row["kind"],
            **arrays,
            sequence=row["sequence"],
            numbering=None if row["numbering"] is None else np.frombuffer(row["numbering"], NUMBERING),
            source=row["source"],
            format=row["format"],
            label=row["label"],
            notes=tuple(json.loads(row["notes"])),
        )


def column_types(hits: Hits) -> str:
    return json.dumps({name: column.dtype.str for name, column in hits.columns.items()})


def hit_values(hits: Hits) -> dict[str, list[Any]]:
    """The columns of the table `hits`. The query's name is not one, so that any query may share them."""
    counts, blocks = to_blocks(hits.alignments)
    return {
        **{name: column.tolist() for name, column in hits.columns.items() if name != "query"},
        "second_score": hits.alignments.second_scores.tolist(),
        "alignment": [blocks[a:b] for a, b in pairwise((offsets_of(counts) * _BLOCK_BYTES).tolist())],
    }


def write_hits(connection: sqlite3.Connection, answer: int, values: Mapping[str, Sequence[Any]]) -> None:
    add_hit_columns(connection, list(values))
    connection.executemany(
        f"INSERT INTO hits (answer, {', '.join(map(quoted, values))}) VALUES (?{', ?' * len(values)})",
        zip(repeat(answer), *values.values(), strict=False),
    )


def read_hit_values(
    connection: sqlite3.Connection, answer: sqlite3.Row, where: str = "1", parameters: Sequence[Any] = ()
) -> dict[str, Sequence[Any]]:
    """The inverse of `write_hits`, for the hits of a row of `answers` that meet a condition."""
    names = [name for name in json.loads(answer["columns"]) if name != "query"] + [
        "second_score",
        "alignment",
    ]
    rows = connection.execute(
        f"SELECT {', '.join(map(quoted, names))} FROM hits WHERE answer = ? AND {where} ORDER BY rank",
        (answer["id"], *parameters),
    ).fetchall()
    return dict(zip(names, zip(*rows, strict=True), strict=True)) if rows else dict.fromkeys(names, ())


def as_hits(query: Map, answer: sqlite3.Row, values: Mapping[str, Sequence[Any]]) -> Hits:
    blobs = values["alignment"]
    values = {**values, "query": [query.id] * len(blobs)}
    columns = {name: np.array(values[name], dtype) for name, dtype in json.loads(answer["columns"]).items()}
    counts = np.array(list(map(len, blobs)), np.int64) // _BLOCK_BYTES
    scores = (np.array(values[name], float) for name in ("aligner_score", "second_score"))
    return Hits(query, columns, from_blocks(counts, b"".join(blobs), *scores), json.loads(answer["info"]))


def read_scores(connection: sqlite3.Connection, answer: int) -> dict[int, np.ndarray]:
    rows = connection.execute(
        "SELECT domain, scores FROM domains WHERE answer = ? ORDER BY domain", (answer,)
    )
    return {domain: np.frombuffer(scores, "<f8") for domain, scores in rows}
