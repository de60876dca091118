"""What the report costs for each query: python -m tests.benchmarks.page RESULTS.db

The index is that of any search, such as `ccframe search WORK/scope40/pdb -l WORK/scope40.h5 --shard 1/15`.
"""

import argparse
import tempfile
import time
from pathlib import Path

import ccframe
from ccframe.report import write_report
from tests.report.browser import chromium, drawn


def seconds(action, clock):
    start = clock()
    action()
    return clock() - start


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("index")
    with tempfile.TemporaryDirectory() as scratch, ccframe.Results(parser.parse_args().index) as results:
        report, count = Path(scratch, "report.html"), results.run().queries
        cpu = seconds(lambda: write_report(results, report), time.process_time)
        size = report.stat().st_size
        with chromium() as browser:
            page = browser.new_page(offline=True)
            steps = [
                lambda: page.goto(report.as_uri()),
                lambda: page.fill("#search", "1"),
                lambda: page.click("#queries .row a"),
                lambda: page.click("#next"),
            ]
            waits = [seconds(lambda step=step: (step(), drawn(page)), time.perf_counter) for step in steps]
    print("| Queries | CPU s each | kB each | Seconds to open | to search | to a first query | to the next |")
    print("|---|---|---|---|---|---|---|")
    cells = [f"{count:,}", f"{cpu / count:.3f}", f"{size / count / 1000:.1f}", *(f"{s:.1f}" for s in waits)]
    print(f"| {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
