"""Where calls run: on threads, or in processes for a plugin that holds the GIL and in a long search."""

from __future__ import annotations

import pickle
import threading
import time
import uuid
import weakref
from collections.abc import Iterator, Sequence
from concurrent.futures import BrokenExecutor, CancelledError, ThreadPoolExecutor
from functools import partial
from typing import Any, NamedTuple, Protocol

from ccframe.model import PluginError
from ccframe.processes import start_processes

Call = partial[Any]  # a method of a Job, with all its arguments but the Job

_LONG_SEARCH = 4.0  # seconds, after which processes repay the second that each takes to start
_KEPT_QUERIES = 4  # by a worker process, with whatever the aligner prepared from them
_received: dict[str, Job] = {}
_received_lock = threading.Lock()


class Job(Protocol):
    """What the calls for one query share. It is sent to each process once."""

    @property
    def plugins(self) -> Sequence[Any]: ...

    def crash_of(self, call: Call) -> PluginError:
        """What to tell the user when this call takes its process down."""


class Cost(NamedTuple):
    seconds: float = 0.0  # summed over workers
    cpu_seconds: float = 0.0

    def plus(self, other: Cost, share: float = 1) -> Cost:
        return Cost(self.seconds + share * other.seconds, self.cpu_seconds + share * other.cpu_seconds)


class Done(NamedTuple):
    value: Any
    cost: Cost


def perform(job: Job, call: Call) -> Done:
    start, cpu_start = time.perf_counter(), time.thread_time()
    value = call(job)
    return Done(value, Cost(time.perf_counter() - start, time.thread_time() - cpu_start))


def perform_sent(token: str, parcel: bytes, calls: Sequence[Call]) -> list[Done]:
    """Runs in another process. `parcel` is the pickled Job that `token` stands for."""
    with _received_lock:
        job = _received[token] = _received.pop(token) if token in _received else pickle.loads(parcel)
        for stale in list(_received)[:-_KEPT_QUERIES]:
            del _received[stale]
    return [perform(job, call) for call in calls]


def pack(job: Job) -> tuple[str, bytes]:
    import cloudpickle  # unlike pickle, it can send a class from a script or a notebook

    try:
        return uuid.uuid4().hex, cloudpickle.dumps(job)
    except (pickle.PicklingError, TypeError) as error:
        names = ", ".join(plugin.name for plugin in job.plugins)
        raise PluginError(f"one of the plugins ({names}) cannot be sent to a process: {error}") from error


class Workers:
    """`count` cores that all the queries under way share."""

    def __init__(self, count: int) -> None:
        self.count = count
        self.most_queries = 2 * count
        self.queries = 1  # under way at present
        self._threads = ThreadPoolExecutor(count, "ccframe-worker")
        self._cores = threading.Semaphore(count)
        self._processes: Any = None
        self._parcels: weakref.WeakKeyDictionary[Job, tuple[str, Any]] = weakref.WeakKeyDictionary()
        self._lock = threading.Lock()
        self._closed, self._start = False, time.monotonic()

    def window(self) -> int:
        """How many queries to have under way now. A process should find its next call waiting."""
        return self.most_queries if self._processes else self.count

    @property
    def share(self) -> int:
        """Into how many chunks a query should divide a stage at least, to leave no worker idle."""
        return 1 if self.queries >= self.count else -(-2 * self.count // self.queries)

    @property
    def takes_whole_queries(self) -> bool:
        """Whether each should go to a process. Much of a query is Python, which threads cannot share."""
        return self.queries >= self.count > 1 and time.monotonic() - self._start > _LONG_SEARCH

    def run(self, job: Job, calls: Sequence[Call], holds_gil: bool) -> Iterator[Done]:
        """What the calls return, in their order."""
        task = self._in_process if holds_gil and self.count > 1 else self._here
        if self.count == 1 or len(calls) == 1:  # which spares waking two threads
            return (task(job, call) for call in calls)
        return self._threads.map(task, [job] * len(calls), calls)

    def close(self) -> None:
        """Drop whatever has not started. A kernel that is running finishes in the background."""
        with self._lock:
            self._closed = True
        self._threads.shutdown(wait=False, cancel_futures=True)
        if self._processes:
            self._processes.shutdown(kill_workers=True)

    def _here(self, job: Job, call: Call) -> Done:
        with self._cores:
            if self._closed:
                raise CancelledError
            return perform(job, call)

    def _in_process(self, job: Job, call: Call) -> Done:
        try:
            return self._send(job, call, shared=True)
        except BrokenExecutor:
            pass  # One crash breaks the calls of all queries. Alone, only the one that caused it fails again.
        try:
            return self._send(job, call, shared=False)
        except BrokenExecutor:
            raise job.crash_of(call) from None

    def _send(self, job: Job, call: Call, *, shared: bool) -> Done:
        with self._lock:
            if self._closed:
                raise CancelledError
            if job not in self._parcels:
                self._parcels[job] = pack(job)
            if shared and not self._processes:
                self._processes = start_processes(self.count)
            processes = self._processes if shared else start_processes(1)
        try:
            return processes.submit(perform_sent, *self._parcels[job], [call]).result()[0]
        except BrokenExecutor:
            with self._lock:
                if self._processes is processes:
                    self._processes = None
            raise
        finally:
            if not shared:
                processes.shutdown(kill_workers=True)
