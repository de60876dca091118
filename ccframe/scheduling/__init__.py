"""Running a search's calls on threads, processes or Dask. It knows nothing of what they compute."""

from typing import Any

from ccframe.scheduling.ordered import in_order
from ccframe.scheduling.workers import Call, Cost, Workers

__all__ = ["Call", "Cost", "Workers", "in_order", "start_workers"]


def start_workers(threads: int, scheduler: Any = None) -> Workers:
    """`scheduler` is a Dask address or Client, to use instead of threads."""
    if scheduler is None:
        return Workers(threads)
    from ccframe.scheduling.dask import DaskWorkers

    return DaskWorkers(scheduler)
