"""Checks for plugin authors to call from their own tests. Each raises PluginError at the first fault.

They hold a plugin to what the search relies on, with small made-up proteins. They cannot tell whether
its results are any good.
"""

from __future__ import annotations

import pickle
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, get_args

import numpy as np

from ccframe.model import Alignment, Alignments, Columns, InputError, Map, MapSet, PluginError
from ccframe.plugin.aligner import Aligner
from ccframe.plugin.loader import Loader, LoadOptions, Source
from ccframe.plugin.predictor import Predictor
from ccframe.plugin.prefilter import Prefilter, Shortlist, candidates_of
from ccframe.plugin.registry import Registry
from ccframe.plugin.scoring import Batch, Scorer, Statistics
from ccframe.plugin.settings import Mode, Settings
from ccframe.plugin.templates import Templates

Options = Mapping[str, object] | None

_LENGTH = 48
_FOREIGN_FILES = (b"", b"\x89PNG\r\n\x1a\n\x00\xff", b"<html><body>Not found</body></html>\n", b"Dear all,\n")


def check_plugin(plugin: object, samples: Iterable[str | Path] = (), options: Options = None) -> None:
    """Check all that a module registers. `samples` are good, uncompressed files for its loaders."""
    registry, paths = Registry(), list(samples)
    registry.add(plugin, getattr(plugin, "__name__", "the plugin"))
    if not any(registry.families.values()):
        raise PluginError("the plugin registers nothing; are its hooks marked with @hookimpl?")
    for loader in registry.loaders.values():
        check_loader(loader, paths)
    for prefilter in registry.prefilters.values():
        check_prefilter(prefilter, options)
    for aligner in registry.aligners.values():
        check_aligner(aligner, options)
    for scorer in registry.scorers.values():
        check_scorer(scorer, options)
    for statistics in registry.statistics.values():
        check_statistics(statistics, options)
    for predictor in registry.predictors.values():
        check_predictor(predictor)


def check_loader(loader: Loader, samples: Iterable[str | Path]) -> None:
    """It reads the samples that it claims, claims no foreign file, and raises only InputError on damage."""
    with _checking("loader", loader):
        for data in _FOREIGN_FILES:
            _require(
                not loader.recognise(Source("file", "file", data)), f"it claims a file that holds {data!r}"
            )
        sources = [Source(Path(path).stem, str(path), Path(path).read_bytes()) for path in samples]
        claimed = [source for source in sources if loader.recognise(source)]
        _require(bool(claimed), "it recognises none of the sample files")
        for source in claimed:
            maps = loader.load(source, LoadOptions())
            _require(bool(maps) and all(isinstance(m, Map) for m in maps), "load must return a list of Maps")
            for matrix in (x for m in maps for x in (m.scores, m.distances) if x is not None):
                _require(np.array_equal(matrix, matrix.T, equal_nan=True), "a matrix is not symmetric")
            for data in _damaged(source.data):
                damaged = Source(source.id, source.name, data)
                try:
                    if loader.recognise(damaged):
                        loader.load(damaged, LoadOptions())
                except InputError:
                    continue
                except Exception as error:
                    raise _Fault(f"a damaged file raises {type(error).__name__}, not InputError") from error


def check_prefilter(prefilter: Prefilter, options: Options = None) -> None:
    """Its scores depend on no other template, and its index returns what it is asked for."""
    with _checking("prefilter", prefilter):
        settings = _settings(prefilter, options)
        for query, templates in _searches():
            with _given(query, templates):
                prefilter.prepare_templates(templates, settings)
                _check_stages(prefilter, prefilter.prepare_query(query, settings), templates, settings)
        pickle.dumps(prefilter)


