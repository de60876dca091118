"""Writes a Foldseek database, by the layout that its makers describe."""

import io
import struct
from pathlib import Path

import numpy as np
from xopen import xopen

# Taxon: parent, name
TREE = {1: (1, "root"), 2: (1, "Bacteria"), 562: (2, "Escherichia coli"), 2759: (1, "Eukaryota")}
TREE |= {9606: (2759, "Homo sapiens"), 10090: (2759, "Mus musculus")}


def coordinates(ca, as_floats):
    if as_floats:
        return ca.T.astype("<f4").tobytes()
    axes = np.rint(ca.T.astype(float) * 1000).astype(int)
    return b"".join(struct.pack(f"<i{len(ca) - 1}h", axis[0], *np.diff(axis)) for axis in axes)


def squeezed(data):
    if len(data) < 60:
        return struct.pack("<I", len(data)) + data + b"\xff"
    with xopen(stream := _Kept(), "wb", format="zst", threads=0) as out:
        out.write(data)
    return struct.pack("<I", len(stream.getvalue())) + stream.getvalue() + b"\0"


class _Kept(io.BytesIO):
    def close(self):
        pass


def write_part(prefix, kind, entries, compressed=False, pieces=1):
    stored = [squeezed(data) if compressed else data + b"\0" for data in entries.values()]
    starts = np.cumsum([0, *map(len, stored)])
    rows = [
        f"{key}\t{start}\t{len(data) + 1}\n"
        for (key, data), start in zip(entries.items(), starts, strict=False)
    ]
    Path(f"{prefix}.index").write_text("".join(rows[::-1]))
    Path(f"{prefix}.dbtype").write_bytes(struct.pack("<I", kind | compressed << 31))
    for number, rows in enumerate(np.array_split(range(len(stored)), pieces)):
        Path(f"{prefix}.{number}" if pieces > 1 else prefix).write_bytes(
            b"".join(stored[row] for row in rows)
        )


def taxonomy():
    texts = [b"no rank\0", *(f"{name}\0".encode() for _, name in TREE.values())]
    count, node_of = len(TREE), np.full(max(TREE) + 1, -1, "<i4")
    node_of[list(TREE)] = range(count)
    nodes = (struct.pack("<iii4xQQ", at, taxon, TREE[taxon][0], 0, at + 1) for at, taxon in enumerate(TREE))
    tables = bytes(4 * (5 * count + 2 * count * (int(np.log2(2 * count)) + 1)))
    strings = struct.pack("<QII", sum(map(len, texts)), len(texts), len(texts)) + b"".join(texts)
    starts = np.cumsum([0, *map(len, texts[:-1])]).astype("<u4").tobytes()
    return b"".join(
        [struct.pack("<iQi", 2, count, max(TREE)), *nodes, node_of.tobytes(), tables, strings, starts]
    )


def write_database(prefix, files, binary_mapping=False, keep=None, **layout):
    """`files` has the Maps of each file, by its name. `keep` names the only chains to store."""
    rows = [(group, protein) for group, maps in enumerate(files.values()) for protein in maps]
    rows = {3 * key + 1: row for key, row in enumerate(rows)}
    maps = {key: protein for key, (_, protein) in rows.items() if keep is None or protein.id in keep}
    headers = {key: f"{each.id} {each.description}".strip().encode() + b"\n" for key, each in maps.items()}
    write_part(
        prefix, 0, {key: each.sequence.capitalize().encode() + b"\n" for key, each in maps.items()}, **layout
    )
    write_part(f"{prefix}_h", 12, headers, **layout)
    write_part(
        f"{prefix}_ca", 101, {key: coordinates(each.ca, key % 2) for key, each in maps.items()}, **layout
    )
    Path(f"{prefix}.lookup").write_text(
        "".join(f"{key}\t{each.id}\t{at}\n" for key, (at, each) in rows.items())
    )
    Path(f"{prefix}.source").write_text("".join(f"{at}\t{name}\n" for at, name in enumerate(files)))
    taxa = [(key, each.taxid) for key, (_, each) in rows.items() if each.taxid]
    as_bytes = bytes([19, 0, 23, 12, 1]) + np.array(taxa, "<u4").tobytes()
    as_text = "".join(f"{key}\t{taxon}\n" for key, taxon in taxa).encode()
    Path(f"{prefix}_mapping").write_bytes(as_bytes if binary_mapping else as_text)
    Path(f"{prefix}_taxonomy").write_bytes(taxonomy())
    return Path(prefix)


def example_files():
    """A complex of two chains, and three lone ones."""
    from dataclasses import replace

    import ccframe
    from ccframe import examples

    def chain(file, id, description, taxid):
        protein = ccframe.load(examples.STRUCTURES / f"{file}.pdb.gz")
        return replace(protein, id=id, description=description, taxid=taxid)

    return {
        "pair": [
            chain("1lfmA", "pair_A", "Cytochrome c", 9606),
            chain("1ard", "pair_B", "Zinc finger", 10090),
        ],
        "1paa": [chain("1paa", "1paa", "Zinc finger of ADR1", 562)],
        "1znf": [chain("1znf", "1znf", "", None)],
        "1m60": [chain("1m60A", "1m60", "Cytochrome c, =oxidised", 562)],
    }
