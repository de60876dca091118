"""A whole search: many queries, a few of them under way at a time, answered in their order."""

from __future__ import annotations

import logging
import os
import uuid
from collections import deque
from collections.abc import Callable, Generator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, closing
from dataclasses import asdict, replace
from importlib.metadata import version
from itertools import islice
from typing import Any

from ccframe.inputs import load
from ccframe.model import CcframeError, Hits, InputError, Map, OptionError, PluginError
from ccframe.plugin import LoadOptions, Registry, default_registry
from ccframe.processes import usable_cores
from ccframe.search.choices import Choices, counting_number
from ccframe.search.exclusions import Exclusions, ExclusionsLike
from ccframe.search.method import Method
from ccframe.search.pipeline import Pipeline, Status
from ccframe.search.provenance import Keys
from ccframe.search.queries import Queries, Query
from ccframe.search.summary import Summary
from ccframe.search.targets import Libraries, Targets
from ccframe.search.workers import Workers
from ccframe.store.index import Index
from ccframe.store.index_recorder import Recorder

Progress = Callable[[float, int | None], None]

_PROGRESS_SECONDS = 0.1
_log = logging.getLogger("ccframe")


def search(
    query: Any, library: Libraries, *, load_options: LoadOptions | None = None, **keywords: Any
) -> Hits:
    """The best templates for one query: a Map, or anything that `load` takes.

    The keywords are those of `search_many`.
    """
    if isinstance(query, list | tuple) and any(isinstance(each, str | os.PathLike | Map) for each in query):
        raise InputError("search takes one query; search_many takes several")
    options = load_options or LoadOptions()
    protein = load(query, registry=keywords.get("registry"), **asdict(replace(options, range=None)))
    only_range = LoadOptions(range=options.range)
    (hits,) = search_many([protein], library, load_options=only_range, on_error=_raise, **keywords)
    return hits


def search_many(
    queries: Any,
    library: Libraries,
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
    choices: `top`, `aligner`, `scorer`, `mode`, `evalue` and the other fields of `Choices`.
    """
    registry = registry or default_registry()
    method = Method.of(Choices.of(choices), registry)
    if threads is not None and scheduler is not None:
        raise OptionError("a Dask scheduler's workers have their own threads, so give one or the other")
    count = usable_cores() if threads is None else counting_number("threads", threads)
    inputs = Queries(queries, load_options or LoadOptions(), registry, shard)
    pipeline = Pipeline(method, Targets.of(library), Exclusions.of(exclude))

    def answers() -> Generator[Hits, None, None]:
        with ExitStack() as stack:
            record = None if db is None else _record(stack, db, pipeline, inputs, recompute)
            workers = stack.enter_context(closing(_workers(count, scheduler)))
            summary = Summary(pipeline, db, complete=shard is None)
            for outcome in stack.enter_context(
                closing(_outcomes(pipeline, inputs, workers, record, progress))
            ):
                if isinstance(outcome, Hits):
                    summary.add(outcome)
                    yield outcome
                else:
                    summary.skipped += 1
                    if record:
                        record[0].skipped += 1
                    (on_error or _warn)(outcome)
            # A shard without queries is finished too, but a search that only failed leaves no trace.
            if record and (summary.queries or (shard and not summary.skipped)):
                record[0].finish()
            summary.tell()

    return answers()


def _outcomes(
    pipeline: Pipeline,
    queries: Queries,
    workers: Workers,
    record: tuple[Recorder, Keys] | None,
    progress: Progress | None,
) -> Generator[Hits | InputError | PluginError, None, None]:
    """Each query has a thread to lead it through its stages, while this one loads and its caller writes."""
    leaders = ThreadPoolExecutor(workers.most_queries, "ccframe-query")
    pending: deque[tuple[Future[Hits], Status, bool]] = deque()
    total, done = queries.count() if progress else None, 0
    remaining = iter(queries)
    try:
        while True:
            for query in islice(remaining, max(workers.window() - len(pending), 0)):
                status, future = Status(), Future[Hits]()
                workers.queries = len(pending) + 1
                if isinstance(query, Query):
                    future = leaders.submit(pipeline.hits, query, workers, record, status)
                else:
                    future.set_exception(query)
                pending.append((future, status, not isinstance(query, Query) or query.place[1] == 0))
            if not pending:
                return
            workers.queries = len(pending)
            future, status, opens_file = pending.popleft()
            while progress and not wait([future], _PROGRESS_SECONDS).done:
                progress(done + (0.9 * status.search.progress if status.search and opens_file else 0), total)
            done += opens_file
            if progress:
                progress(done, total)
            try:
                outcome: Hits | InputError | PluginError = future.result()
            except (InputError, PluginError) as error:
                outcome = error
            yield outcome
    finally:
        leaders.shutdown(wait=False, cancel_futures=True)


def _workers(threads: int, scheduler: Any) -> Workers:
    if scheduler is None:
        return Workers(threads)
    from ccframe.search.cluster import Cluster

    return Cluster(scheduler)


def _record(
    stack: ExitStack, db: str | os.PathLike[str], pipeline: Pipeline, queries: Queries, recompute: bool
) -> tuple[Recorder, Keys]:
    keys = Keys(pipeline.method, pipeline.targets)
    index = stack.enter_context(closing(Index(db)))
    index.check_writable()
    run = {
        "key": keys.shards(queries.paths, queries.shards) if queries.shards > 1 else uuid.uuid4().hex,
        "version": version("ccframe"),
        "inputs": queries.paths,
        "shards": queries.shards,
        "settings": keys.settings,
        "plugins": keys.plugins,
        "libraries": keys.libraries,
    }
    return Recorder(index, run, queries.shard, recompute), keys


def _warn(error: CcframeError) -> None:
    _log.warning("a query was skipped: %s", error)


def _raise(error: CcframeError) -> None:
    raise error
