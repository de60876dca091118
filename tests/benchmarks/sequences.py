"""Searches from the 300 held-out sequences: sensitivity, verdicts, and what phmmer finds.

    python -m tests.benchmarks.sequences --data DATA --work WORK [--recorded] [--foldless N] [MODE...]

The queries are a FASTA file, so a first run predicts them and later ones read the cache. --recorded takes the
maps of the mode's model from DATA/esm instead, with their sequences; `prediction` compares the two.
"""

import random
from dataclasses import replace

import numpy as np
import pyhmmer
from Bio.Seq import Seq
from ccframe_esm import Esm

import ccframe
from ccframe.evaluate import Benchmark
from tests.benchmarks.scope import FOLD, SUPERFAMILY, Scope, fold_group, parser_of, print_header, print_row

CONVINCING = 0.01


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


def convincing(hits):
    return {hit.template for hit in hits if hit.evalue <= CONVINCING}


def figures(scope, queries, labels, relatives, **choices):
    ids = np.array(scope.library.ids)
    own = {query: set(ids[scope.kinship(label) >= FOLD]) for query, label in labels.items()}
    lists, sure = dict.fromkeys(labels, ()), dict.fromkeys(labels, frozenset())
    for hits in ccframe.search_many(queries, scope.library, top=None, **choices):
        lists[hits.query.id] = list(dict.fromkeys(hits.columns["template"]))
        sure[hits.query.id] = convincing(hits)
    judged = Benchmark(labels, scope.library).judge(lists)
    levels = (np.nanmean(judged.sensitivity(level)) for level in ("family", "superfamily", "fold"))
    groups, wrong, far = dict(zip(ids, scope.groups, strict=True)), 0, 0
    for hits in ccframe.search_many(queries, scope.library, exclude=own, **choices):
        found = {groups[template] for template in convincing(hits)}
        wrong, far = wrong + bool(found), far + bool(found - {fold_group(labels[hits.query.id])})
    right = sum(bool(sure[query] & own[query]) for query in labels)
    # The library holds each query, and its own letters always find it.
    other = sum(bool(sure[query] & own[query] - {query}) for query in labels)
    return (
        " / ".join(f"{value:.3f}" for value in levels),
        *(f"{count / len(labels):.1%}" for count in (right, other, wrong, far)),
        f"{np.mean([template in sure[query] for query, template in relatives]):.1%}",
    )


def print_foldless(scope, arguments):
    print_header("Mode", "Sequences", "With a convincing hit")
    for mode in arguments.modes:
        for kind, made in foldless(scope.sequences(), arguments.foldless).items():
            found = ccframe.search_many(map(Seq, made), scope.library, mode=mode, threads=arguments.threads)
            print_row(mode, kind, f"{sum(bool(convincing(hits)) for hits in found)} of {len(made)}")


def main():
    parser = parser_of(__doc__)
    parser.add_argument("modes", nargs="*", default=["default", "sensitive"])
    parser.add_argument("--recorded", action="store_true")
    parser.add_argument(
        "--foldless", type=int, metavar="N", help="search N such sequences of each kind instead"
    )
    parser.add_argument("--every", type=int, default=1, metavar="N", help="take every Nth query")
    arguments = parser.parse_args()
    scope = Scope(arguments)
    if arguments.foldless:
        return print_foldless(scope, arguments)
    sequences = dict(list(scope.sequences().items())[:: arguments.every])
    labels = {query: label for query, label in scope.query_labels("structures").items() if query in sequences}
    relatives = phmmer_relatives(scope, labels, sequences)
    print_header(
        *(f"{len(sequences)} sequences", "Sensitivity", "Convincing, of its fold", "Besides itself"),
        *("Own fold removed: convincing", "Of no related fold"),
        f"Convincing, of phmmer's {len(relatives):,} relatives",
    )
    for mode in arguments.modes:
        queries = queries_of(scope, sequences, mode, arguments.recorded)
        print_row(mode, *figures(scope, queries, labels, relatives, mode=mode, threads=arguments.threads))


if __name__ == "__main__":
    main()
