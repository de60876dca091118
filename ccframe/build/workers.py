"""Spreads a build over processes: parsing files holds the GIL."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Future
from itertools import chain, islice
from typing import TypeVar

from ccframe.model import CcframeError, OptionError
from ccframe.processes import start_processes, usable_cores

T = TypeVar("T")
R = TypeVar("R")
Progress = Callable[[int, int | None], None]

_CHUNK = 64  # items a task
_CHUNKS_FOR_A_PROCESS = 2  # fewer are done sooner than a process starts


def map_chunks(task: Callable[[list[T]], R], items: Iterable[T], processes: int | None) -> Iterator[R]:
    """`task` of successive chunks of the items, in order, with only a few chunks in memory at a time."""
    if processes is not None and processes < 1:
        raise OptionError(f"threads is at least 1, not {processes}")
    remaining = iter(items)
    chunks = iter(lambda: list(islice(remaining, _CHUNK)), [])
    first = list(islice(chunks, (processes or usable_cores()) * _CHUNKS_FOR_A_PROCESS))
    count = len(first) // _CHUNKS_FOR_A_PROCESS
    if count <= 1:
        yield from map(task, chain(first, chunks))
        return
    pool = start_processes(count)
    pending: deque[Future[R]] = deque()
    try:
        for chunk in chain(first, chunks):
            pending.append(pool.submit(task, chunk))
            if len(pending) > 2 * count:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    except BrokenExecutor as error:
        raise CcframeError("a worker process died, perhaps for lack of memory; try fewer threads") from error
    finally:
        pool.shutdown(kill_workers=True)