def check_aligner(aligner: Aligner, options: Options = None) -> None:
    """Its alignments are valid, do not depend on batches, threads or processes, and higher is better."""
    with _checking("aligner", aligner):
        _require(aligner.needs in ("map", "coordinates"), "needs must be 'map' or 'coordinates'")
        _require(aligner.batch_size >= 1, "batch_size must be at least 1")
        settings = replace(_settings(aligner, options), aligner=aligner.name)
        _require(isinstance(aligner.fingerprint(settings), str), "fingerprint must return text")
        for query, templates in _searches(aligner.needs):
            with _given(query, templates):
                aligner.prepare_templates(templates, settings)
                _check_alignments(aligner, query, templates, settings)


def check_scorer(scorer: Scorer, options: Options = None) -> None:
    """It gives each alignment a finite number of its own, and prefers a protein's match to itself."""
    with _checking("scorer", scorer):
        settings = replace(_settings(scorer, options), scorer=scorer.name)
        for query, templates in _searches():
            with _given(query, templates):
                if scorer.objection(query, templates, settings) is None:
                    _check_scores(scorer, _batch(scorer, query, templates, settings), settings)


def check_statistics(statistics: Statistics, options: Options = None) -> None:
    """It returns the columns that it declares, with a row for each template."""
    with _checking("statistics backend", statistics):
        settings = _settings(statistics, options)
        for query, templates in _searches():
            with _given(query, templates):
                if statistics.objection(query, templates, settings) is None:
                    _check_columns(statistics, _batch(statistics, query, templates, settings), settings)


def check_predictor(predictor: Predictor, model: str | None = None) -> None:
    """A model, by default the fast one, gives symmetric probabilities whatever the batch and the threads."""
    with _checking("predictor", predictor):
        _require(set(predictor.models) == set(get_args(Mode)), "it must name a model for each mode")
        model = model or predictor.models["fast"]
        _require(predictor.fingerprint(model) == predictor.fingerprint(model), "its fingerprint changes")
        sequences = ["M", "ACDEFGHIKLMNPQRSTVWY" * 3, "MKXUBZOJVLAAGHHE", "M"]
        together = predictor.predict(sequences, model, 2)
        _require(len(together) == len(sequences), "it must return a matrix for each sequence")
        for sequence, matrix in zip(sequences, together, strict=True):
            _require(matrix.shape == (len(sequence),) * 2, "a matrix must have a row for each letter")
            _require(bool(((matrix >= 0) & (matrix <= 1)).all()), "its numbers are not probabilities")
            _require(np.allclose(matrix, matrix.T, atol=1e-5), "a matrix is not symmetric")
            alone = predictor.predict([sequence], model, 1)[0]
            _require(np.array_equal(matrix, alone), "a map depends on its batch, on threads, or on chance")


class _Fault(Exception):
    """A breach of the protocol, as opposed to a crash."""


def _require(holds: bool, fault: str) -> None:
    if not holds:
        raise _Fault(fault)


@contextmanager
def _checking(noun: str, member: Any) -> Iterator[None]:
    name = getattr(member, "name", None)
    try:
        _require(isinstance(name, str) and name.split() == [name], "its name must be one word")
        yield
    except Exception as error:
        cause = error if isinstance(error, _Fault) else f"{type(error).__name__}: {error}"
        raise PluginError(f"{noun} {name or type(member).__name__}: {cause}") from error


@contextmanager
def _given(query: Map, templates: Templates) -> Iterator[None]:
    """Structures come first, so a plugin that passed with them and fails now has met a map without atoms."""
    try:
        yield
    except Exception as error:
        structures = query.ca is not None and templates.maps.are_structures.all()
        if structures or (isinstance(error, _Fault) and "not finite" not in str(error)):
            raise
        side = "query" if query.ca is None else "template"
        raise _Fault(
            f"it works on structures, but fails when a {side} is a predicted map, "
            f"whose `.ca` and `.cb` are None ({type(error).__name__.strip('_')}: {error}). "
            "Use `.to_dense()`; or have an aligner say "
            "`needs = 'coordinates'`, and a scorer or statistics backend return an `objection`"
        ) from error


