"""How often register errors are found with real predicted maps, and how often they are invented.

Each map is compared with its protein's SCOPe40 structure, as it is and with one strand shifted.

    python -m tests.benchmarks.register
"""

from collections import defaultdict
from dataclasses import replace

import numpy as np

import ccframe
from ccframe.report import register_errors
from tests.benchmarks.scope import DATA, LIBRARY, rows
from tests.report.shifting import STRAND, shift_strand, strand_starts

SHIFTS = (1, -1, 2, -2, 3, -4)


def pairs(library, name):
    folder = DATA / "predicted" / name
    for row in rows(folder.with_suffix(".tsv")):
        if (domain := f"d{row['query'].lower()}_") in library:
            predicted = ccframe.load(next(folder.glob(f"{row['query']}.*")))
            yield replace(predicted, sequence=row["sequence"]), library[domain]


def main():
    library = ccframe.Library(LIBRARY)
    for name in ("rbo", "gremlin"):
        random, flagged, found = np.random.default_rng(1), [], defaultdict(list)
        for predicted, native in pairs(library, name):
            try:
                flagged.append(bool(register_errors(predicted, native)))
            except ccframe.InputError as error:
                print("left out:", error)
                continue
            starts = strand_starts(native)
            for shift in SHIFTS if starts else ():
                model, first = shift_strand(native, random.choice(starts), shift)
                errors = register_errors(predicted, model)
                found[abs(shift)].append(
                    any(e.shift == shift and e.start < first + STRAND and e.end >= first for e in errors)
                )
        print(f"{name}: {sum(flagged)} of {len(flagged)} unchanged structures are flagged")
        for size, outcomes in found.items():
            print(
                f"  shift of {size}: {np.mean(outcomes):.2f} of {len(outcomes)} found, with the right shift"
            )


if __name__ == "__main__":
    main()
