"""How well searches find the domains of whole chains, and how rarely they split a single one.

    python -m tests.benchmarks.domains [real] [joined] [natural] [single] [--mode fast]

A fold is found if it is in the top 5 of any domain. Figures in brackets are for the held-out half.
"""

import argparse
import tempfile
from functools import cache
from itertools import islice
from pathlib import Path

import numpy as np

import ccframe
from tests.benchmarks.chains import joined_pairs, natural_chains, ranges, reported_owners
from tests.benchmarks.scope import DATA, FAMILY, FOLD, SUPERFAMILY, Scope, is_tuning, level, rows

TOP = 5
NATURAL_CHAINS = 50


def finds(hits, *labels):
    return {level(label, FOLD) for label in labels} <= set(hits.values("fold"))


def count(flags, held_out):
    flags = np.array(flags)
    return f"{flags.sum()} of {len(flags)} ({flags[held_out].sum()} of {np.sum(held_out)})"


class Benchmark:
    def __init__(self, mode, db):
        self.scope, self.keywords = Scope(), {"mode": mode, "top": TOP, "db": db}
        self.ids = np.array(self.scope.library.ids)
        self.family = cache(self._family)

    def _family(self, label):
        """Family 0 means "not assigned", so within a superfamily it counts as everyone's."""
        unassigned = np.char.endswith(self.scope.levels[FAMILY], ".0") | label.endswith(".0")
        kinship = self.scope.kinship(label)
        return set(self.ids[(kinship == FAMILY) | ((kinship == SUPERFAMILY) & unassigned)].tolist())

    def search(self, maps, exclude=None, split=True):
        """The index spares aligning twice, and still counts the time."""
        exclude = exclude and {each.id: ids for each, ids in zip(maps, exclude, strict=True)}
        return list(
            ccframe.search_many(maps, self.scope.library, exclude=exclude, split=split, **self.keywords)
        )

    def real(self):
        print("Predicted maps of whole chains, own PDB entry left out")
        folder = DATA / "predicted" / "multidomain"
        table = rows(folder.with_suffix(".tsv"))
        maps = [ccframe.load(folder / f"{row['query']}.rr.gz") for row in table]
        own = [[id for id in self.scope.library.ids if id[1:5] == each.id[:4]] for each in maps]
        tally = []
        for row, hits, whole in zip(
            table, self.search(maps, own), self.search(maps, own, False), strict=True
        ):
            folds = list(dict.fromkeys(level(label, FOLD) for label in row["labels"].split(";")))
            tally += [(finds(hits, fold), finds(whole, fold)) for fold in folds]
            told = ", ".join(f"{fold} {'found' if finds(hits, fold) else 'MISSED'}" for fold in folds)
            print(f"  {row['query']}  {' | '.join(ranges(hits)):36}{told}")
        found, unsplit = np.sum(tally, axis=0)
        print(f"  {found} of {len(tally)} chain-fold pairs found; {unsplit} with --no-split")

    def joined(self):
        print("Structure queries joined in pairs, own families left out")
        domains = [each for each, _ in self.scope.queries("structures")]
        halves = ([each for each in domains if is_tuning(each.label) == half] for half in (True, False))
        self._chains([chain for half in halves for chain in joined_pairs(half)])

    def natural(self):
        print("Real chains of two to four domains, none from the tuning half, own families left out")
        chains = natural_chains(self.scope.library)
        held_out = (chain for chain in chains if not any(is_tuning(each.label) for each in chain.domains))
        self._chains(list(islice(held_out, NATURAL_CHAINS)))

    def _chains(self, chains):
        labels = [[each.label for each in chain.domains] for chain in chains]
        held_out = np.array([not is_tuning(own[0]) for own in labels])
        domains = [each for chain in chains for each in chain.domains]
        alone = iter(self.search(domains, [self.family(each.label) for each in domains]))
        found = [[finds(next(alone), label) for label in own] for own in labels]
        print("  all folds found, searched alone:", count(list(map(all, found)), held_out))

        maps, families = (
            [chain.map for chain in chains],
            [set().union(*map(self.family, own)) for own in labels],
        )
        for split in (False, True):
            results = self.search(maps, families, split)
            found = [finds(hits, *own) for hits, own in zip(results, labels, strict=True)]
            print(f"  all folds found, {'split' if split else '--no-split'}:", count(found, held_out))
        surplus = np.array([len(ranges(hits)) - len(own) for hits, own in zip(results, labels, strict=True)])
        print(
            f"  the right number of domains: {count(surplus == 0, held_out)}; too many: {np.sum(surplus > 0)}"
        )

        errors = []
        for chain, hits in zip(chains, results, strict=True):
            true, reported = (np.flatnonzero(np.diff(each)) for each in (chain.owners, reported_owners(hits)))
            errors += [np.abs(reported - each).min() if len(reported) else np.inf for each in true]
        placed = np.array(errors)[np.isfinite(errors)]
        print(
            f"  boundaries found within 10 residues: {np.sum(placed <= 10)} of {len(errors)}; "
            f"error in split chains: median {np.median(placed):g}, mean {placed.mean():.1f}"
        )

    def single(self):
        print("Single domains that are split")
        for name, without_family in (
            ("structures", False),
            ("structures", True),
            ("rbo", False),
            ("gremlin", False),
        ):
            maps, labels = zip(*self.scope.queries(name), strict=True)
            exclude = list(map(self.family, labels)) if without_family else None
            whole, split = (self.search(maps, exclude, split) for split in (False, True))
            before, after = (sum(hits.info["cpu_seconds"] for hits in each) for each in (whole, split))
            held_out = np.array([not is_tuning(label) for label in labels])
            told = count([len(ranges(hits)) > 1 for hits in split], held_out)
            title = name + ", own family left out" * without_family
            print(f"  {title}: {told}; CPU time {after / before - 1:+.1%}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["real", "joined", "natural", "single"])
    parser.add_argument("--mode", default="default")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        benchmark = Benchmark(arguments.mode, Path(scratch) / "results.db")
        for part in arguments.parts:
            getattr(benchmark, part)()
