"""`ccframe predict`"""

from __future__ import annotations

from pathlib import Path

import click

from ccframe.cli.common import protect_inputs, threads_option
from ccframe.cli.running import tallying
from ccframe.inputs import LoadOptions
from ccframe.inputs.queries import Queries
from ccframe.model import InputError
from ccframe.plugin import default_registry
from ccframe.report.maps import write_map
from ccframe.report.text import unique, word


@click.command("predict")
@click.argument("sequences", metavar="FASTA...", nargs=-1, required=True)
@click.option(
    "-o",
    "--output",
    type=click.Path(file_okay=False, path_type=Path),
    required=True,
    metavar="FOLDER",
    help="Takes a file for each sequence.",
)
@click.option("--fast", "mode", flag_value="fast", help="Use the model of `search --fast`.")
@click.option("--sensitive", "mode", flag_value="sensitive", help="Use the model of `search --sensitive`.")
@click.option("--predictor", metavar="NAME", help="As `ccframe plugins` lists them.")
@click.option("--predictor-model", metavar="MODEL", help="Its model, by name or folder.")
@threads_option
def command(
    sequences: tuple[str, ...],
    output: Path,
    mode: str | None,
    predictor: str | None,
    predictor_model: str | None,
    threads: int | None,
) -> None:
    """Predict a contact map from each sequence, and save it as CASP RR.

    A record that cannot be used is reported and skipped, and the exit code is then 3.
    """
    protect_inputs(sequences)
    options = LoadOptions(predictor=predictor, predictor_model=predictor_model or mode)
    queries = Queries(sequences, options, default_registry(), threads=threads)
    taken: set[str] = set()
    with tallying("Predicting") as tally:
        for query in queries.usable(**tally.keywords):
            if query.map.predictor:
                output.mkdir(parents=True, exist_ok=True)
                write_map(query.map, output / f"{unique(word(query.map.id), taken)}.rr")
                tally.done += 1
            else:
                tally.skip(InputError(f"{query.map.source}: not a sequence"))
