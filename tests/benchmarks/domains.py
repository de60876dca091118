"""How well whole chains are cut into domains, and how rarely a single domain is.

Choices are made on the part `aside`: the chains of `parsed` that the splitter was not fitted on.
"""

import time
from dataclasses import replace

import numpy as np
from Bio.Seq import Seq

import ccframe
from ccframe import domains
from ccframe.model.verdict import CONVINCING_EVALUE
from ccframe.training.corpus import is_unseen
from ccframe.training.splitter_chains import REPEATS, is_aside
from tests.benchmarks.chains import iou, positions_of
from tests.benchmarks.scope import (
    FOLD,
    IDS,
    Scope,
    level,
    parser_of,
    print_header,
    print_row,
    rows,
)

PARTS = ("aside", "split", "repeats", "disorder", "annotate", "sequences", "predicted", "single", "inside")


def domains_in(text):
    return list(map(positions_of, text.split(";")))


def share(flags):
    return f"{np.mean(flags):.1%} of {len(flags)}"


def print_agreement(what, chains, found):
    shares = np.array([iou(true, own) for (_, true), own in zip(chains, found, strict=True)])
    several = np.array([len(true) > 1 for _, true in chains])
    figure = f"{shares.mean():.3f} on {len(shares)}"
    print_row(what, figure if several.all() else f"{figure}; {shares[several].mean():.3f} on {several.sum()}")


class Benchmark:
    def __init__(self, arguments):
        self.scope, self.threads, self.every = Scope(arguments), arguments.threads, arguments.every

    def table(self, name):
        return rows(self.scope.data / f"{name}.tsv")[:: self.every]

    def chains(self, name, wanted=bool):
        """(map, CATH's domains)"""
        table = [row for row in self.table(name) if wanted(row["query"])]
        return [(self.load(name, row["query"]), domains_in(row["domains"])) for row in table]

    def load(self, folder, id):
        return ccframe.load(self.scope.work / folder / "pdb" / f"{id}.ent")

    def search(self, maps, *more_libraries, **keywords):
        libraries = [self.scope.library, *more_libraries]
        return ccframe.search_many(maps, libraries, threads=self.threads, **keywords)

    def annotated(self, queries):
        return [[each.positions for each in hits.domains] for hits in self.search(queries)]

    def aside(self):
        chains = self.chains("parsed", is_aside)
        print_agreement("Set aside: IoU of `split`", chains, [domains.split(each) for each, _ in chains])
        print_agreement("Set aside: IoU of `annotate`", chains, self.annotated([each for each, _ in chains]))

    def split(self):
        for name in ("chains", "chainsaw"):
            chains = self.chains(name)
            print_agreement(f"`{name}`: IoU of `split`", chains, [domains.split(each) for each, _ in chains])
        print_agreement("Chainsaw's own", chains, [domains_in(row["chainsaw"]) for row in self.table(name)])
        singles = [self.load("cath", row["id"]) for row in self.table("cath") if row["whole_chain"] == "yes"]
        print_row(
            "`cath`, chains of one domain: left whole", share([len(domains.split(x)) == 1 for x in singles])
        )
        usual, start = [replace(each) for each, _ in chains if 270 <= len(each) <= 330], time.process_time()
        for each in usual:
            domains.split(each)
        print_row("CPU ms for 300 residues", f"{1000 * (time.process_time() - start) / len(usual):.1f}")

    def repeats(self):
        never, entries = self.scope.held_out(), set((IDS / "reported_entries.txt").read_text().split())
        whole, new, unseen = [], [], []
        for id, label in self.scope.label_of.items():
            if label.startswith(REPEATS):
                whole.append(len(domains.split(self.scope.library[id])) == 1)
                unseen.append(is_unseen(label))
                new.append(id in never or id[1:5] in entries or is_aside(id[1:]))
        print_row("Propellers and solenoids left whole by `split`", share(whole))
        print_row("Those not fitted on", share(np.compress(new, whole)))
        print_row("Those of unseen superfamilies", share(np.compress(unseen, whole)))

    def disorder(self):
        """On every third model. The others were fitted on."""
        plddt, inside = [], []
        for path in sorted((self.scope.work / "models" / "pdb").iterdir())[:: 3 * self.every]:
            model = ccframe.load(path, predicted=True, min_plddt=0)
            found = domains.split(replace(model, plddt=None))
            plddt.append(model.plddt)
            inside.append(np.isin(np.arange(len(model)), np.concatenate([[], *found])))
        plddt, inside = np.concatenate(plddt), np.concatenate(inside)
        print_row("`models` without their pLDDT: residues below 50 that are shed", share(~inside[plddt < 50]))
        print_row("Residues from 70 that are kept", share(inside[plddt >= 70]))

    def annotate(self):
        chains = self.chains("chains")
        print_agreement("`chains`: IoU of `annotate`", chains, self.annotated([each for each, _ in chains]))

    def sequences(self):
        chains = self.chains("chains")
        found = self.annotated([Seq(each.sequence) for each, _ in chains])
        print_agreement("`chains`: IoU of `annotate`, from sequences", chains, found)

    def predicted(self):
        found = []
        for row in rows(self.scope.data / "predicted" / "multidomain.tsv"):
            (hits,) = self.search([self.scope.data / "predicted" / "multidomain" / f"{row['query']}.rr.gz"])
            best = {each.best.fold for each in hits.domains if each.best}
            found += [fold in best for fold in {level(label, FOLD) for label in row["labels"].split(";")}]
        print_row("`multidomain`: folds that are some domain's best", f"{sum(found)} of {len(found)}")

    def single(self):
        for name in ("structures", "150M"):
            maps = [each for each, _ in self.scope.queries(name)[:: self.every]]
            whole = [len(hits.domains) == 1 for hits in self.search(maps)]
            print_row(f"The 300, left whole by `search`: {name}", share(whole))

    def inside(self):
        path, folder = self.scope.scratch / "chains.h5", self.scope.work / "chains" / "pdb"
        library = ccframe.build_library(folder, path, overwrite=True, threads=self.threads)
        smallest = [chain.take(min(true, key=len)) for chain, true in self.chains("chains")]
        found = [
            any(hit.template == hits.query.id for hit in hits)
            for hits in self.search(smallest, library, evalue=CONVINCING_EVALUE)
        ]
        print_row("A chain's smallest domain finds that chain convincingly, beside SCOPe40", share(found))


if __name__ == "__main__":
    parser = parser_of(__doc__)
    parser.add_argument("parts", nargs="*", default=PARTS, help=", ".join(PARTS))
    parser.add_argument("--every", type=int, default=1, metavar="N", help="take only every Nth query")
    arguments = parser.parse_args()
    benchmark = Benchmark(arguments)
    print_header("Measure", "Result")
    for part in sorted(arguments.parts, key=PARTS.index):
        getattr(benchmark, part)()
