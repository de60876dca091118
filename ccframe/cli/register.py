"""`ccframe register`."""

from __future__ import annotations

from dataclasses import asdict
from pathlib import Path

import click

from ccframe import LoadOptions, load
from ccframe.analysis import register_errors
from ccframe.cli.load_options import load_options
from ccframe.cli.output import print_records, records_option
from ccframe.report.text import printable

_FOR_THE_MODEL = ("chain", "range", "model", "join_chains")
_NAMES = ("residues", "start", "end", "shift", "contacts_as_built", "contacts_shifted")


@click.command("register")
@click.argument("predicted", metavar="MAP", type=click.Path(path_type=Path))
@click.argument("model", type=click.Path(path_type=Path))
@click.option(
    "--min-length",
    type=click.IntRange(min=1),
    default=5,
    metavar="N",
    show_default=True,
    help="The shortest stretch to list.",
)
@records_option
@load_options
def command(
    predicted: Path, model: Path, min_length: int, records_format: str | None, load_options: LoadOptions
) -> None:
    """List a model's register errors, from a predicted map of the same protein.

    A shift of +2 means that the model's residue n lies where the map puts residue n + 2.
    --chain, --range, --model and --join-chains apply to MODEL, and the other reading options to MAP.
    """
    options = asdict(load_options)
    for_model = {name: options.pop(name) for name in _FOR_THE_MODEL}
    # A doubtful stretch is just what is being looked for, so the model is never masked.
    built = load(model, min_plddt=0, **for_model)
    errors = register_errors(load(predicted, **options), built, min_length=min_length)
    rows = [
        [
            one.residues,
            one.start + 1,
            one.end + 1,
            one.shift,
            round(one.contacts_as_built, 1),
            round(one.contacts_shifted, 1),
        ]
        for one in errors
    ]
    print_records(_NAMES, rows, records_format)
    if not errors:
        click.echo(printable(f"No register error was found in {built.id}."), err=True)
