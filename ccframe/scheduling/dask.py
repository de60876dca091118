"""Running calls on a Dask cluster. Workers open the libraries themselves, so tasks are small."""

from __future__ import annotations

import importlib
import logging
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import CancelledError
from functools import partial
from typing import Any, TypeVar

from ccframe.model import CcframeError, OptionError, PluginError
from ccframe.plugin.provenance import package_of, source_digest
from ccframe.scheduling.workers import Call, Done, Job, Workers, pack, perform_sent

T = TypeVar("T")
R = TypeVar("R")

_TASKS_AHEAD = 2  # for each thread
_CALLS_PER_TASK = 8  # a task costs the scheduler a millisecond, which short calls would not repay
_MOST_QUERIES = 64  # under way at once; each holds a thread and its alignments in the client
_CONNECT_SECONDS = 10

_log = logging.getLogger("ccframe")


class DaskWorkers(Workers):
    def __init__(self, scheduler: Any) -> None:
        """`scheduler` is an address, or a `distributed.Client`, which is left open."""
        try:
            from distributed import Client
        except ImportError:
            raise OptionError("a scheduler needs Dask: pip install 'ccframe[dask]'") from None
        super().__init__(1)
        self.most_queries = _MOST_QUERIES
        self._owns_client = not isinstance(scheduler, Client)
        try:
            connect = partial(Client, timeout=_CONNECT_SECONDS, set_as_default=False)
            self._client = connect(scheduler) if self._owns_client else scheduler
        except (OSError, ValueError) as error:
            raise OptionError(f"cannot reach a Dask scheduler at {scheduler}: {error}") from error
        self._waiting: dict[int, list[Any]] = {}  # each query's futures, by its thread
        if not self._cluster_threads():
            _log.info("the Dask scheduler has no workers yet; waiting for some")

    @property
    def takes_whole_queries(self) -> bool:
        return False

    def window(self) -> int:
        self.count = max(self._cluster_threads(), 1)  # workers come and go with the batch queue
        return min(self.count + 2, self.most_queries)

    def run(self, job: Job, calls: Sequence[Call], holds_gil: bool) -> Iterator[Done]:
        from distributed import KilledWorker

        tasks = min(len(calls), max(self.share, len(calls) // _CALLS_PER_TASK))
        try:
            with self._lock:
                if self._closed:
                    raise CancelledError
                futures = self._submit(job, [calls[task::tasks] for task in range(tasks)])
                self._waiting[threading.get_ident()] = futures
            results = self._client.gather(futures)
        except KilledWorker as error:
            raise PluginError("every Dask worker that took it on died") from error
        except CcframeError:
            raise
        except (Exception, CancelledError) as error:
            raise _lost(error) from error
        finally:
            self._waiting.pop(threading.get_ident(), None)
        return (results[number % tasks][number // tasks] for number in range(len(calls)))

    def map(self, task: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
        """The results of long tasks, in order. Items are read only a little ahead of the workers."""
        pending = self._waiting[threading.get_ident()] = []
        sources = {"ccframe": source_digest("ccframe")}
        for item in items:
            pending.append(self._client.submit(_ccframe_task, task, item, sources, pure=False))
            while len(pending) > _TASKS_AHEAD * max(self._cluster_threads(), 1):
                yield _result(pending.pop(0))
        while pending:
            yield _result(pending.pop(0))

    def close(self) -> None:
        super().close()
        if self._owns_client:
            self._client.close()
        elif self._client.status == "running":
            self._client.cancel([future for futures in list(self._waiting.values()) for future in futures])

    def _submit(self, job: Job, groups: list[Sequence[Call]]) -> list[Any]:
        if job not in self._parcels:
            token, parcel = pack(job)
            # As a task's result, not scattered data, so that Dask can restore it when a worker dies.
            self._parcels[job] = token, self._client.submit(bytes, parcel, key=f"ccframe-query-{token}")
        token, parcel = self._parcels[job]
        packages = {"ccframe", *map(package_of, job.plugins)} - {"__main__"}
        sources = {package: source_digest(package) for package in packages}
        return self._client.map(
            _ccframe_calls, groups, pure=False, token=token, parcel=parcel, sources=sources
        )

    def _cluster_threads(self) -> int:
        try:
            return sum(self._client.nthreads().values())
        except Exception as error:
            raise _lost(error) from error


def _lost(error: BaseException) -> CcframeError:
    return CcframeError(f"the Dask cluster failed: {type(error).__name__}: {error}")


def _result(future: Any) -> Any:
    try:
        return future.result()
    except CcframeError:
        raise
    except (Exception, CancelledError) as error:
        raise _lost(error) from error


def _ccframe_task(task: Callable[[T], R], item: T, sources: Mapping[str, str | None]) -> R:
    _check_versions(sources)
    return task(item)


def _ccframe_calls(
    calls: Sequence[Call], token: str, parcel: bytes, sources: Mapping[str, str | None]
) -> list[Done]:
    _check_versions(sources)
    return perform_sent(token, parcel, calls)


def _check_versions(sources: Mapping[str, str | None]) -> None:
    for package, digest in sources.items():
        importlib.import_module(package)
        if source_digest(package) != digest:
            raise CcframeError(f"a Dask worker has another version of {package}; install the same one there")
