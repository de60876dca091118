"""Alignments against the manual ones of MALIDUP and MALISAM, and the published circular permutants.

make bench BENCH=alignments
"""

import numpy as np
from tmtools import tm_align

import ccframe
from ccframe.plugin.toolkit import pairs_of_rows
from tests.benchmarks.scope import MODES, parser_of, print_header, print_row, rows

SCOPE40_SIZE = 15_127


def aligned(aligner, a, b):
    if aligner in MODES:
        return ccframe.compare(a, b, mode=aligner, stats=[]).alignment.pairs
    result = tm_align(a.ca.astype(float), b.ca.astype(float), "A" * len(a), "A" * len(b))
    return pairs_of_rows(result.seqxA, result.seqyA)


def recall_and_precision(pairs, reference):
    ours = {f"{i + 1}:{k + 1}" for i, k in pairs.tolist()}
    shared = len(ours & set(reference.split()))
    return shared / len(reference.split()), shared / max(len(ours), 1)


def main():
    parser = parser_of(__doc__)
    parser.add_argument("aligners", nargs="*", default=[*MODES, "TM-align"])
    arguments, sets = parser.parse_args(), {}
    for row in rows(arguments.data / "pairs.tsv"):
        a, b = (ccframe.load(arguments.work / "pairs" / "pdb" / f"{row[side]}.ent") for side in "ab")
        sets.setdefault(row["set"], []).append((a, b, row["reference"]))
    permutants = sets.pop("circular")

    print_header("Recall / precision", *sets)
    for aligner in arguments.aligners:
        means = (
            np.mean(
                [recall_and_precision(aligned(aligner, a, b), reference) for a, b, reference in pairs], axis=0
            )
            for pairs in sets.values()
        )
        print_row(aligner, *(f"{recall:.3f} / {precision:.3f}" for recall, precision in means))

    print_header("Query", "Template", "E-value of a search", "Of `compare`", "Cut")
    for a, b, _ in permutants:
        (found, *_) = ccframe.search(a, ccframe.MapSet.of([b]), library_size=SCOPE40_SIZE, top=1, threads=1)
        compared = ccframe.compare(a, b, library_size=SCOPE40_SIZE)
        print_row(a.id, b.id, f"{found.evalue:.2g}", f"{compared.evalue:.2g}", compared.alignment.cut)


if __name__ == "__main__":
    main()
