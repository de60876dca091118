"""Running a search's calls on threads, processes or Dask. It knows nothing of what they compute."""

from typing import Any

from ccframe.model import OptionError
from ccframe.plugin.settings import counting_number
from ccframe.processes import usable_cores
from ccframe.scheduling.ordered import in_order
from ccframe.scheduling.workers import Call, Cost, Workers

__all__ = ["Call", "Cost", "Workers", "in_order", "start_workers", "thread_count"]


def thread_count(threads: int | None, scheduler: Any) -> int:
    if threads is not None and scheduler is not None:
        raise OptionError("a Dask scheduler's workers have their own threads, so give one or the other")
    return usable_cores() if threads is None else counting_number("threads", threads)


def start_workers(threads: int, scheduler: Any = None) -> Workers:
    """`scheduler` is a Dask address or Client, to use instead of threads."""
    if scheduler is None:
        return Workers(threads)
    from ccframe.scheduling.dask import DaskWorkers

    return DaskWorkers(scheduler)
