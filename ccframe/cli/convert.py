"""ccframe convert"""

from __future__ import annotations

from dataclasses import asdict
from pathlib import Path

import click

from ccframe.cli.common import protect_inputs
from ccframe.cli.load_options import load_options
from ccframe.inputs import LoadOptions, load, load_all
from ccframe.model import Representation
from ccframe.outputs import refuse_input
from ccframe.report.maps import MAP_FORMATS, write_map
from ccframe.report.text import unique, word


@click.command("convert")
@click.argument("source", type=click.Path(path_type=Path))
@click.argument("target", type=click.Path(path_type=Path), required=False)
@click.option("-o", "--output", type=click.Path(path_type=Path), help="The same as TARGET.")
@click.option(
    "--format", type=click.Choice(MAP_FORMATS), help="What to write.  [default: by TARGET's ending]"
)
@click.option(
    "--representation",
    type=click.Choice([str(name) for name in Representation]),
    help="Write these weights, instead of what the format usually holds.",
)
@load_options
def command(
    source: Path,
    target: Path | None,
    output: Path | None,
    format: str | None,
    representation: str | None,
    load_options: LoadOptions,
) -> None:
    """Write a map or a structure as CASP RR, map_align's .map, or .npy.

    TARGET is a file, or an existing folder to take a file for each protein in SOURCE.
    Without one, the text goes to stdout.
    """
    if target and output:
        raise click.UsageError("give TARGET or --output, not both")
    target = target or output
    if target and target.is_dir():
        if format is None:
            raise click.UsageError("a folder of maps needs --format")
        proteins = load_all(source, **asdict(load_options))
        taken: set[str] = set()
        paths: list[Path | None] = [target / f"{unique(word(each.id), taken)}.{format}" for each in proteins]
    else:
        proteins, paths = [load(source, **asdict(load_options))], [target]
    protect_inputs([source])
    for path in filter(None, paths):
        refuse_input(path)
    for protein, file in zip(proteins, paths, strict=True):
        write_map(protein, file, format or (None if file else "rr"), representation)
