"""How well whole chains are cut into domains, and how rarely a single domain is.

    python -m tests.benchmarks.domains --data DATA --work WORK [split] [annotate] [single] [inside] [models]

The constants of ccframe/domains were chosen on the chains whose PDB id has an even CRC-32, on SCOPe's tuning
half and its ESM-2 maps, and so that the repeats and the RhoGAP of the AlphaFold models come out right.
"""

import time
import zlib
from functools import cached_property

import numpy as np

import ccframe
from ccframe import domains
from ccframe.model.verdict import CONVINCING_EVALUE
from tests.benchmarks.chains import iou, positions_of
from tests.benchmarks.scope import Scope, parser_of, print_header, print_row, rows, run_command

PARTS = ("split", "annotate", "single", "inside", "models")


class Benchmark:
    def __init__(self, arguments):
        self.scope, self.threads, self.every = Scope(arguments), arguments.threads, arguments.every

    @cached_property
    def chains(self):
        """(map, CATH's domains)"""
        return [
            (self.load("chains", row["query"]), list(map(positions_of, row["domains"].split(";"))))
            for row in rows(self.scope.data / "chains.tsv")[:: self.every]
        ]

    def load(self, folder, id):
        return ccframe.load(self.scope.work / folder / "pdb" / f"{id}.ent")

    def search(self, maps, *more_libraries, **keywords):
        libraries = [self.scope.library, *more_libraries]
        return ccframe.search_many(maps, libraries, threads=self.threads, **keywords)

    def print_agreement(self, what, found):
        shares = np.array([iou(true, own) for (_, true), own in zip(self.chains, found, strict=True)])
        held_out = np.array([zlib.crc32(chain.id[:4].encode()) % 2 for chain, _ in self.chains], bool)
        figure = f"{shares[held_out].mean():.3f} on {held_out.sum()} held out"
        print_row(f"`chains`: IoU of `{what}`", f"{figure}; {shares.mean():.3f} on all {len(shares)}")

    def split(self):
        self.print_agreement("split", [domains.split(chain) for chain, _ in self.chains])
        table = rows(self.scope.data / "cath.tsv")
        singles = [self.load("cath", row["id"]) for row in table if row["whole_chain"] == "yes"]
        start = time.process_time()
        whole = [len(domains.split(each)) == 1 for each in singles]
        each = 1000 * (time.process_time() - start) / len(singles)
        print_row(
            "`cath`, chains of one domain: left whole by `split`", f"{share(whole)}, in {each:.1f} ms each"
        )

    def annotate(self):
        found = self.search([chain for chain, _ in self.chains])
        self.print_agreement("annotate", [[each.positions for each in hits.domains] for hits in found])

    def single(self):
        for name in ("structures", "150M"):
            maps = [each for each, _ in self.scope.queries(name)[:: self.every]]
            whole = [len(hits.domains) == 1 for hits in self.search(maps)]
            print_row(f"Held-out single domains left whole by `search`: {name}", share(whole))

    def inside(self):
        path, folder = self.scope.scratch / "chains.h5", self.scope.work / "chains" / "pdb"
        library = ccframe.build_library(folder, path, overwrite=True, threads=self.threads)
        smallest = [chain.take(min(true, key=len)) for chain, true in self.chains]
        found = [
            any(hit.template == hits.query.id for hit in hits)
            for hits in self.search(smallest, library, evalue=CONVINCING_EVALUE)
        ]
        print_row("A chain's smallest domain finds that chain convincingly, beside SCOPe40", share(found))

    def models(self):
        table = self.scope.scratch / "models.tsv"
        words = "annotate", self.scope.data / "alphafold", "-l", self.scope.library.path, "-o", table
        usage = run_command(*words, "--no-db", "--threads", 1)
        print_row("CPU time of `annotate` for the models in `alphafold/`", f"{usage.cpu_seconds:.1f} s")
        print_header(*(names := ("query", "domain_range", "verdict", "superfamily", "evalue", "qtmscore")))
        for row in rows(table):
            print_row(*map(row.get, names))


def share(flags):
    return f"{np.mean(flags):.1%} of {len(flags)}"


if __name__ == "__main__":
    parser = parser_of(__doc__)
    parser.add_argument("parts", nargs="*", default=PARTS)
    parser.add_argument("--every", type=int, default=1, metavar="N", help="take only every Nth query")
    arguments = parser.parse_args()
    benchmark = Benchmark(arguments)
    print_header("Measure", "Result")
    for part in sorted(arguments.parts, key=PARTS.index):
        getattr(benchmark, part)()
