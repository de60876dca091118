"""How often register errors are found with real predicted maps, and how often they are invented.

Each held-out map is compared with its protein's SCOPe40 structure, as it is and with one strand shifted.
"""

import sys
from collections import defaultdict
from dataclasses import replace

import numpy as np

import ccframe
from ccframe.analysis import register_errors
from tests.benchmarks.scope import Scope, is_tuning, parser_of, print_header, print_row, rows
from tests.report.shifting import STRAND, shift_strand, strand_starts

SHIFTS = (1, -1, 2, -2, 3, -4)
SIZES = sorted(set(map(abs, SHIFTS)))


def pairs(scope, name):
    library, folder = scope.library, scope.data / "predicted" / name
    for row in rows(folder.with_suffix(".tsv")):
        if (domain := f"d{row['query'].lower()}_") in library and not is_tuning(row["label"]):
            predicted = ccframe.load(next(folder.glob(f"{row['query']}.*")))
            yield replace(predicted, sequence=row["sequence"]), library[domain]


def main():
    scope = Scope(parser_of(__doc__).parse_args())
    print_header("Maps", "Unchanged, yet flagged", *(f"Shift of {size} found" for size in SIZES))
    for name in ("rbo", "gremlin"):
        random, flagged, found = np.random.default_rng(1), [], defaultdict(list)
        for predicted, native in pairs(scope, name):
            try:
                flagged.append(bool(register_errors(predicted, native)))
            except ccframe.InputError as error:
                print("left out:", error, file=sys.stderr)
                continue
            starts = strand_starts(native)
            for shift in SHIFTS if starts else ():
                model, first = shift_strand(native, random.choice(starts), shift)
                errors = register_errors(predicted, model)
                found[abs(shift)].append(
                    any(e.shift == shift and e.start < first + STRAND and e.end >= first for e in errors)
                )
        shares = (f"{np.mean(found[size]):.2f} of {len(found[size])}" for size in SIZES)
        print_row(name, f"{sum(flagged)} of {len(flagged)}", *shares)


if __name__ == "__main__":
    main()
