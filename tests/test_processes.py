import os
from concurrent.futures import BrokenExecutor
from itertools import count, islice

import pytest

from ccframe.processes import map_in_processes


def test_results_come_in_order_and_items_are_read_little_ahead():
    items = count()
    results = map_in_processes(lambda item: (item, os.getpid()), items, 2)
    numbers, workers = zip(*islice(results, 30), strict=True)
    results.close()
    assert numbers == tuple(range(30)) and next(items) < 45 and os.getpid() not in workers


def test_workers_follow_the_folder_and_are_replaced_after_a_crash(tmp_path, monkeypatch):
    with pytest.raises(BrokenExecutor):
        list(map_in_processes(os._exit, [1] * 4, 2))
    for folder in (tmp_path, tmp_path.parent):
        monkeypatch.chdir(folder)
        assert set(map_in_processes(os.path.realpath, "....", 2)) == {str(folder.resolve())}
