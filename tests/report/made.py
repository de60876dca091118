"""Hits made to order, for what a real search would not reliably give."""

import csv
import io
from dataclasses import replace

import numpy as np

from ccframe import Alignment, Alignments, Hits, Map
from ccframe.model.hit import Part
from ccframe.report import write


def protein(name, sequence):
    """A zigzag of the right length."""
    ca = np.array([[3.3 * i, 1.9 * (i % 2), 0.1 * i * i] for i in range(len(sequence))])
    return Map(name, "coordinates", ca=ca, cb=ca + np.array([0, 0, 1.5]), sequence=sequence)


def made_hits(query, templates, alignments, info=None, **columns):
    alignments = [Alignment(pairs) for pairs in alignments]
    ends = np.array([each.pairs[[0, -1]] if len(each) else np.full((2, 2), -1) for each in alignments])
    ends = ends.reshape(-1, 2, 2)
    columns = {
        "query": [query.id] * len(templates),
        "template": [template.id for template in templates],
        "rank": range(1, len(templates) + 1),
        "rc": np.linspace(0.9, 0.1, len(templates)),
        "qstart": ends[:, 0, 0],
        "qend": ends[:, 1, 0],
        "tstart": ends[:, 0, 1],
        "tend": ends[:, 1, 1],
        **columns,
    }
    arrays = {name: np.array(values) for name, values in columns.items()}
    arrays = {name: each.astype(object) if each.dtype.kind == "U" else each for name, each in arrays.items()}
    info = {"aligner": "made", "scorer": "rc", "representation": "smooth", **(info or {})}
    return Hits(query, arrays, Alignments.of(alignments), info, lambda hit: templates[hit.rank - 1])


def named_hits(names, query="q", **columns):
    templates = [protein(name, "ACDEF") for name in names]
    return made_hits(protein(query, "ACDEF"), templates, [[(0, 0), (1, 1), (3, 4)]] * len(names), **columns)


def split_hits(query, domains, ranges=None):
    """Each domain has four residues, and a list of hits, which are (template, label, E-value)."""
    rows = [
        (number, place, *hit) for number, own in enumerate(domains, 1) for place, hit in enumerate(own, 1)
    ]
    numbers, places, names, labels, evalues = zip(*rows, strict=True)
    hits = made_hits(
        protein(query, "ACDE" * len(domains)),
        [protein(name, "ACDE") for name in names],
        [[(4 * (number - 1) + k, k) for k in range(4)] for number in numbers],
        domain=numbers,
        domain_rank=places,
        label=labels,
        fold=[".".join(label.split(".")[:2]) for label in labels],
        evalue=evalues,
    )
    parts = []
    for index in range(len(domains)):
        own, positions = hits.take(hits.columns["domain"] == index + 1), np.arange(4) + 4 * index
        text = ranges[index] if ranges else hits.query.range_text(positions)
        parts.append(Part(index + 1, positions, text, own.columns["rc"], own[:1]))
    return replace(hits, parts=parts)


def written(hits, format="tsv", **options):
    stream = io.StringIO()
    write(hits, stream, format, **options)
    return stream.getvalue()


def rows_of(text):
    return list(csv.DictReader(io.StringIO(text), delimiter="\t"))


def permuted_hits(template, first):
    """A structure that starts at position `first` and comes round, aligned with the original."""
    order = np.roll(np.arange(len(template)), -first)
    sequence = "".join(template.sequence[k] for k in order)
    query = Map("permuted", "coordinates", ca=template.ca[order], cb=template.cb[order], sequence=sequence)
    return made_hits(query, [template], [list(enumerate(order))])


def tm_score_in(structure, hit):
    """Of a superposed file's two models as they lie, by the textbook's formula."""
    query, template = (
        np.array([residue["CA"][0].pos.tolist() for chain in model for residue in chain])
        for model in structure
    )
    i, k = hit.alignment.pairs.T
    d0 = 1.24 * (len(hit.positions) - 15) ** (1 / 3) - 1.8
    return (1 / (1 + ((query[i] - template[k]) ** 2).sum(axis=1) / d0**2)).sum() / len(hit.positions)
