"""`python -m ccframe.training`, which `make fit` runs."""

from __future__ import annotations

import logging
from pathlib import Path

import click
import threadpoolctl
import torch

from ccframe.processes import usable_cores
from ccframe.training.corpus import Corpus
from ccframe.training.pipeline import Pipeline

_EXISTING = click.Path(exists=True, path_type=Path)


@click.command()
@click.argument("library", type=_EXISTING)
@click.option("--chains", type=_EXISTING, required=True, help="A folder of chains with known domains.")
@click.option("--predictions", type=_EXISTING, help="A folder of predicted maps, named after templates.")
@click.option("--never-fit", type=_EXISTING, help="A file of template ids to leave out.")
@click.option("--work", type=click.Path(path_type=Path), default="work/fit", show_default=True)
@click.option("--effort", type=click.FloatRange(min=0), default=1.0, help="Scales the length of every fit.")
def main(
    library: Path, chains: Path, predictions: Path | None, never_fit: Path | None, work: Path, effort: float
) -> None:
    """Fit all the files in ccframe/fitted anew, on a library with SCOPe's labels. Run it again to resume."""
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s")
    logging.getLogger("ccframe").setLevel(logging.ERROR)  # or each map would say how it was read
    logging.getLogger("ccframe.training").setLevel(logging.INFO)
    threadpoolctl.threadpool_limits(1)
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    Pipeline(Corpus(library, predictions, never_fit), work, effort, usable_cores(), chains).run()


if __name__ == "__main__":
    main()
