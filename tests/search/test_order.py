import threading
from contextlib import closing

from ccframe.scheduling import Workers, in_order


def test_later_queries_go_on_behind_a_slow_one_but_not_without_end():
    read, sixth_is_done = [], threading.Event()

    def queries():
        for number in range(100):
            read.append(number)
            yield number

    def answer(number, progress):
        if number == 5:
            sixth_is_done.set()
        return number if number or sixth_is_done.wait(30) else "starved"

    with closing(Workers(2)) as workers:
        answers = in_order(answer, queries(), workers)
        assert next(answers) == 0
        assert len(read) <= 8
        assert list(answers) == list(range(1, 100))
