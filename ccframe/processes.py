"""The use of cores: worker processes, for builds and for aligners that hold the GIL, and BLAS's threads."""

from __future__ import annotations

import os
import signal
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from functools import cache, partial
from itertools import chain, islice
from pathlib import Path
from typing import Any, TypeVar

from threadpoolctl import ThreadpoolController

T = TypeVar("T")
R = TypeVar("R")
Progress = Callable[[int, int | None], None]

_TASKS_FOR_A_PROCESS = 2  # fewer are done sooner than a process starts
_AHEAD = 4  # tasks for each process, so that one slow task does not idle the others
_IDLE = 300  # seconds
_blas_lock = threading.Lock()
_blas_limits: list[Any] = []  # one for each thread that is inside `one_blas_thread`


def usable_cores() -> int:
    """Those that this process may use, which a batch queue or a container's quota restricts."""
    import loky

    return int(loky.cpu_count())


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """BLAS rounds differently on several threads, and a result must not depend on where it is computed."""
    with _blas_lock:  # the limit is the whole process's, so the first in sets it and the last out lifts it
        _blas_limits.append(None if _blas_limits else _blas().limit(limits=1))
    try:
        yield
    finally:
        with _blas_lock:
            if limit := _blas_limits.pop():
                limit.restore_original_limits()


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


def start_processes(count: int, *, reused: bool = False) -> Any:
    """An executor, to be ended with `shutdown(kill_workers=True)`. A `reused` one ends itself when idle."""
    import loky  # unlike multiprocessing, it neither forks our threads nor runs the user's script again

    one_thread = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
    start = partial(loky.get_reusable_executor, timeout=_IDLE) if reused else loky.ProcessPoolExecutor
    # Workers are reused while their arguments stay the same, and paths are relative to their folder.
    executor = start(count, initializer=_follow, initargs=(os.getpid(), Path.cwd()), env=one_thread)
    try:
        with _ctrl_c_masked():  # a Ctrl-C that it held back is raised as it ends
            executor.submit(int)  # the first task starts the workers
    except KeyboardInterrupt:
        executor.shutdown(kill_workers=True)
        raise
    return executor


def map_in_processes(task: Callable[[T], R], items: Iterable[T], processes: int | None) -> Iterator[R]:
    """The results in order. Items are read only a little ahead of the workers."""
    remaining = iter(items)
    first = list(islice(remaining, (processes or usable_cores()) * _TASKS_FOR_A_PROCESS))
    if (count := len(first) // _TASKS_FOR_A_PROCESS) <= 1:
        yield from map(task, chain(first, remaining))
        return
    executor = start_processes(count, reused=True)  # a build has several stages
    pending: deque[Future[R]] = deque()
    try:
        for item in chain(first, remaining):
            pending.append(executor.submit(task, item))
            if len(pending) > _AHEAD * count:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    except BaseException:
        executor.shutdown(kill_workers=True)
        raise


@contextmanager
def _ctrl_c_masked() -> Iterator[None]:
    """Workers that start now inherit the mask, so that Ctrl-C cannot break into their imports."""
    if sys.platform == "win32":
        yield
        return
    from multiprocessing import resource_tracker

    resource_tracker.ensure_running()  # or the first worker would start it, which lifts the mask
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)


def _follow(parent: int, folder: Path) -> None:
    """Leave Ctrl-C to the parent, and end when it does, even if it is killed."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()
