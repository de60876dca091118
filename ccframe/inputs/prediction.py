"""Turns the sequences among a command's inputs into maps, with a predictor plugin.

It takes two lazy steps, so that a shard can choose its records between them: `with_records`, `predicted`.
"""

from __future__ import annotations

import logging
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

from ccframe.inputs.fasta import Record, holds_fasta
from ccframe.inputs.files import InputFile
from ccframe.inputs.ids import Ids, claim
from ccframe.inputs.prediction_cache import PredictionCache
from ccframe.inputs.records import EVERY_ROW, holds_sequences, read_records, record_of
from ccframe.model import CcframeError, InputError, Map, PluginError
from ccframe.plugin import LoadOptions, Predictor, Registry, Source
from ccframe.processes import usable_cores

_NO_PREDICTOR = (
    "a sequence needs a contact predictor: install one with `pip install ./plugins/ccframe-esm` "
    "in ccframe's source folder (the sequence of a map goes with --sequence)"
)

_HEAD_BYTES = 8192  # more than the longest sequence that a pair list may begin with
_BATCH_RESIDUES = 2000  # for each thread: some seconds' work, which is all that an interruption loses
_log = logging.getLogger("ccframe")


class BadRecord(InputFile):
    """Stands for a record that is no protein's sequence. The rest of its file is still good."""


def is_sequence_file(source: Source, options: LoadOptions, registry: Registry) -> bool:
    if options.format not in (None, EVERY_ROW) or not holds_sequences(source.head[:_HEAD_BYTES]):
        return False
    for loader in registry.loaders.values():  # some formats of maps begin with the sequence
        with suppress(Exception):
            if loader.recognise(source):
                return False
    return True


def with_records(items: Iterable[Any], options: LoadOptions, registry: Registry) -> Iterator[Any]:
    """The items, with a Record for each sequence. What cannot be read is a file whose `read` says why.

    Of records and files that share an id, the later ones are renamed.
    """
    ids = Ids()
    for item in items:
        if (records := _records_in(item, options, registry)) is None:
            if isinstance(item, InputFile) and not isinstance(item.content, InputError):
                item = replace(item, distinct_id=ids.of(item.id, item.name))
            yield item
            continue
        name = item.name if isinstance(item, InputFile) else f"the {type(item).__name__}"
        try:
            if not registry.predictors:
                raise InputError(f"{name}: {_NO_PREDICTOR}")
            yield from (_distinct(record, ids.taken) for record in records)
        except InputError as error:
            yield InputFile(name, error)


def predicted(
    items: Iterable[Any], options: LoadOptions, registry: Registry, threads: int | None = None
) -> Iterator[Any]:
    """The items, with each Record replaced by its Map or by a BadRecord."""
    threads = threads or usable_cores()
    batch: list[Record] = []
    for item in items:
        if isinstance(item, Record):
            batch.append(item)
            if sum(len(record.text) for record in batch) < threads * _BATCH_RESIDUES:
                continue
        if batch:
            yield from _maps(batch, options, registry, threads)
            batch = []
        if not isinstance(item, Record):
            yield item
    if batch:
        yield from _maps(batch, options, registry, threads)


def _records_in(item: Any, options: LoadOptions, registry: Registry) -> Iterator[Record] | None:
    if not isinstance(item, InputFile):
        if not type(item).__module__.startswith("Bio.Seq"):  # a Seq, or a SeqRecord
            return None
        return iter([record_of(item, f"the {type(item).__name__}")])
    if isinstance(item.content, InputError):  # no such file, so it may be the letters themselves
        # In capitals only, or a mistyped folder with a long name would be searched as a protein.
        is_typed = re.fullmatch(r"[A-Z\s]+\*?", item.name) and holds_fasta(item.name)
        return iter([Record("query", "the sequence", item.name)]) if is_typed else None
    try:
        with item.open() as stream:
            head = Source(item.id, item.name, stream.read(_HEAD_BYTES))
    except InputError:
        return None  # loading it will say why
    if not is_sequence_file(head, options, registry):
        return None
    return read_records(item, head.text, every_row=options.format == EVERY_ROW)


def _distinct(record: Record, taken: dict[str, int]) -> Record:
    if (id := claim(record.id, taken)) == record.id:
        return record
    return replace(record, id=id, notes=(*record.notes, f"renamed, since there is another {record.id}"))


def fingerprint(options: LoadOptions, registry: Registry) -> str:
    """Text that changes when the maps of sequences would."""
    if not registry.predictors:
        return ""
    predictor, model = _chosen(options, registry)
    return f"{predictor.name} {predictor.version} {predictor.fingerprint(model)}"


def _chosen(options: LoadOptions, registry: Registry) -> tuple[Predictor, str]:
    predictor = registry.predictors.choose(options.predictor or next(iter(registry.predictors)))
    wanted: Any = options.predictor_model or "default"
    return predictor, predictor.models.get(wanted, wanted)


def _maps(batch: list[Record], options: LoadOptions, registry: Registry, threads: int) -> Iterator[Any]:
    predictor, model = _chosen(options, registry)
    outcomes = [_letters_or_error(record) for record in batch]
    cache = PredictionCache(fingerprint(options, registry))
    sequences = dict.fromkeys(each for each in outcomes if isinstance(each, str))
    matrices = {sequence: cache.get(sequence) for sequence in sequences}
    if missing := [sequence for sequence, matrix in matrices.items() if matrix is None]:
        for sequence, matrix in zip(missing, _predict(predictor, missing, model, threads), strict=True):
            matrices[sequence] = cache.put(sequence, matrix)
    name = f"{predictor.name} {model}"
    for record, outcome in zip(batch, outcomes, strict=True):
        for note in record.notes:
            _log.warning("%s: %s", record.id, note)
        if isinstance(outcome, InputError):
            yield BadRecord(record.source, outcome, record.id)
            continue
        yield Map(
            record.id,
            "probabilities",
            scores=matrices[outcome],
            sequence=outcome,
            source=record.source,
            format=f"sequence, predicted by {name}",
            predictor=name,
            **record.molecule._asdict(),
        )


def _letters_or_error(record: Record) -> str | InputError:
    try:
        return record.letters()
    except InputError as error:
        return error


def _predict(predictor: Predictor, sequences: list[str], model: str, threads: int) -> list[Any]:
    try:
        matrices = list(predictor.predict(sequences, model, threads))
        if [matrix.shape for matrix in matrices] != [(len(each),) * 2 for each in sequences]:
            raise ValueError("it must return an n by n matrix for each sequence of n letters")
        if not all(((matrix >= 0) & (matrix <= 1)).all() for matrix in matrices):
            raise ValueError("its numbers are not probabilities")
    except CcframeError:
        raise
    except Exception as error:
        cause = f"{type(error).__name__}: {error}"
        raise PluginError(f"the predictor {predictor.name} failed: {cause}") from error
    return matrices
