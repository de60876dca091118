"""Finds a file's loader, and applies the options that are the same for every format."""

from __future__ import annotations

import logging
import os
import re
from collections.abc import Iterable
from dataclasses import fields, replace
from typing import Any

from ccframe.inputs.archives import is_tar
from ccframe.inputs.complexes import with_cleavage_notes
from ccframe.inputs.databases import Databases
from ccframe.inputs.fasta import Record
from ccframe.inputs.files import InputFile, iter_sources
from ccframe.inputs.ids import Ids, id_of
from ccframe.inputs.notes import Notes
from ccframe.inputs.prediction import BadRecord, is_sequence_file, predicted, with_records
from ccframe.inputs.records import EVERY_ROW
from ccframe.inputs.selection import select
from ccframe.inputs.sequences import covered, find_sequence, with_sequence
from ccframe.model import CcframeError, InputError, Map, OptionError, PluginError
from ccframe.model.assembly import Assembly
from ccframe.plugin import Loader, LoadOptions, Registry, Source, default_registry

_log = logging.getLogger("ccframe")
_DEFAULTS = LoadOptions()

# What people most often bring by mistake.
_NOT_MAPS = {
    r"\s*\Z": "the file is empty",
    r"\s*<": "a web page or XML, not a map or a structure; did a download fail?",
    r"[A-Z]{20,}\n[A-Z\n-]*\Z": "an alignment without names; give its first sequence as FASTA",
    r"(.*\n){1,20}>.*\n[A-Z]{20}": "FASTA, but with other text before its first >name",
    r"(?s)PK\x03\x04.*/data\.pkl": "a PyTorch file, which is not read; save the contacts with numpy.save",
    r"(?s)PK\x03\x04.*\.(xml|rels)": "a workbook or a document; save the pairs as CSV",
    r"FCMP": "Foldcomp's format; in ccframe's source folder, `pip install ./plugins/ccframe-foldcomp`",
    r"PK\x03\x04": "a damaged or truncated zip file, or one within an archive",
    r"(?s).{0,2}(.\x00){8}": "UTF-16 text or binary data; save text as UTF-8",
}


def load(what: Any, *, id: str | None = None, registry: Registry | None = None, **options: Any) -> Map:
    """The one protein in a file, an array, a sparse matrix, a sequence, or a Biopython or gemmi object.

    `options` are the fields of `LoadOptions`. For a complex, choose a `chain` or use `load_all`.
    """
    chosen, registry = _options(options), registry or default_registry()
    items = list(_items(what, chosen, registry))
    if len(records := [item for item in items if isinstance(item, Record)]) > 1:  # before predicting any
        raise InputError(f"{what}: several sequences where one is needed ({_listed(records)})")
    first, *others = maps = _maps(items, chosen, registry, id)
    if others:
        ids = _listed(maps)
        if any(protein.source != first.source for protein in others):
            raise InputError(f"{what}: {len(maps)} proteins where one is needed ({ids}); name one file")
        if len({protein.own_numbering()["chain"][0] for protein in maps}) < len(maps):
            raise InputError(
                f"{what}: {len(maps)} proteins where one is needed ({ids}); save each on its own"
            )
        raise InputError(
            f"{first.source or 'the structure'}: {len(maps)} protein chains where one is needed ({ids}); "
            "choose with --chain, or chain= in Python"
        )
    return first


def load_all(
    what: Any, *, id: str | None = None, registry: Registry | None = None, **options: Any
) -> list[Map]:
    """Every protein chain in a file, a folder, an archive, or an object that `load` takes."""
    chosen, registry = _options(options), registry or default_registry()
    return _maps(_items(what, chosen, registry), chosen, registry, id)


def _options(given: dict[str, Any]) -> LoadOptions:
    known = [option.name for option in fields(LoadOptions)]
    if unknown := sorted(set(given) - set(known)):
        raise OptionError(f"unknown load option {unknown[0]!r}; choose from {', '.join(known)}")
    return LoadOptions(**given)


def _listed(proteins: list[Any]) -> str:
    return ", ".join(protein.id for protein in proteins[:8]) + (", ..." if len(proteins) > 8 else "")


def _items(what: Any, options: LoadOptions, registry: Registry) -> Iterable[Any]:
    is_path, databases = isinstance(what, str | os.PathLike), Databases(registry, options)
    items = iter_sources(what, maps_first=bool(options.sequence), databases=databases) if is_path else [what]
    return with_records(items, options, registry)