def _settings(member: Prefilter | Aligner | Scorer | Statistics, given: Options) -> Settings:
    values = {o.name: o.parse((given or {}).get(o.name, o.default)) for o in member.options}
    _require(len(values) == len(member.options), "two options have one name")
    return Settings(options=values)


def _check_alignments(aligner: Aligner, query: Map, templates: Templates, settings: Settings) -> None:
    prepared = aligner.prepare_query(query, settings)

    def align(indices: np.ndarray, aligner: Aligner = aligner) -> np.ndarray:
        alignments = aligner.align(prepared, templates, indices, settings)
        _require(isinstance(alignments, Alignments), "align must return Alignments")
        _require(len(alignments) == len(indices), "align must return one alignment for each index")
        rows = np.full((len(indices), 1 + len(query)), -1.0)
        for row, index, alignment in zip(rows, indices, alignments, strict=True):
            alignment.check(len(query), len(templates[index]))
            row[0] = alignment.score
            row[1 + alignment.pairs[:, 0]] = alignment.pairs[:, 1]
        return rows

    rows = _by_template(align, threads=not aligner.holds_gil)
    _require(bool(np.isfinite(rows).all()), "a score is not finite")
    _require_self_first(rows[:, 0])
    copy = pickle.loads(pickle.dumps(aligner))
    _require(np.array_equal(align(np.arange(1), copy), rows[:1]), "a pickled copy aligns differently")
    for name in aligner.align(prepared, templates, np.arange(len(templates)), settings).columns:
        _by_template(
            lambda indices, name=name: aligner.align(prepared, templates, indices, settings).column(name),
            threads=not aligner.holds_gil,
        )
    if isinstance(aligner, Shortlist):
        _check_stages(aligner, prepared, templates, settings)


def _check_stages(prefilter: Any, query: Any, templates: Templates, settings: Settings) -> None:
    stages = range(len(prefilter.stages(10_000, settings)))
    everything = candidates_of(prefilter, query, templates, len(templates), np.arange(0), settings)
    if everything is not None:
        scores = dict(zip(*everything, strict=True))
        some = candidates_of(prefilter, query, templates, 2, np.arange(1), settings)
        assert some is not None
        _require(0 in scores, "its index does not find the query itself")
        _require(len(some.indices) >= min(2, len(scores) - 1), "its index returns fewer than it is asked for")
        same = all(scores.get(index) == score for index, score in zip(*some, strict=True))
        _require(same, "a score of its index depends on what else is asked for")
    for stage in stages[everything is not None :]:
        _by_template(
            lambda indices, stage=stage: prefilter.screen(query, templates, indices, stage, settings)
        )


def _check_scores(scorer: Scorer, batch: Batch, settings: Settings) -> None:
    scores = _by_template(lambda indices: scorer.score(_part(batch, indices), settings))
    _require(bool(np.isfinite(scores).all()), "a score is not finite")
    _require_self_first(scores if scorer.higher_is_better else -scores)


def _check_columns(statistics: Statistics, batch: Batch, settings: Settings) -> None:
    scores = {"rc": batch.alignments.scores, "aligner_score": batch.alignments.scores}

    def per_pair(indices: np.ndarray) -> Columns:
        own = {name: column[indices] for name, column in scores.items()}
        return statistics.per_pair(_part(batch, indices), own, settings)

    columns = dict(per_pair(batch.indices))
    for name in columns:
        _by_template(lambda indices, name=name: per_pair(indices)[name])
    columns |= statistics.per_query(scores | columns, len(batch), settings)
    for name in statistics.columns:
        _require(name in columns, f"it declares the column {name}, but does not return it")
        _require(np.shape(columns[name]) == (len(batch),), f"the column {name} needs one value a template")


