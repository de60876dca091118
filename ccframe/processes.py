"""The use of cores: worker processes, for builds and for aligners that hold the GIL, and BLAS's threads."""

from __future__ import annotations

import os
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from threadpoolctl import ThreadpoolController

_blas_lock = threading.RLock()  # its number of threads is the whole process's


def usable_cores() -> int:
    """Those that this process may use, which a batch queue or a container's quota restricts."""
    import loky

    return int(loky.cpu_count())


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """BLAS rounds differently on several threads, and a result must not depend on where it is computed."""
    with _blas_lock, _blas().limit(limits=1):
        yield


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


def start_processes(count: int) -> Any:
    """An executor, to be ended with `shutdown(kill_workers=True)`."""
    from multiprocessing import resource_tracker

    import loky  # unlike multiprocessing, it neither forks our threads nor runs the user's script again

    one_thread = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
    executor = loky.ProcessPoolExecutor(count, initializer=_follow, initargs=(os.getpid(),), env=one_thread)
    resource_tracker.ensure_running()  # or the first worker would start it, which lifts the mask below
    # The first task starts the workers. They inherit this mask, so Ctrl-C cannot break into their imports.
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        executor.submit(int)
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
    return executor


def _follow(parent: int) -> None:
    """Leave Ctrl-C to the parent, and end when it does, even if it is killed."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()
