"""EigenTHREADER. The adapter writes the template files itself, so DSSP and strsum_eigen are not needed."""

import re
from typing import NamedTuple

import numpy as np

from ccframe import Alignment, InputError, Map
from ccframe.plugin import Option, Settings, Templates
from ccframe.plugin.toolkit import (
    contact_weights,
    in_whole_maps,
    pairs_of_rows,
    resolved_residues,
    secondary_structure,
    with_glycine_beta_carbons,
)
from ccframe_external.adapter import (
    EIGENVECTORS,
    MIN_SEPARATION,
    NO_ALIGNMENT,
    Adapter,
    listed_contacts,
    program_options,
    text_file,
)

# The program's arrays have these sizes, and it does not check them.
_MOST_COLUMNS = 4999
_MOST_ELEMENTS = 100


class Files(NamedTuple):
    positions: np.ndarray  # in the map
    contents: dict[str, bytes]


class EigenThreader(Adapter):
    """The EigenTHREADER program. Its score is the t statistic."""

    name = "ext-eigenthreader"
    options = (
        *program_options("eigenthreader"),
        MIN_SEPARATION,
        EIGENVECTORS,
        Option("distance", 12.0, "Å below which a template pair matches a predicted contact", minimum=1),
    )
    environment = {"TDB_DIR": "."}  # noqa: RUF012

    def prepare_query(self, query: Map, settings: Settings) -> Files:
        contacts = listed_contacts(contact_weights(query, settings.options["min_separation"]))
        contents = {
            "query.fasta": text_file([">query", "A" * len(query)]),
            "query.rr": text_file(f"{i + 1} {j + 1} 0 8 {weight:.6g}" for i, j, weight in contacts),
        }
        return Files(np.arange(len(query)), contents)

    def prepare_template(self, templates: Templates, index: int, settings: Settings) -> Files:
        positions, template = resolved_residues(with_glycine_beta_carbons(templates[index]))
        states = secondary_structure(np.asarray(template.ca))
        if len(re.findall("H+|E+", states)) > _MOST_ELEMENTS:
            raise InputError(f"EigenTHREADER takes at most {_MOST_ELEMENTS} helices and strands")
        return Files(positions, template_files(template, states))

    def align_pair(self, query: Files, template: Files, settings: Settings) -> Alignment:
        if not query.contents["query.rr"] or not len(template.positions):
            return NO_ALIGNMENT
        if len(query.positions) + len(template.positions) > _MOST_COLUMNS:
            raise InputError(f"EigenTHREADER takes at most {_MOST_COLUMNS:,} residues in a pair")
        tuning = [f"-t{settings.options['eigenvectors']}", f"-c{settings.options['distance']:g}"]
        arguments = [*tuning, "-C-1000", "-pm", "query.fasta", "query.rr", "scores.txt", "templates.txt"]
        files = {**query.contents, **template.contents, "templates.txt": b"templ\n"}
        alignment = self.run(arguments, files, settings, result_file="scores.txt")
        return in_whole_maps(alignment, query.positions, template.positions)

    def parse(self, output: str) -> Alignment:
        report = output.split(">>> Alignment with")[1]
        if ">P1;" not in report:  # t was NaN: no contact lies within the alignment
            return NO_ALIGNMENT
        template_row, query_row = re.findall(r"^>P1;.*\n.*\n(\S+)\*", report, re.MULTILINE)
        return Alignment(pairs_of_rows(query_row, template_row), float(output.split()[0]))


def template_files(template: Map, states: str) -> dict[str, bytes]:
    """The .tdb, of which only the states and the CB atoms are read, and the contacts' eigensystem."""
    cb = np.array(template.cb, float)
    lines = [f"#TDB ------ {len(template):5d} "]
    for number, (state, atom) in enumerate(
        zip(states.replace("C", " "), cb - cb[:1].round(), strict=True), 1
    ):
        geometry = "".join(f" {value:8.3f}" for value in [0] * 15 + atom.tolist())
        lines.append(f"{number:4d} A {state}   0{geometry} {number:4d}  " + "     0" * 20)
    values, vectors = np.linalg.eigh(np.asarray(template.distance_matrix()) < 8)
    eigensystem = np.vstack([values, vectors])[:, ::-1].astype(np.float32)
    return {"templ.tdb": text_file(lines), "templ.eig": eigensystem.tobytes()}
