"""Multiple alignments against HOMSTRAD's, from structures and from sequences; and the cost of a large one.

structures, sequences: DATA/families/NAME.afa are the references, and WORK/families/pdb/NAME/ the members.
`pairs` is the share of a reference's aligned pairs that were found, and `columns` of its gapless columns.
mafft: the same for MAFFT's L-INS-i, which must be installed.
large: 1,000 members of b.1.1, from WORK/scope95/pdb and WORK/scope95/dir.cla.txt.
"""

import random
import subprocess
import time

import numpy as np
from Bio import AlignIO

import ccframe
from ccframe.build import read_labels
from ccframe.report import write_family
from tests.benchmarks.scope import parser_of, print_header, print_row, run_command


def columns_of(path, names=None):
    """By member, in the order of `names`: its id and the column of each of its residues."""
    rows = {row.id: np.flatnonzero(np.array(list(row.seq)) != "-") for row in AlignIO.read(path, "fasta")}
    return {name: rows[name] for name in names or rows}


def pairs_and_columns(reference, found):
    true = columns_of(reference)
    both = np.column_stack([np.concatenate(list(each.values())) for each in (true, columns_of(found, true))])
    wanted, kept = np.bincount(both[:, 0]), np.unique(both, axis=0, return_counts=True)[1]
    return (kept @ (kept - 1)) / (wanted @ (wanted - 1)), np.sum(kept == len(true)) / max(
        np.sum(wanted == len(true)), 1
    )


def judge(part, arguments):
    (folder := arguments.scratch / f"families_{part}").mkdir(parents=True, exist_ok=True)
    references = sorted(path for path in (arguments.data / "families").iterdir() if path.suffix == ".afa")
    figures, members, unrelated, start = [], 0, 0, time.process_time()
    for reference in references[:: arguments.every]:
        source, found = arguments.work / "families" / "pdb" / reference.stem, folder / reference.name
        if part != "structures":
            (source := found.with_suffix(".fasta")).write_text(reference.read_text().replace("-", ""))
        if part == "mafft":
            words = "mafft", "--localpair", "--maxiterate", "1000", "--amino", "--quiet", source
            found.write_bytes(subprocess.check_output(words))
        else:
            write_family(family := ccframe.align(source, threads=arguments.threads), found)
            members, unrelated = members + len(family.members), unrelated + len(family.unrelated)
        figures.append(pairs_and_columns(reference, found))
    own = [f"{unrelated} of {members}", f"{time.process_time() - start:.1f}"] if members else []
    print_row(part, len(figures), *(f"{mean:.3f}" for mean in np.mean(figures, axis=0)), *own)


def large(arguments):
    folder = arguments.work / "scope95"
    ids = sorted(
        id for id, label in read_labels(folder / "dir.cla.txt").labels.items() if label.startswith("b.1.1.")
    )
    files = [folder / "pdb" / f"{id}.ent" for id in random.Random(0).sample(ids, 1000)]
    arguments.scratch.mkdir(parents=True, exist_ok=True)
    out = arguments.scratch / "large.afa"
    run_command("align", *files[:3])  # compiles whatever is not cached
    print_header("Members", "Columns", "CPU s", "Peak MB")
    for count in (250, 1000):
        usage = run_command(
            "align", *files[:count], "-o", out, "--tree", out.with_suffix(".nwk"), "--threads", 1
        )
        width = AlignIO.read(out, "fasta").get_alignment_length()
        print_row(count, width, f"{usage.cpu_seconds:.1f}", round(usage.megabytes))


def main():
    parser = parser_of(__doc__)
    parser.add_argument("parts", nargs="*", default=["structures", "sequences", "large"])
    parser.add_argument("--every", type=int, default=1, metavar="N", help="take every Nth family")
    arguments = parser.parse_args()
    print_header("From", "Families", "Pairs", "Columns", "Called unrelated", "CPU s")
    for part in arguments.parts:
        large(arguments) if part == "large" else judge(part, arguments)


if __name__ == "__main__":
    main()
