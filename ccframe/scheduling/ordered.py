"""Several queries under way at a time, answered in their order."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from itertools import islice
from typing import TypeVar

from ccframe.scheduling.workers import Workers

Q = TypeVar("Q")
A = TypeVar("A")

_PROGRESS_SECONDS = 0.1


def in_order(
    answer: Callable[[Q, Callable[[float], None]], A],
    queries: Iterable[Q],
    workers: Workers,
    tell: Callable[[Q, float], None] | None = None,
) -> Generator[A, None, None]:
    """Each query has a thread to lead it through its stages, while this one loads and its caller writes.

    `answer` is given a function to report the share that it has done. `tell` hears that of the query
    whose turn it is, and 1 once it is answered.
    """
    leaders = ThreadPoolExecutor(workers.most_queries, "ccframe-query")
    pending: deque[tuple[Q, Future[A], list[float]]] = deque()
    remaining = iter(queries)
    try:
        while True:
            for query in islice(remaining, max(workers.window() - len(pending), 0)):
                workers.queries, shares = len(pending) + 1, [0.0]
                pending.append((query, leaders.submit(answer, query, shares.append), shares))
            if not pending:
                return
            workers.queries = len(pending)
            query, future, shares = pending.popleft()
            while tell and not wait([future], _PROGRESS_SECONDS).done:
                tell(query, 0.9 * max(shares))
            if tell:
                tell(query, 1)
            yield future.result()
    finally:
        leaders.shutdown(wait=False, cancel_futures=True)
