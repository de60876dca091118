"""`ccframe calibrate`"""

from __future__ import annotations

from typing import Any

import click

from ccframe.analysis.calibrate import SAMPLE, calibrate, remove_calibrations
from ccframe.cli.common import method_options, progress_bar, threads_option
from ccframe.cli.load_options import load_options


@click.command("calibrate")
@click.argument("queries", metavar="[QUERY...]", nargs=-1)
@click.option("-l", "--library", metavar="LIB.h5", required=True, help="A library with labels.")
@click.option("--labels", metavar="TABLE", help="The queries' labels.  [default: theirs in the library]")
@click.option(
    "--sample",
    type=click.IntRange(min=1),
    default=SAMPLE,
    show_default=True,
    metavar="N",
    help="Without QUERY: how many templates to search with.",
)
@click.option("--remove", is_flag=True, help="Remove the library's calibrations for this method instead.")
@method_options
@threads_option
@load_options
def command(
    queries: tuple[str, ...], library: str, remove: bool, method: dict[str, Any], **keywords: Any
) -> None:
    """Fit E-values for an aligner and a scorer, and store them in the library.

    Later searches use them unasked. They hold for the sort of QUERY given: structures, or predicted maps.
    """
    if remove:
        for name in remove_calibrations(library, **method):
            click.echo(f"Removed the calibration {name}.")
        return
    with progress_bar("Calibrating") as progress:
        calibrations = calibrate(library, queries or None, progress=progress, **method, **keywords)
    for each in calibrations:
        sort = "structures" if each.for_structures else "predicted maps"
        names = "{scorer} with {aligner}".format(**each.method)
        click.echo(
            f"Calibrated {names} on {each.fitted_on['queries']} {sort}, "
            f"for the {each.mode} mode and quicker ones. On folds left out of the fit, "
            f"{each.fitted_on['falsely_convincing']:.1%} of the queries found another fold convincing."
        )
