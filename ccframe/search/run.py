"""A whole search: many queries, a few of them under way at a time, answered in their order."""

from __future__ import annotations

import os
import uuid
from collections.abc import Callable, Generator
from contextlib import ExitStack, closing
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any

from ccframe.inputs import load
from ccframe.inputs.assemblies import ComplexQueries, load_complex
from ccframe.inputs.exclusions import Exclusions, ExclusionsLike
from ccframe.inputs.queries import Queries, Query, Skipped, stop, warn_skipped
from ccframe.model import CcframeError, Hits, InputError, Map
from ccframe.model.info import version
from ccframe.plugin import LoadOptions, Registry, default_registry
from ccframe.scheduling import in_order, start_workers, thread_count
from ccframe.search.method import Method
from ccframe.search.pipeline import Pipeline
from ccframe.search.request import Request
from ccframe.search.reuse import Keys
from ccframe.search.summary import Summary
from ccframe.store.index import Index
from ccframe.store.index_recorder import Recorder
from ccframe.store.targets import Libraries, Targets

Progress = Callable[[float, int | None], None]


def search(
    query: Any, library: Libraries, *, load_options: LoadOptions | None = None, **keywords: Any
) -> Hits:
    """The best templates for one query: a Map, or anything that `load` takes.

    The keywords are those of `search_many`.
    """
    if isinstance(query, list | tuple) and any(isinstance(each, str | os.PathLike | Map) for each in query):
        raise InputError("search takes one query; search_many takes several")
    options = load_options or LoadOptions()
    if keywords.get("complex"):
        query = load_complex(query, registry=keywords.get("registry"), **asdict(options))
        (hits,) = search_many([query], library, on_error=stop, **keywords)
        return hits
    protein = load(
        query,
        registry=keywords.get("registry"),
        **asdict(replace(options, range=None).for_mode(keywords.get("mode", "default"))),
    )
    only_range = LoadOptions(range=options.range)
    (hits,) = search_many([protein], library, load_options=only_range, on_error=stop, **keywords)
    return hits


def search_many(
    queries: Any,
    library: Libraries | Targets,
    *,
    db: str | os.PathLike[str] | None = None,
    recompute: bool = False,
    exclude: Exclusions | ExclusionsLike | None = None,
    threads: int | None = None,
    scheduler: Any = None,
    shard: tuple[int, int] | None = None,
    load_options: LoadOptions | None = None,
    on_error: Callable[[CcframeError], None] | None = None,
    progress: Progress | None = None,
    registry: Registry | None = None,
    **choices: Any,
) -> Generator[Hits, None, None]:
    """Each query's hits, in the order of the input. Queries are read and searched as hits are asked for.

    queries: paths of files, folders and archives, Maps, or other objects that `load` takes.
    library: a Library or its path, a list of those, or a MapSet.
    db: a results index to answer from and to write to; `recompute` only writes.
    exclude: template ids, or those by query id, or a file that lists them.
    threads: by default, one for each core. `scheduler` is a Dask address or Client to use instead.
    shard: (i, n) searches the ith of every n files, counting from 1.
    on_error: is told why a query is skipped. By default that is logged as a warning.
    progress: is told how many files are done, and of how many if that is known.
    choices: `top`, `aligner`, `scorer`, `mode`, `evalue` and the other fields of `Request`.
    """
    registry = registry or default_registry()
    method = Method.of(Request.of(choices), registry)
    count = thread_count(threads, scheduler)
    options = load_options or LoadOptions()
    read = ComplexQueries if method.request.complex else Queries
    inputs = read(queries, options.for_mode(choices.get("mode", "default")), registry, shard, count)
    pipeline = Pipeline(method, Targets.of(library, threads), Exclusions.of(exclude))

    def answers() -> Generator[Hits, None, None]:
        with ExitStack() as stack:
            record = None
            if db is not None:
                index = stack.enter_context(closing(Index(db)))
                record = _record(index, pipeline, inputs, options, exclude, recompute)
            workers = stack.enter_context(closing(start_workers(count, scheduler)))
            summary = Summary(pipeline, db, complete=shard is None)
            tell = _by_files(progress, inputs.count()) if progress else None
            distinct = (each for each in inputs if isinstance(each, Skipped) or not each.is_copy)
            outcomes = in_order(partial(pipeline.outcome, workers, record), distinct, workers, tell)
            for outcome in stack.enter_context(closing(outcomes)):
                if isinstance(outcome, Skipped):
                    summary.skipped += 1
                    if record:
                        record[0].skip(outcome.place, outcome.name, str(outcome.error))
                    (on_error or warn_skipped)(outcome.error)
                else:
                    summary.add(outcome)
                    yield outcome
            # A shard without queries is finished too, but a search that only failed leaves no trace.
            if record and (summary.queries or (shard and not summary.skipped)):
                record[0].finish()
            summary.tell()

    return answers()


def _record(
    index: Index, pipeline: Pipeline, queries: Queries, options: LoadOptions, exclude: Any, recompute: bool
) -> tuple[Recorder, Keys]:
    keys = Keys(pipeline.method, pipeline.targets)
    index.check_writable()
    files = [
        each for each in (*queries.paths, options.sequence, exclude) if isinstance(each, str | os.PathLike)
    ]
    repeat = {  # all that it takes to search a stored query again
        "key": keys.search,
        "request": {
            **asdict(pipeline.method.request),
            "options": {name: keys.settings["options"][name] for name in pipeline.method.request.options},
        },
        "range": options.range,
        "exclude": {query: sorted(ids) for query, ids in pipeline.exclusions.templates.items()},
    }
    run = {
        "key": keys.shards(queries.paths, queries.shards) if queries.shards > 1 else uuid.uuid4().hex,
        "version": version(),
        "inputs": queries.paths,
        "files": [str(Path(each).absolute()) for each in files if os.path.exists(each)],  # noqa: PTH110
        "shards": queries.shards,
        "settings": {**keys.settings, "repeat": repeat},
        "plugins": keys.plugins,
        "libraries": keys.libraries,
    }
    return Recorder(index, run, queries.shard, recompute), keys


def _by_files(progress: Progress, total: int | None) -> Callable[[Query | Skipped, float], None]:
    """Progress counts files, each by its first query."""
    done = 0

    def tell(query: Query | Skipped, share: float) -> None:
        nonlocal done
        share *= query.place[1] == 0
        progress(done + share, total)
        done += int(share)

    return tell
