"""Spreads a build over processes: parsing files holds the GIL."""

from __future__ import annotations

import multiprocessing
import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from itertools import chain, islice
from typing import Any, TypeVar

from ccframe.model import CcframeError, OptionError

T = TypeVar("T")
R = TypeVar("R")
Progress = Callable[[int, int | None], None]

_CHUNK = 64  # items a task
_task: Callable[[Any], Any]


def map_chunks(task: Callable[[list[T]], R], items: Iterable[T], processes: int | None) -> Iterator[R]:
    """`task` of successive chunks of the items, in order, with only a few chunks in memory at a time."""
    if processes is None:
        processes = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    if processes < 1:
        raise OptionError(f"threads is at least 1, not {processes}")
    remaining = iter(items)
    chunks = iter(lambda: list(islice(remaining, _CHUNK)), [])
    first = list(islice(chunks, processes))
    if len(first) <= 1:
        yield from map(task, chain(first, chunks))
        return
    # Forked workers start at once, and do not run the caller's script again.
    context = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")
    pool = ProcessPoolExecutor(len(first), context, _start_worker, (task,))
    pending: deque[Future[R]] = deque()
    try:
        for chunk in chain(first, chunks):
            pending.append(pool.submit(_run, chunk))
            if len(pending) > 2 * processes:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    except BrokenProcessPool as error:
        raise CcframeError("a worker process died, perhaps for lack of memory; try fewer threads") from error
    finally:
        pool.shutdown(cancel_futures=True)


def _start_worker(task: Callable[[Any], Any]) -> None:
    global _task
    _task = task
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent answers Ctrl-C
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _run(chunk: Any) -> Any:
    return _task(chunk)