def _by_template(compute: Callable[..., np.ndarray], threads: bool = True) -> np.ndarray:
    """The results for all templates at once, which must be those for each alone."""
    indices = np.arange(len(_templates()))
    together = np.asarray(compute(indices))
    _require(together.shape[:1] == indices.shape, "it must return one result for each template")
    with ThreadPoolExecutor(3 if threads else 1) as pool:
        alone = np.concatenate(list(pool.map(compute, indices[::-1, None])))[::-1]
    same = (together == alone) | ((together != together) & (alone != alone))
    _require(bool(same.all()), "a result depends on the rest of the batch, on other threads, or on chance")
    return together


def _require_self_first(scores: np.ndarray) -> None:
    _require(scores[0] >= scores[1:3].max(), "an unrelated protein scores better than the query itself")


def _templates() -> Templates:
    """The query, two unrelated proteins as long, and the awkward cases that a real library has."""
    first, second, third, longer = (_coil(seed, _LENGTH + 20 * (seed == 3)) for seed in range(4))
    longer[:3] = longer[30:34] = np.nan
    traces = {
        "query": first,
        "unrelated": second,
        "also_unrelated": third,
        "partly_masked": longer,
        "without_contacts": np.arange(20)[:, None] * [3.8, 0, 0],
        "one_residue": first[:1],
    }
    maps = (Map(name, "coordinates", ca=ca, cb=ca, sequence="G" * len(ca)) for name, ca in traces.items())
    return Templates(MapSet.of(maps))


def _coil(seed: int, length: int) -> np.ndarray:
    """A self-avoiding walk that keeps close to its centre."""
    random = np.random.default_rng(seed)
    trace = np.zeros((1, 3))
    while len(trace) < length:
        steps = random.normal(size=(12, 3))
        places = trace[-1] + 3.8 * steps / np.linalg.norm(steps, axis=1, keepdims=True)
        clashes = (np.linalg.norm(places[:, None] - trace[:-1], axis=2) < 4.5).sum(axis=1)
        best = np.argmin(100 * clashes + np.linalg.norm(places - trace.mean(axis=0), axis=1))
        trace = np.vstack([trace, places[best]])
    return trace


def _searches(needs: str = "map") -> Iterator[tuple[Map, Templates]]:
    """A structure against structures; then, unless they are needed, with a predicted map on either side."""
    templates = _templates()
    yield templates[0], templates
    if needs != "coordinates":
        yield _predicted(templates[0]), templates
        mixed = (_predicted(each) if each.id == "also_unrelated" else each for each in templates.maps)
        yield templates[0], Templates(MapSet.of(mixed))


def _predicted(structure: Map) -> Map:
    return Map(structure.id, "probabilities", scores=0.9 * structure.to_dense("binary"))


def _batch(member: Scorer | Statistics, query: Map, templates: Templates, settings: Settings) -> Batch:
    """The query, aligned residue for residue and scored by r_c."""
    x, alignments = query.to_dense(), []
    for y in map(templates.dense, range(len(templates))):
        size = min(len(x), len(y)) if len(y) > 1 else 0  # an aligner may find nothing
        norms = np.linalg.norm(x) * np.linalg.norm(y)
        rc = min((x[:size, :size] * y[:size, :size]).sum() / norms, 1) if norms else 0
        alignments.append(Alignment(np.arange(size)[:, None].repeat(2, axis=1), rc))
    prepared = member.prepare_query(query, settings) if hasattr(member, "prepare_query") else None
    return Batch(query, x, templates, np.arange(len(templates)), Alignments.of(alignments), prepared)


def _part(batch: Batch, indices: np.ndarray) -> Batch:
    return replace(batch, indices=indices, alignments=batch.alignments.take(indices))


def _damaged(data: bytes) -> Iterator[bytes]:
    random = np.random.default_rng(0)
    for cut in random.integers(len(data), size=20):
        yield data[:cut]
        yield data[:cut] + data[cut + 1 :]
        yield data[:cut] + bytes([random.choice(list(b'-.x" \n\xff'))]) + data[cut + 1 :]
