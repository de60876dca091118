"""What the report costs for each query, and how long a browser works at each step.

RESULTS is the index of any search, such as that of a thousand queries:

    ccframe search WORK/scope40/pdb -l WORK/scope40.h5 --fast --shard 1/15 --db RESULTS
"""

import argparse
import tempfile
import time
from pathlib import Path

import ccframe
from ccframe.report import write_report
from tests.benchmarks.scope import print_header, print_row
from tests.report.browser import chromium, drawn


def browser_seconds(report):
    """The CPU time of the page's own thread, by step. It leaves out what a graphics card would do."""
    with chromium() as browser:
        page = browser.new_page(offline=True)
        page.set_default_timeout(300_000)
        tools = page.context.new_cdp_session(page)
        tools.send("Performance.enable", {"timeDomain": "threadTicks"})
        steps = {
            "open": lambda: page.goto(report.as_uri()),
            "sort": lambda: page.click("#queries-by-evalue"),
            "search": lambda: page.fill("#search", "1"),
            "first query": lambda: page.click("#queries .row a"),
            "next query": lambda: page.click("#next"),
        }
        before, seconds = 0, {}
        for name, step in steps.items():
            step()
            drawn(page)
            metrics = {
                each["name"]: each["value"] for each in tools.send("Performance.getMetrics")["metrics"]
            }
            before, seconds[name] = metrics["TaskDuration"], metrics["TaskDuration"] - before
        return seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("results", metavar="RESULTS")
    with tempfile.TemporaryDirectory() as scratch, ccframe.Results(parser.parse_args().results) as results:
        report, count, start = Path(scratch, "report.html"), results.run().queries, time.process_time()
        write_report(results, report)
        cpu, size = time.process_time() - start, report.stat().st_size
        seconds = browser_seconds(report)
    print_header("Queries", "CPU s each", "kB each", *(f"Browser CPU s: {name}" for name in seconds))
    print_row(
        f"{count:,}",
        f"{cpu / count:.3f}",
        f"{size / count / 1000:.1f}",
        *map("{:.2f}".format, seconds.values()),
    )


if __name__ == "__main__":
    main()
