"""Writes hits in any format, query by query, so that a long run needs no more memory than a short one."""

from __future__ import annotations

import logging
import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from ccframe.inputs.notes import Notes
from ccframe.model import Hit, Hits, InputError, OptionError
from ccframe.outputs import Destination, Inputs, protecting, save
from ccframe.report import alignments, models, tables, terminal
from ccframe.report.columns import with_superposition
from ccframe.report.text import lines_of, printable, unique, word
from ccframe.report.verdict import verdicts

_ALIGNMENTS = {"fasta": alignments.fasta, "a3m": alignments.a3m, "pir": alignments.pir}
_MODELS = {
    "pdb": (models.threaded_models, models.as_pdb),
    "mmcif": (models.threaded_models, models.as_mmcif),
    "superposed-pdb": (models.superposed_models, models.as_pdb),
    "superposed-mmcif": (models.superposed_models, models.as_mmcif),
}
# The first ending is written, and all are understood, the later formats' first.
_ENDINGS = {
    "table": (".table.txt",),
    "tsv": (".tsv",),
    "json": (".json",),
    "blast": (".m8",),
    "fasta": (".fasta", ".fa", ".afa"),
    "a3m": (".a3m",),
    "pir": (".pir", ".ali"),
    "pdb": (".pdb",),
    "mmcif": (".cif", ".mmcif"),
    "superposed-pdb": (".superposed.pdb",),
    "superposed-mmcif": (".superposed.cif",),
}
FORMATS = tuple(_ENDINGS)

_log = logging.getLogger("ccframe")


def write(
    hits: Hit | Hits | Iterable[Hits],
    file: Destination = None,
    format: str | None = None,
    *,
    columns: Sequence[str] | None = None,
    by_fold: bool = False,
) -> None:
    """Write one hit, one query's hits or many queries' to a path, a stream or stdout.

    `format` is one of FORMATS, by default that of the path's ending, or else TSV. A folder, or a path
    that ends in a slash, gets a file for each query, or for each hit in the formats of models.
    `columns` chooses the columns, and `by_fold` keeps the best hit of each fold.
    """
    path = os.fspath(file) if isinstance(file, str | os.PathLike) else ""
    format = format or next((name for name in FORMATS[::-1] if path.lower().endswith(_ENDINGS[name])), "tsv")
    if format not in FORMATS:
        raise OptionError(f"unknown format {format!r}; choose from {', '.join(FORMATS)}")
    if columns is not None and (format in _ALIGNMENTS or format in _MODELS):
        raise OptionError(f"the {format} format has no columns to choose")
    if isinstance(hits, Hit):
        queries = _prepared([with_superposition(hits)], columns, by_fold=False, announce=False)
        format = "card" if format == "table" else format
    else:
        announce = format not in ("table", "json")  # the others have no place for a verdict or notes
        queries = _prepared([hits] if isinstance(hits, Hits) else hits, columns, by_fold, announce)
    with protecting() as inputs:
        queries = _protected(queries, inputs, templates=format in _ALIGNMENTS or format in _MODELS)
        if path.endswith(("/", os.sep)) or (path and Path(path).is_dir()):
            _fill_folder(Path(path), queries, format, columns)
        else:
            save(_pieces(queries, format, columns), file)


def _protected(queries: Iterable[Hits], inputs: Inputs, templates: bool) -> Iterator[Hits]:
    """The files that hits were made from are inputs, whether or not this command named them."""
    for hits in queries:
        inputs.add([hits.query.source, *(hit.template_map.source for hit in (hits if templates else ()))])
        yield hits


def _prepared(
    queries: Iterable[Hits], columns: Sequence[str] | None, by_fold: bool, announce: bool
) -> Iterator[Hits]:
    notes = Notes(logging.INFO, told=1)
    for hits in queries:
        hits = hits.by_fold() if by_fold else hits
        hits.check_names(columns or ())
        if announce and _log.isEnabledFor(logging.INFO):
            for verdict in verdicts(hits):
                _log.info("%s", printable(f"{hits.query.id}: {verdict}"))
            notes.add(printable(hits.query.id), *map(printable, hits.info.notes))
        yield hits
    notes.tell_the_rest()


def _pieces(queries: Iterable[Hits], format: str, columns: Sequence[str] | None) -> Iterable[str]:
    if format in ("table", "card"):
        layout = terminal.card if format == "card" else terminal.table
        return (lines_of(layout(hits, columns)) for hits in queries)
    if format == "json":
        return tables.as_json(queries, columns)
    if format in ("tsv", "blast"):
        return tables.separated(queries, columns, blast=format == "blast")
    remaining = iter(queries)
    hits = next(remaining, None)
    if next(remaining, None) is not None:
        raise OptionError(
            f"a {format} file holds one query; choose one, or name a folder, as in -o {format}/"
        )
    if not hits:
        raise InputError(f"there is no hit to write as {format}")
    if format in _ALIGNMENTS:
        return [lines_of(_ALIGNMENTS[format](hits))]
    if len(hits) > 1:
        _log.info("the model is that of the best hit; name a folder, as in -o models/, to get one for each")
    build, render = _MODELS[format]
    return [render(next(build([hits[0]])))]


def _fill_folder(folder: Path, queries: Iterable[Hits], format: str, columns: Sequence[str] | None) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    taken: set[str] = set()
    ending = _ENDINGS.get(format, _ENDINGS["table"])[0]
    for hits in filter(len, queries):
        if format in _MODELS:
            build, render = _MODELS[format]
            names = [f"{hits.query.id}_{hit.rank}_{hit.template}" for hit in hits]
            contents: Iterable[Iterable[str]] = ([render(model)] for model in build(list(hits)))
        else:
            names, contents = [hits.query.id], [_pieces([hits], format, columns)]
        for name, pieces in zip(names, contents, strict=True):
            save(pieces, folder / f"{unique(word(name), taken)}{ending}")
    _log.info("wrote %d files in %s", len(taken), folder)
