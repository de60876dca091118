"""A real scheduler and worker processes, on loopback."""

import os
import signal
import socket
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

import ccframe
from ccframe import OptionError, PluginError, examples
from ccframe.scheduling import dask as dask_workers
from tests.search.toys import assert_same

distributed = pytest.importorskip("distributed")


@pytest.fixture(scope="module")
def client():
    with (
        distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},  # its status server, which is always on
            silence_logs=60,
        ) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        yield client


def test_a_cluster_gives_what_threads_do(client, example_library, tmp_path):
    queries = [examples.QUERY, examples.TWO_DOMAIN_QUERY, example_library["1znf"]]
    local = list(ccframe.search_many(queries, example_library, top=5))
    for scheduler, db in ((client, None), (client.scheduler.address, tmp_path / "x.db")):
        remote = ccframe.search_many(queries, example_library, top=5, scheduler=scheduler, db=db)
        for first, second in zip(local, remote, strict=True):
            assert_same(first, second)


def test_a_plugins_failure_comes_back(client, toy_search, example_library):
    with pytest.raises(PluginError, match="rigid failed on template 1paa: no luck"):
        toy_search(
            example_library["1znf"],
            aligner="rigid",
            options={"fail_on": "1paa"},
            threads=None,
            scheduler=client,
        )


def test_other_code_on_a_worker_is_refused():
    with pytest.raises(ccframe.CcframeError, match="another version of ccframe"):
        dask_workers._ccframe_calls([], "token", b"", {"ccframe": "other"})


def test_a_worker_killed_midway_changes_nothing(client, toy_search_many, example_library):
    queries, keywords = list(example_library)[:4], {"aligner": "rigid", "exhaustive": True}
    address, pid = next(iter(client.run(os.getpid).items()))
    with ThreadPoolExecutor(1) as thread:
        remote = thread.submit(
            toy_search_many, queries, threads=None, scheduler=client, options={"pause": 0.01}, **keywords
        )
        while not any("calls" in str(key) for key in client.processing()[address]):
            assert not remote.done()
            time.sleep(0.01)
        os.kill(pid, signal.SIGKILL)
        for first, second in zip(toy_search_many(queries, **keywords), remote.result(), strict=True):
            assert_same(first, second)


def test_a_scheduler_that_is_not_there(toy_search, example_library, monkeypatch):
    monkeypatch.setattr(dask_workers, "_CONNECT_SECONDS", 0.2)
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{reserved.getsockname()[1]}"
        with pytest.raises(OptionError, match=f"cannot reach a Dask scheduler at {address}"):
            toy_search(example_library[0], threads=None, scheduler=address)
