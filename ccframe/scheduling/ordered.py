"""Several queries under way at a time, answered in their order."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from itertools import islice
from typing import TypeVar

from ccframe.scheduling.workers import Workers

Q = TypeVar("Q")
A = TypeVar("A")

_PROGRESS_SECONDS = 0.1
_AHEAD = 4  # times as many queries as run at once may wait behind a slow one, which would else idle the cores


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
            running = [future for _, future, _ in pending if not future.done()]
            if pending and pending[0][1] not in running:
                query, future, _ = pending.popleft()
                if tell:
                    tell(query, 1)
                yield future.result()
                continue
            window = workers.window()
            room = min(window - len(running), _AHEAD * window - len(pending))
            for query in islice(remaining, max(room, 0)):
                workers.queries, shares = len(running) + 1, [0.0]
                running.append(leaders.submit(answer, query, shares.append))
                pending.append((query, running[-1], shares))
            if not pending:
                return
            workers.queries = len(running)
            if not wait(running, _PROGRESS_SECONDS if tell else None, FIRST_COMPLETED).done and tell:
                tell(pending[0][0], 0.9 * max(pending[0][2]))
    finally:
        leaders.shutdown(wait=False, cancel_futures=True)
