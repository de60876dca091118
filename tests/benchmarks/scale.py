"""Time and memory of builds and searches, on SCOPe40 and on 500,000 templates; and the index's recall.

    python -m tests.benchmarks.scale --data DATA --work WORK [build] [grow] [recall] [queries]

`grow` needs 7 GB of scratch space under WORK.
"""

import random
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np

import ccframe
from ccframe.model.ragged import Ragged, Texts
from ccframe.plugin import Settings, default_registry
from ccframe.store.library import Contents
from ccframe.store.library_draft import drafting
from ccframe.store.library_maps import PackedMaps
from ccframe.store.library_steps import encode
from ccframe.store.library_templates import BY_MAP
from tests.benchmarks.scope import (
    FAMILY,
    FOLD,
    SUPERFAMILY,
    Scope,
    Usage,
    parser_of,
    print_header,
    print_row,
    rows,
    run_command,
)

LARGE = 500_000  # templates


def cell(usage):
    return f"{usage.cpu_seconds:.1f} s, {usage.megabytes:,.0f} MB"


def size(path):
    count = len(ccframe.Library(path))
    return (
        f"{count:,} templates, {path.stat().st_size / 1e6:,.0f} MB, {path.stat().st_size / count:,.0f} B each"
    )


def some_queries(scope, count):
    return random.Random(0).sample(scope.query_files("structures"), count)