def _maps(items: Iterable[Any], options: LoadOptions, registry: Registry, id: str | None = None) -> list[Map]:
    maps: list[Map] = []
    bad: list[Any] = []
    ids = Ids()
    for item in predicted(items, options, registry):
        if isinstance(item, BadRecord):
            bad.append(item.content)
        elif isinstance(item, InputFile):
            maps += ids.distinct(load_source(replace(item.read(), id=id or item.id), options, registry))
        else:
            maps += ids.distinct(_from_object(item, options, id))
    if bad and not maps:
        raise bad[0]
    for error in bad:
        _log.warning("%s; skipped", error)
    return maps


def _from_object(what: Any, chosen: LoadOptions, id: str | None) -> list[Map]:
    from ccframe.loaders.objects import from_object

    if isinstance(what, Assembly):
        raise InputError(f"{what.id} is a complex; give complex=True, or one of its chains()")
    is_map = isinstance(what, Map)
    source = Source(id or (what.id if is_map else "query"), id or f"the {type(what).__name__}", b"")
    sequence = find_sequence(chosen.sequence, source.id)
    if is_map:
        maps = [replace(what, id=id) if id else what]
    else:
        maps = from_object(what, source, replace(chosen, sequence=sequence))
    maps = _finish(maps, source, chosen, sequence)
    if not is_map:
        _report(maps)
    return maps


def load_source(
    source: InputFile | Source,
    options: LoadOptions = _DEFAULTS,
    registry: Registry | None = None,
    *,
    quiet: bool = False,
) -> list[Map]:
    """Every protein chain in one file. What was inferred is logged, unless `quiet`."""
    if isinstance(source, InputFile):
        source = source.read()
    registry = registry or default_registry()
    if is_sequence_file(source, options, registry):
        return _maps(
            _items(InputFile(source.name, source.data, source.id), options, registry), options, registry
        )
    loader = _loader_of(source, options, registry)
    sequence = find_sequence(options.sequence, source.id)
    if options.sequence and sequence is None:  # the id may name its folder too
        sequence = find_sequence(options.sequence, id_of(source.name))
    try:
        maps = loader.load(source, replace(options, sequence=sequence and covered(sequence)))
    except CcframeError:
        raise
    except Exception as error:
        raise _failure(loader, source, error) from error
    if not maps:
        raise source.error("there is no protein in it")
    maps = [replace(protein, source=source.name, format=protein.format or loader.name) for protein in maps]
    maps = _finish(maps, source, options, sequence)
    if not quiet:
        _report(maps)
    return maps


def _loader_of(source: Source, options: LoadOptions, registry: Registry) -> Loader:
    if options.format and options.format != EVERY_ROW:
        return registry.loaders.choose(options.format)
    if is_tar(source.data):  # a loader would claim the first file in it
        raise source.error("a tar archive within an archive, or named like a structure; unpack or rename it")
    claims = {}
    for name, loader in registry.loaders.items():
        try:
            claims[name] = loader.recognise(source)
        except Exception as error:
            # One plugin that chokes on other formats must not keep them all from loading.
            _log.warning("%s", _failure(loader, source, error))
    surest = max(claims.values(), default=0)
    best = [name for name, claim in claims.items() if claim and claim == surest]
    if len(best) > 1:
        raise source.error(f"the loaders {' and '.join(best)} both claim it; choose with --input-format")
    if not best:
        causes = (cause for pattern, cause in _NOT_MAPS.items() if re.match(pattern, source.head))
        raise source.error(next(causes, "not a map or a structure in any format that ccframe knows"))
    return registry.loaders[best[0]]


def _failure(loader: Loader, source: Source, error: Exception) -> PluginError:
    return PluginError(f"{source.name}: the {loader.name} loader failed: {type(error).__name__}: {error}")


def _finish(maps: list[Map], source: Source, options: LoadOptions, sequence: str | None) -> list[Map]:
    if options.sequence:
        if sequence is None and any(protein.sequence is None for protein in maps):
            raise source.error(f"none of the sequences in {options.sequence} is called {source.id}")
        if sequence is not None:
            maps = [with_sequence(protein, sequence, source) for protein in maps]
    return select(with_cleavage_notes(maps), options, source.name)


def _report(maps: list[Map]) -> None:
    notes = Notes()
    for protein in maps:
        notes.add(protein.id, *protein.notes)
    notes.tell_the_rest()
