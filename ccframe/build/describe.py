"""Joins what tables, files and an earlier library say of the templates: labels, descriptions and taxa."""

from __future__ import annotations

import logging
from collections.abc import Iterable, Mapping

import numpy as np

from ccframe.build.ingest import Ingest
from ccframe.build.labels import checked_scheme, read_labels, scheme_of
from ccframe.inputs.files import PathLike
from ccframe.model import Classification, InputError
from ccframe.model.classification import Taxonomy
from ccframe.model.ragged import Ragged, Texts
from ccframe.store.library import Contents, Library
from ccframe.store.library_maps import PackedMaps

Labels = PathLike | Iterable[PathLike] | Mapping[str, str] | Classification

_log = logging.getLogger("ccframe")


def table_of(labels: Labels | None, scheme: str | None) -> Classification:
    if isinstance(labels, Classification):
        return labels
    if isinstance(labels, Mapping):
        return Classification(checked_scheme(scheme) or scheme_of(labels.values()), labels)
    return read_labels(labels or (), scheme)


def check_scheme(library: Library, table: Classification) -> None:
    held = library.classification.scheme
    # A plain table's numbers may well be CATH's or ECOD's, but SCOPe's labels would have been recognised.
    fitting = {held} if held == "scope" and table.labels else {held, "plain"}
    if held != "plain" and table.scheme not in fitting and library.labelled:
        raise InputError(f"{library.path} holds {held} labels, which do not go with {table.scheme} ones")


def has_news(table: Classification, library: Library) -> bool:
    """Whether adding the table to the library might change it."""
    held, ids = library.classification, library.ids
    return (
        any(held.labels.get(id) != table.labels[id] for id in ids if id in table.labels)
        or any(held.names.get(label) != name for label, name in table.names.items())
        or any(getattr(library[id], k) != v for id in ids for k, v in table.molecules.get(id, {}).items())
        or any(table.taxonomy.get(taxon, row) != row for taxon, row in library.taxonomy.items())
    )


def described(
    maps: PackedMaps, table: Classification, ingest: Ingest | None, old: Library | None
) -> Contents:
    """A table goes before the old library, and that before what a file states."""
    ids, held = list(maps.ids), old.classification if old else Classification()
    scheme, labels = _labels(ids, table, ingest.stated_labels if ingest else {}, held)
    taxids, taxnames = maps.table["taxids"].rows.tolist(), list(Texts(maps.table["taxnames"]))
    descriptions = list(Texts(maps.table["descriptions"]))
    for index, id in enumerate(ids):
        if about := table.molecules.get(id):
            is_same_taxon = about.get("taxid", taxids[index]) == taxids[index]
            descriptions[index] = about.get("description", descriptions[index])
            taxnames[index] = about.get("taxname", taxnames[index] * is_same_taxon)
            taxids[index] = about.get("taxid", taxids[index])
    named = {taxon: (0, name) for taxon, name in zip(taxids, taxnames, strict=True) if name}
    known = table.taxonomy, old.taxonomy if old else {}, ingest.stated_taxonomy if ingest else {}, named
    taxonomy = _above(set(taxids) - {0}, known)
    taxnames = [name or taxonomy.get(taxon, (0, ""))[1] for taxon, name in zip(taxids, taxnames, strict=True)]
    columns = {
        "descriptions": Texts.of(descriptions).pieces,
        "taxids": Ragged(np.arange(len(ids) + 1), np.array(taxids, np.uint32)),
        "taxnames": Texts.of(taxnames).pieces,
    }
    classification = Classification(scheme, labels, {**held.names, **table.names}, taxonomy=taxonomy)
    return Contents(PackedMaps({**maps.table, **columns}), classification, dict(old.documents) if old else {})


def _labels(
    ids: list[str], table: Classification, stated: dict[str, str], old: Classification
) -> tuple[str, dict[str, str]]:
    scheme = old.scheme if table.scheme == "plain" else table.scheme
    labels = {**old.labels, **{id: table.labels[id] for id in ids if id in table.labels}}
    is_cath50 = stated and all(id.startswith("af_") and id.endswith(label) for id, label in stated.items())
    theirs = "cath" if is_cath50 else scheme_of(stated.values())
    if scheme == "plain":
        scheme = scheme_of(labels.values()) if labels else theirs
    if scheme == theirs:
        labels = stated | labels
    if (table.labels or labels) and (missing := [id for id in ids if id not in labels]):
        _log.warning("%d of %d templates have no label, such as %s", len(missing), len(ids), missing[0])
    return scheme, labels


def _above(taxa: set[int], known: tuple[Taxonomy, ...]) -> Taxonomy:
    """These taxa and their ancestors, with the first parent and the first name that are known of each."""
    taxonomy: dict[int, tuple[int, str]] = {}
    for taxon in taxa:
        while taxon and taxon not in taxonomy:
            rows = [each[taxon] for each in known if taxon in each]
            parent = next((parent for parent, _ in rows if parent), 0)
            taxonomy[taxon] = parent, next((name for _, name in rows if name), "")
            taxon = parent
    return taxonomy
