"""Searches from the sequences of the 300: sensitivity, verdicts, and what phmmer finds.

It needs DATA/scope40.fasta.gz, and the recorded maps of the mode's model in DATA/esm. With --predict, the
plugin makes the maps instead, and later runs read its cache; `prediction` compares the two.
"""

import random
from dataclasses import replace

import numpy as np
import pyhmmer
from Bio.Seq import Seq
from ccframe_esm import Esm

import ccframe
from tests.benchmarks.recognition import search, without_own_fold
from tests.benchmarks.scope import (
    CONVINCING,
    FOLD,
    SUPERFAMILY,
    Scope,
    parser_of,
    print_header,
    print_row,
    sensitivity,
)


def queries_of(scope, sequences, mode, recorded):
    if recorded:
        maps = (each for each, _ in scope.queries(Esm.models[mode]) if each.id in sequences)
        return [replace(each, sequence=sequences[each.id], predictor="recorded") for each in maps]
    fasta = scope.scratch / "held_out.fasta"
    fasta.write_text("".join(f">{id}\n{letters}\n" for id, letters in sequences.items()))
    return fasta


def phmmer_relatives(scope, labels, sequences):
    """(query, another template of its superfamily) at E <= 0.001, by pyhmmer's own call and not ccframe's."""
    amino, ids = pyhmmer.easel.Alphabet.amino(), list(scope.library.ids)

    def digital(name, letters):
        return pyhmmer.easel.TextSequence(name=name, sequence=letters or "X").digitize(amino)

    targets = [digital(str(index), scope.library[index].sequence) for index in range(len(ids))]
    found = pyhmmer.phmmer(map(digital, sequences, sequences.values()), targets, cpus=1, E=1e-3)
    return {
        (query, ids[int(hit.name)])
        for query, hits in zip(sequences, found, strict=True)
        for hit in hits.reported
        if ids[int(hit.name)] != query and scope.kinship(labels[query])[int(hit.name)] >= SUPERFAMILY
    }


def foldless(sequences, count):
    """Shuffled, of the letters of disordered chains, and periodic."""
    draw = random.Random(0)
    chosen = draw.sample(list(sequences.values()), count)
    units = ("Q", "GGGGS", "GPP", "VPGVG", "EAAAK", "EEEEKKKK", "LEALEGK", "YSPTSPS", "VT", "RS")
    disordered = "SSSSEEEEPPPGGGKKKAAAQQDDTTRRNLLV"
    return {
        "shuffled": ["".join(draw.sample(letters, len(letters))) for letters in chosen],
        "disordered": ["".join(draw.choices(disordered, k=len(letters))) for letters in chosen],
        "periodic": [(unit * 120)[:120] for unit in units],
    }


def figures(scope, queries, labels, relatives, **choices):
    """Only the first two without phmmer's `relatives`."""
    judged, sure, _ = search(scope, queries, labels, **choices)
    # The library holds each query, and its own letters always find it.
    shares = [np.mean([bool(sure[id] & scope.relatives(labels[id], FOLD) - {id}) for id in labels])]
    if relatives is not None:
        shares += [count / len(labels) for count in without_own_fold(scope, queries, labels, **choices)[:2]]
        shares.append(np.mean([template in sure[query] for query, template in relatives]))
    return sensitivity(judged), *(f"{share:.1%}" for share in shares)


def print_foldless(scope, arguments):
    print_header("Mode", "Sequences", "With a convincing hit")
    for mode in arguments.modes:
        for kind, made in foldless(scope.sequences(), arguments.foldless).items():
            choices = {"mode": mode, "evalue": CONVINCING, "threads": arguments.threads}
            found = ccframe.search_many(map(Seq, made), scope.library, **choices)
            print_row(mode, kind, f"{sum(map(bool, found))} of {len(made)}")


def main():
    parser = parser_of(__doc__)
    parser.add_argument("modes", nargs="*", default=["default"])
    parser.add_argument("--predict", action="store_true")
    parser.add_argument(
        "--once", action="store_true", help="skip phmmer, and the search without its own fold"
    )
    parser.add_argument("--foldless", type=int, metavar="N", help="search N such sequences of each kind")
    parser.add_argument("--every", type=int, default=1, metavar="N", help="take every Nth query")
    arguments = parser.parse_args()
    scope = Scope(arguments)
    if arguments.foldless:
        return print_foldless(scope, arguments)
    sequences = dict(list(scope.sequences().items())[:: arguments.every])
    labels = {query: scope.label_of[query] for query in sequences}
    relatives = None if arguments.once else phmmer_relatives(scope, labels, sequences)
    print_header(
        *(f"{len(sequences)} sequences", "Sensitivity", "Convincing, of its fold, besides itself"),
        *("Own fold removed: convincing", "Of no related fold"),
        f"Convincing, of phmmer's {len(relatives or ()):,} relatives",
    )
    for mode in arguments.modes:
        queries = queries_of(scope, sequences, mode, not arguments.predict)
        print_row(mode, *figures(scope, queries, labels, relatives, mode=mode, threads=arguments.threads))


if __name__ == "__main__":
    main()
