"""One query from start to exit, two threads against one, and the kernels against what the CPU could do.

    python -m tests.benchmarks.speed

With NUMBA_CPU_NAME=haswell and NUMBA_CPU_FEATURES="", the kernels use AVX2 alone on any x86 CPU that has it.
"""

import os
import re
import tempfile
import timeit

import numba
import numpy as np

from ccframe.aligners import Annealed, kernels
from ccframe.aligners.descriptors import DIMENSIONS, GAPS, RESIDUES
from ccframe.aligners.schedule import HARD
from ccframe.aligners.striped import Workspace
from ccframe.plugin import Settings
from ccframe.plugin.simd import LANES, fma, single, total
from tests.benchmarks.scope import Scope, print_header, print_row, query_files, tmalign_seconds
from tests.benchmarks.search import WORK, run_search

LENGTH = 150


def one_query(scope):
    lengths = [len(query) for query, _ in scope.queries("rbo")]
    file = query_files("rbo")[abs(np.subtract(lengths, LENGTH)).argmin()]

    def run(environment=None):
        (WORK / "ccframe.db").unlink(missing_ok=True)
        return run_search([file], WORK / "one.tsv", environment=environment)

    with tempfile.TemporaryDirectory() as cache:
        cold = run({**os.environ, "NUMBA_CACHE_DIR": cache})
    warm, pair = sorted(run() for _ in range(7))[3], tmalign_seconds(scope)
    print(
        f"{file.name}: cold {cold.seconds:.1f} s; warm {warm.seconds:.2f} s and {warm.megabytes:.0f} MB,",
        end=" ",
    )
    print(f"as long as {warm.seconds / pair:.0f} TM-align pairs of {1000 * pair:.1f} ms")


def threads():
    files = query_files("structures")
    one, two = (run_search(files, WORK / f"{n}.tsv", "--no-db", "--threads", n).seconds for n in (1, 2))
    assert (WORK / "1.tsv").read_bytes() == (WORK / "2.tsv").read_bytes()
    print(
        f"{len(files)} queries: {one:.1f} s on one thread, {two:.1f} s on two, {one / two:.2f} times faster"
    )


@numba.njit
def _multiply_adds(count, factor):
    a, b, c, d, e, f = single(0.0), single(1.0), single(2.0), single(3.0), single(4.0), single(5.0)
    for _ in range(count):
        a, b, c = fma(a, factor, factor), fma(b, factor, factor), fma(c, factor, factor)
        d, e, f = fma(d, factor, factor), fma(e, factor, factor), fma(f, factor, factor)
    return total(a + b + c + d + e + f)


def seconds(function, *arguments):
    return min(timeit.repeat(lambda: function(*arguments), number=1, repeat=7))


def kernel_rates(scope):
    """On two typical domains. A float64 operation counts as two, since a register holds half as many."""
    templates, aligner = scope.library.templates(), Annealed()
    first, second = np.flatnonzero(templates.maps.lengths == 160)[:2]
    query = aligner.prepare_query(templates[first], Settings()).residues
    contacts, described = (
        templates.contacts(np.array([second])),
        aligner.described(templates, np.array([second]), RESIDUES),
    )
    n, gaps = 160, GAPS[RESIDUES]
    work = Workspace.of(query, n, contacts.counts[0])
    kernels.unpack(contacts, 0, work.template)
    entries = len(query.rows.weights) + (work.template.ends - work.template.starts)[:n].sum()

    def timed(step):
        """The cost of one call, from inside compiled code."""

        @numba.njit(_nrt=False)
        def repeat(query, described, work):
            for _ in range(200):
                step(query, described, work)

        return seconds(repeat, query, described, work) / 200

    @numba.njit(_nrt=False)
    def seed(query, described, work):
        kernels.fill_seed(query, described, 0, work)

    @numba.njit(_nrt=False)
    def sweeps(query, described, work):
        everything, _ = kernels.forward(query.width, n, 0.0, 1.0, gaps[0], gaps[1], work)
        kernels.backward(query.width, n, everything, gaps[0], gaps[1], work)

    @numba.njit(_nrt=False)
    def soft_round(query, described, work):
        sweeps(query, described, work)
        kernels.contact_scores(query, n, work)

    @numba.njit(_nrt=False)
    def hard_round(query, described, work):
        soft_round(query, described, work)
        kernels.best_path(query, n, HARD[0], HARD[1], HARD[2], work)

    times = [timed(step) for step in (seed, sweeps, soft_round, hard_round)]
    times[2:] = np.diff(times[1:])
    peak = 6 * LANES * 10**6 / seconds(_multiply_adds, 10**6, np.float32(0.5))
    print(f"One core does {peak / 1e9:.0f} G float32 multiply-adds a second")
    print_header(
        "Kernel", "Operations a cell", "G cells a second", "At the CPU's peak", "Vector share of arithmetic"
    )
    steps = {
        "seed": (DIMENSIONS, "fill_seed"),
        "forward and backward": (42, "forward"),
        "X P Y": (entries / n, "contact_scores"),
        "best path": (13, "best_path"),
    }
    for (name, (operations, kernel)), cost in zip(steps.items(), times, strict=True):
        print_row(
            name,
            round(operations),
            f"{n * n / cost / 1e9:.2f}",
            f"{peak / operations / 1e9:.1f}",
            vector_share(kernel),
        )


def vector_share(name):
    """Of the floating-point instructions that the kernel compiles to. Cached code cannot be inspected."""
    cached = getattr(kernels, name)
    fresh = numba.njit(cached.signatures[0], error_model="numpy", _nrt=False)(cached.py_func)
    found = re.findall(
        r"v(?:fn?m(?:add|sub)\d+|mul|add|sub|max|min)([ps])[sd]\s(.*)", fresh.inspect_asm(fresh.signatures[0])
    )
    wide = [kind == "p" and bool(re.search("[yz]mm", operands)) for kind, operands in found]
    return f"{np.mean(wide):.0%}"


if __name__ == "__main__":
    benchmark = Scope()
    kernel_rates(benchmark)
    one_query(benchmark)
    threads()