def write_copies(library, count, out):
    """The library over and over. This serves for time and memory only, since nothing is derived anew.

    Each residue moves by up to 0.5 Å along each axis, and each 8-bit descriptor by up to 2.
    """
    rng, whole = np.random.default_rng(0), len(library)
    copies = [(start // whole, np.arange(min(whole, count - start))) for start in range(0, count, whole)]

    def moved(copy, indices):
        part = library.maps.take(indices)
        offsets, *atoms = part.coordinates(indices)
        shifts = rng.integers(-500, 501, (offsets[-1], 1, 3), np.int16)
        atoms = np.rint(np.stack(atoms, axis=1) * 1000 + shifts) / np.float32(1000)
        steps = Ragged.of([encode(piece) for piece in np.split(atoms, offsets[1:-1])])
        return {**part.table, "steps": steps, "ids": Texts.of(f"{id}~{copy}" for id in part.ids).pieces}

    def jittered(column):
        if column.rows.dtype != np.int8:
            return column
        return Ragged(
            column.offsets, column.rows.clip(-125, 125) + rng.integers(-2, 3, column.rows.shape, np.int8)
        )

    with drafting(out, overwrite=True) as draft:
        maps, old = PackedMaps(draft.join(moved(*copy) for copy in copies)), library.classification
        labels = {id: old.labels[id.split("~")[0]] for id in maps.ids}
        contents = Contents(maps, ccframe.Classification(old.scheme, labels, old.names))
        for path in library.derived_sizes:
            table = library.file.table(f"{BY_MAP}/{path}")
            contents.derived_by_map[path] = draft.join(
                {name: jittered(column.take(indices)) for name, column in table.items()}
                for _, indices in copies
            )
        contents.write(draft.file)


def long_query(scope, path, length):
    """A contact list of real domains end to end, the last cut to fit. Returns the ids of the whole ones."""
    lines, ids, start = [], [], 0
    for file in some_queries(scope, 100):
        domain = ccframe.load(file)
        pairs = np.argwhere(np.triu(domain.to_dense("binary"))) + start + 1
        lines += [f"{i} {j} 0 8 0.9\n" for i, j in pairs if j <= length]
        if (start := start + len(domain)) >= length:
            break
        ids.append(domain.id)
    path.write_text("".join(["PFRMAT RR\nMODEL 1\n", "A" * length, "\n", *lines, "END\n"]))
    return ids


def build(scope, scratch):
    out, folder = scratch / "scope40.h5", scope.work / "scope40"
    print_header("SCOPe40", "CPU time, memory")
    words = "build", folder / "pdb", "--labels", folder / "dir.cla.txt", "-o", out, "--threads", 1
    print_row("Build from PDB files", cell(run_command("library", *words)))
    print_row("File", size(out))
    out.unlink()


def grow(scope, scratch):
    large, table, long = scratch / "large.h5", scratch / "hits.tsv", scratch / "long.rr"
    # In a process of its own, because a child's peak memory starts from its parent's.
    with ProcessPoolExecutor(1) as executor:
        executor.submit(write_copies, scope.library, LARGE, large).result()
    libraries, files = (scope.library.path, large), some_queries(scope, 10)
    domains = long_query(scope, long, 2000)

    def search(queries, library):
        with table.open("w") as output:
            words = "search", *queries, "-l", library, "--format", "tsv", "--threads", 1, "--no-db"
            return run_command(*words, output=output)

    def compare(title, small, big):
        print_row(title, cell(small), cell(big), f"{big.cpu_seconds / small.cpu_seconds:.1f}")

    search(files[:1], large)  # compiles
    print_header("", "SCOPe40", "Perturbed copies", "Ratio of times")
    print_row("File", *map(size, libraries), "")
    pairs = [[search([file], library) for library in libraries] for file in files]
    compare("One query, median of ten", *(Usage(*each) for each in np.median(pairs, axis=0)))
    compare("The one of the highest ratio", *max(pairs, key=lambda p: p[1].cpu_seconds / p[0].cpu_seconds))
    compare("The one of the most memory", *max(pairs, key=lambda pair: pair[1].megabytes))
    compare("Ten queries in one call", *(search(files, library) for library in libraries))
    first = sum(hit["rank"] == "1" and hit["template"].startswith(hit["query"]) for hit in rows(table))
    compare("A query of 2,000 residues", *(search([long], library) for library in libraries))
    found = len({hit["template"].split("~")[0] for hit in rows(table)} & set(domains))
    print_row("Add one template", "", cell(run_command("library", "add", large, files[0])), "")
    print(f"\nAmong the copies, {first} of 10 queries find their own first,", end=" ")
    print(f"and the long one finds {found} of its {len(domains)} whole domains.")
    large.unlink()


def recall(scope, scratch):
    """What the index alone keeps of held-out queries' relatives, at the share that each size leaves it."""
    templates, settings, whole = scope.library.templates(), Settings(), len(scope.library)
    prefilter = default_registry().prefilters["descriptors"]
    sizes = whole, 100_000, LARGE
    kept = [prefilter.stages(size, settings)[0] / size for size in sizes]
    print_header(
        "Kept: family / superfamily / fold; the queries that keep a member of their superfamily",
        *(f"{share:.1%}, as of {size:,}" for share, size in zip(kept, sizes, strict=True)),
    )
    for name in ("structures", "150M"):
        shares = []
        for query, label in scope.queries(name):
            own, kinship = scope.library.index(query.id), scope.kinship(label)
            prepared, kinship[own] = prefilter.prepare_query(query, settings), 0
            indices, scores = prefilter.candidates(prepared, templates, whole, np.array([own]), settings)
            ranked = kinship[indices[np.argsort(-scores)]]
            shares.append([shares_kept(ranked, round(share * whole)) for share in kept])
        print_row(
            name, *("{:.3f} / {:.3f} / {:.3f}; {:.3f}".format(*each) for each in np.nanmean(shares, axis=0))
        )


def shares_kept(ranked, count):
    levels = [ranked == depth for depth in (FAMILY, SUPERFAMILY, FOLD)]
    homologous = ranked >= SUPERFAMILY
    shares = [are[:count].sum() / are.sum() if are.any() else np.nan for are in levels]
    return [*shares, homologous[:count].any() if homologous.any() else np.nan]


def queries(scope, scratch):
    # The same few files under new names, so that no longer query comes along to raise the peak.
    files = some_queries(scope, 25)
    print_header("With --fast and an index", "CPU time, memory")
    for count in (100, 1000):
        (folder := scratch / f"{count}-queries").mkdir()
        for number in range(count):
            # A moved first atom makes it new to the index.
            text = files[number % len(files)].read_text()
            x = text.index("ATOM  ") + 30
            moved = f"{float(text[x : x + 8]) + number / 1000:8.3f}"
            (folder / f"{number}.pdb").write_text(text[:x] + moved + text[x + 8 :])
        usage = scope.run_search([folder], scratch / "hits.tsv", "--fast", "--db", scratch / f"{count}.db")
        print_row(f"{count:,} queries in one call", cell(usage))


if __name__ == "__main__":
    parts = {part.__name__: part for part in (build, grow, queries, recall)}
    parser = parser_of(__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts))
    scope = Scope(arguments := parser.parse_args())
    with tempfile.TemporaryDirectory(dir=scope.scratch) as scratch:
        for name in arguments.parts:
            parts[name](scope, Path(scratch))
