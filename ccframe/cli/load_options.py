"""The options that say how to read a file, for every command that reads maps."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import fields
from functools import wraps
from typing import Any

import click

from ccframe.cli.common import protect_inputs
from ccframe.plugin.loader import NUMBER_KINDS, LoadOptions

# By field of LoadOptions.
_OPTIONS: dict[str, tuple[str, dict[str, Any]]] = {
    "format": (
        "--input-format",
        {"metavar": "LOADER", "help": "Read with this loader, instead of recognising the content."},
    ),
    "kind": (
        "--kind",
        {"type": click.Choice(NUMBER_KINDS), "help": "What the numbers are, instead of inferring it."},
    ),
    "sequence": (
        "--sequence",
        {"metavar": "FASTA", "help": "The sequence of a map, matched by id if there are several."},
    ),
    "chain": ("--chain", {"metavar": "A,B", "help": "Only these chains."}),
    "range": (
        "--range",
        {"metavar": "1-80,150-200", "help": "Only these residues, by the file's own numbers."},
    ),
    "model": ("--model", {"default": 1, "help": "Which model of a structure, counting from 1."}),
    "min_plddt": (
        "--min-plddt",
        {
            "default": LoadOptions.min_plddt,
            "show_default": True,
            "help": "Mask the residues of predicted structures below this; 0 keeps all.",
        },
    ),
    "predicted": (
        "--predicted/--experimental",
        {"default": None, "help": "Whether B-factors are pLDDT, instead of recognising it."},
    ),
    "join_chains": (
        "--join-chains/--split-chains",
        {"default": None, "help": "Whether a structure's chains are one entry, as in domain files."},
    ),
    "cluster_members": (
        "--cluster-members",
        {"is_flag": True, "help": "Read all of a clustered database, and not only its representatives."},
    ),
    "index_base": ("--index-base", {"type": int, "help": "The number of the first residue in a pair list."}),
    "column": (
        "--column",
        {"metavar": "NAME", "help": "The scores in a pair list (name or number), or the array in an .npz."},
    ),
    "bins": (
        "--bins",
        {"metavar": "EDGES", "help": "The edges between a distogram's bins in Å: 4,6,8,10, or FIRST:LAST."},
    ),
    "predictor": (
        "--predictor",
        {"metavar": "NAME", "help": "What predicts maps from sequences, as `ccframe plugins` lists them."},
    ),
    "predictor_model": (
        "--predictor-model",
        {"metavar": "MODEL", "help": "Its model, by name or folder.  [default: by the mode]"},
    ),
}


def load_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Adds the options to a command, which gets them as one keyword, `load_options`."""

    @wraps(command)
    def gathered(*args: Any, **kwargs: Any) -> Any:
        given = {field.name: kwargs.pop(f"load_{field.name}") for field in fields(LoadOptions)}
        protect_inputs([given["sequence"]])
        return command(*args, load_options=LoadOptions(**given), **kwargs)

    for name, (flag, settings) in reversed(_OPTIONS.items()):
        click.option(flag, f"load_{name}", **settings)(gathered)
    return gathered
