"""map_align and AlEigen, which read two lists of contacts and print pairs, all counted from 0."""

import numpy as np

from ccframe import Alignment, Map
from ccframe.plugin import Option, Settings
from ccframe.plugin.toolkit import contact_weights
from ccframe_external.adapter import (
    EIGENVECTORS,
    MIN_SEPARATION,
    Adapter,
    listed_contacts,
    program_options,
    text_file,
)


class MapAlign(Adapter):
    """The map_align program. Its score is the weighted overlap with gaps."""

    name = "ext-map_align"
    options = (
        *program_options("map_align"),
        MIN_SEPARATION,
        Option("iterations", 5, "rounds of refinement in each trial", minimum=1),
    )

    def prepare(self, protein: Map, settings: Settings) -> bytes:
        contacts = listed_contacts(contact_weights(protein, settings.options["min_separation"]))
        return text_file([f"LEN\t{len(protein)}", *(f"CON\t{i}\t{j}\t{w:.6g}" for i, j, w in contacts)])

    def align_pair(self, query: bytes, template: bytes, settings: Settings) -> Alignment:
        tuning = ["-iter", settings.options["iterations"], "-sep_cut", settings.options["min_separation"]]
        files = {"a.map": query, "b.map": template}
        return self.run(["-a", "a.map", "-b", "b.map", *tuning, "-silent"], files, settings)

    def parse(self, output: str) -> Alignment:
        result = [line for line in output.splitlines() if line.startswith("MAX")][-1]
        contact, _, total, count, *pairs = result.split()[4:]
        indices = np.array([pair.split(":") for pair in pairs], int).reshape(int(count), 2)
        return Alignment(indices, float(total), float(contact))


class AlEigen(Adapter):
    """The AlEigen program, as its authors' page describes it. Its score is the contact overlap."""

    name = "ext-aleigen"
    options = (
        *program_options("aleigen"),
        MIN_SEPARATION,
        EIGENVECTORS,
        Option("threshold", 0.0, "only weights above it count, since contacts are unweighted", minimum=0),
    )

    def prepare(self, protein: Map, settings: Settings) -> bytes:
        weights = contact_weights(protein, settings.options["min_separation"])
        contacts = listed_contacts(weights > settings.options["threshold"])
        return text_file([str(len(protein)), *(f"{i} {j}" for i, j, _ in contacts)])

    def align_pair(self, query: bytes, template: bytes, settings: Settings) -> Alignment:
        files = {"a.cm": query, "b.cm": template}
        return self.run([*files, settings.options["eigenvectors"]], files, settings)

    def parse(self, output: str) -> Alignment:
        rows = [line.split() for line in output.splitlines() if line.strip()]
        values, *pairs = rows[rows.index(["Score", "C1", "C2", "CMO"]) + 1 :]
        return Alignment(np.array(pairs, int).reshape(len(pairs), 2), float(values[3]), float(values[0]))
