"""Time and memory of builds and searches, on SCOPe40 and on 2 million templates; and what indexes keep.

    make bench BENCH=scale ARGS=PARTS, of: [build] [grow] [recall] [lookups] [redundant] [queries]

`grow` needs 12 GB of scratch space, and the ESM plugin for its sequences.
"""

import random
import tempfile
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from itertools import chain
from pathlib import Path
from unittest.mock import patch

import numpy as np

import ccframe
from ccframe.aligners import lists
from ccframe.build.derive import Deriving
from ccframe.build.shards import SHARD_SIZE
from ccframe.model.beta_carbons import from_trace
from ccframe.model.ragged import Ragged, Texts
from ccframe.plugin import Settings, default_registry
from ccframe.plugin.homology import homologues
from ccframe.store import library_seeds
from ccframe.store.library import Contents
from ccframe.store.library_draft import drafting
from ccframe.store.library_manifest import MANIFEST, Manifest
from ccframe.store.library_maps import PackedMaps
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

LARGE = 2_000_000  # templates


def cell(usage):
    return f"{usage.cpu_seconds:.1f} s, {usage.megabytes:,.0f} MB"


def size(path):
    about = ccframe.Library(path).info()
    count, size = about["templates"], about["bytes"]
    return f"{count:,} templates, {size / 1e6:,.0f} MB, {size / count:,.0f} B each"


def some_queries(scope, count):
    return random.Random(0).sample(scope.query_files("structures"), count)


def write_copies(library, count, out):
    """The library once, and then perturbed copies of it, in shards. They serve for time and memory only.

    A copy has a third of its letters changed, and index vectors as far from the original's as a relative's
    are. So the build takes none for a near copy, and a search must go through them all. To save time, the
    shards after the second repeat that under other ids.
    """
    rng, whole = np.random.default_rng(0), len(library)

    def perturbed(name, column, numbers):
        column = column.take(numbers % whole)
        rows = column.rows
        if numbers[0] >= whole and name == "letters":
            rows = np.where(rng.random(len(rows)) < 1 / 3, rng.permutation(rows), rows)
        elif numbers[0] >= whole and name == "windows":
            rows = rows.clip(-110, 110) + rng.integers(-17, 18, rows.shape, np.int8)
        elif numbers[0] >= whole and name in ("blocks", "residues"):  # so that few scores tie
            rows = rows.copy()
            rows[:, 0] ^= rng.integers(0, 2, len(rows), rows.dtype)
        return Ragged(column.offsets, rows)

    def joined(table, draft, numbers):
        parts = np.split(numbers, np.flatnonzero(np.diff(numbers // whole)) + 1)
        return draft.join({name: perturbed(name, table[name], part) for name in table} for part in parts)

    def made(draft, numbers):
        maps = PackedMaps(joined(library.maps.table, draft, numbers))
        contents = Contents(maps, library.classification, {"is_shard": True})
        for path in library.derived_sizes:
            contents.derived_by_map[path] = joined(library.file.table(f"{BY_MAP}/{path}"), draft, numbers)
        Deriving(contents, None, draft, 1, None).prepare(default_registry())
        return contents

    out.mkdir()
    old = library.classification
    for shard, start in enumerate(range(0, count, SHARD_SIZE)):
        with drafting(out / f"shard-{start:012x}.h5", overwrite=True) as draft:
            if shard < 2:
                contents = made(draft, numbers := np.arange(start, min(start + SHARD_SIZE, count)))
            ids = [f"{library.ids[number % whole]}~{shard}.{number // whole}" for number in numbers.tolist()]
            ids[: whole * (shard == 0)] = library.ids * (shard == 0)
            names, labels = Texts.of(ids).pieces, {id: old.labels[id.split("~")[0]] for id in ids}
            contents.maps = PackedMaps({**contents.maps.table, "ids": names, "sources": names})
            contents.classification = ccframe.Classification(old.scheme, labels, old.names)
            contents.write(draft.file)
    Manifest(sorted(path.name for path in out.glob("*.h5")), {}).write(out / MANIFEST)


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
    large, table, long = arguments.large or scratch / "large", scratch / "hits.tsv", scratch / "long.rr"
    if not large.exists():
        # In a process of its own, because a child's peak memory starts from its parent's.
        with ProcessPoolExecutor(1) as executor:
            executor.submit(write_copies, scope.library, arguments.templates, large).result()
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
    compare("One structure, median of ten", *(Usage(*each) for each in np.median(pairs, axis=0)))
    compare("The one of the highest ratio", *max(pairs, key=lambda p: p[1].cpu_seconds / p[0].cpu_seconds))
    compare("The one of the most memory", *max(pairs, key=lambda pair: pair[1].megabytes))
    compare("Ten queries in one call", *(search(files, library) for library in libraries))
    first = sum(hit["rank"] == "1" and hit["template"].startswith(hit["query"]) for hit in rows(table))
    if default_registry().predictors:
        fastas = [scratch / f"{file.stem}.fasta" for file in files]
        for fasta in fastas:
            fasta.write_text(f">{fasta.stem}\n{scope.library[fasta.stem].sequence}\n")
        search(fastas, libraries[0])  # predicts, which would add the same seconds to both sides
        pairs = [[search([fasta], library) for library in libraries] for fasta in fastas]
        compare(
            "One sequence whose map is cached, median", *(Usage(*each) for each in np.median(pairs, axis=0))
        )
        compare(
            "The one of the highest ratio", *max(pairs, key=lambda p: p[1].cpu_seconds / p[0].cpu_seconds)
        )
    compare("A query of 2,000 residues", *(search([long], library) for library in libraries))
    found = len({hit["template"].split("~")[0] for hit in rows(table)} & set(domains))
    new = files[0].rename(scratch / f"{scratch.name}.ent")
    print_row("Add one template", "", cell(run_command("library", "add", large, new)), "")
    print(f"\nAmong the copies, {first} of 10 queries find their own first,", end=" ")
    print(f"and the long one finds {found} of its {len(domains)} whole domains.")


def recall(scope, scratch):
    """What the index alone keeps of held-out queries' relatives, at the share that each size leaves it."""
    templates, settings, whole = scope.library.templates(), Settings(), len(scope.library)
    prefilter = default_registry().prefilters["descriptors"]
    sizes = whole, 100_000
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


def lookups(scope, scratch):
    """What a large library's lookup tables lose of what reading everything finds, on real templates."""
    write_copies(scope.library, whole := len(scope.library), scratch / "listed")
    templates, count = ccframe.Library(scratch / "listed").templates(), round(0.02 * whole)
    prefilter = default_registry().prefilters["descriptors"]
    print_header(
        "The index's best 2%: family / superfamily / fold", "From all vectors", "From the nearest lists"
    )
    for name in ("structures", "150M"):
        shares = []
        for query, label in scope.queries(name):
            own, kinship = np.array([scope.library.index(query.id)]), scope.kinship(label)
            windows, kinship[own] = prefilter.prepare_query(query, Settings()).place.windows, 0
            exact = lists.nearest(windows, templates, count, own).indices
            with patch.object(lists, "LARGE", 0):
                listed = lists.nearest(windows, templates, count, own).indices
            depths = FAMILY, SUPERFAMILY, FOLD
            shares.append(
                [
                    [np.isin(np.flatnonzero(kinship == d), kept).mean() for d in depths]
                    for kept in (exact, listed)
                ]
            )
        print_row(name, *("{:.3f} / {:.3f} / {:.3f}".format(*each) for each in np.nanmean(shares, axis=0)))
    pvalues, are_found = [], []
    for query, _ in scope.queries("structures"):
        every = homologues(query.sequence, templates)
        # The same share of the library as at LARGE.
        with patch.object(library_seeds, "_MOST_TRIED", library_seeds._MOST_TRIED * whole // LARGE):
            found = library_seeds.seeded_homologues(query.sequence, templates, 1e-4, np.empty((0, 2), int))
        are_others = every.indices != scope.library.index(query.id)
        pvalues += every.pvalues[are_others].tolist()
        are_found += np.isin(every.indices[are_others], found.indices).tolist()
    print_header("phmmer's P-value", "Homologues", "Share that seeds find")
    for low, high in ((0, 1e-30), (1e-30, 1e-15), (1e-15, 1e-7)):
        own = np.array(are_found)[(np.array(pvalues) >= low) & (np.array(pvalues) < high)]
        print_row(f"{low:g} to {high:g}", len(own), f"{own.mean():.2f}")


def redundant(scope, scratch):
    """SCOPe40 with scope95, chains and models, none of them labelled. TM-align says what is a copy."""
    from tmtools import tm_align

    def is_copy(first, second):
        a, b = (each.template_map.ca.astype(float) for each in (first, second))
        a, b = (each[np.isfinite(each[:, 0])] for each in (a, b))
        fit = tm_align(a, b, "A" * len(a), "A" * len(b))
        return max(fit.tm_norm_chain1, fit.tm_norm_chain2) >= 0.98

    if not (path := scope.scratch / "redundant.h5").exists():  # kept, since it takes minutes
        folders = [scope.work / name / "pdb" for name in ("scope95", "chains", "models")]
        ccframe.build_library(chain(scope.library.maps, folders), path, threads=arguments.threads)
    library, asked = ccframe.Library(path), scope.queries("structures")[::3]
    found = ccframe.search_many([query for query, _ in asked], library, split=False, top=None, threads=1)
    counts = np.sum(
        [[is_copy(hits[0], each) for each in (hits[1], hits.domains[0].runner_up)] for hits in found], 0
    )
    print(
        f"\n{len(library):,} templates, {len(library.copies):,} of them copies. Of {len(asked)} queries,",
        end=" ",
    )
    print("{} have a copy of the best hit as their second hit, and {} as their runner-up.".format(*counts))

    print_header(
        "Relatives among the first 20 hits; among all", "Without copies", "With 1,000 copies of the query"
    )
    rng = np.random.default_rng(0)
    for query, label in asked[::34]:
        moved = ((query.ca + rng.normal(0, 0.1, query.ca.shape)).astype(np.float32) for _ in range(1000))
        maps = (
            replace(query, id=f"copy{n}", ca=ca, cb=from_trace(ca), source="") for n, ca in enumerate(moved)
        )
        crowd, cells = ccframe.build_library(maps, scratch / f"{query.id}.h5", threads=1), []
        relatives = scope.relatives(label, SUPERFAMILY) - {query.id}
        for libraries in (scope.library, [scope.library, crowd]):
            both = (ccframe.search(query, libraries, top=top, split=False, threads=1) for top in (20, None))
            cells.append("; ".join(str(len(relatives & set(hits.values("template")))) for hits in both))
        print_row(query.id, *cells)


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
    parts = {part.__name__: part for part in (build, grow, queries, recall, lookups, redundant)}
    parser = parser_of(__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--templates", type=int, default=LARGE, help="of the large library")
    parser.add_argument("--large", type=Path, help="where to keep that for the next run")
    scope = Scope(arguments := parser.parse_args())
    with tempfile.TemporaryDirectory(dir=scope.scratch) as scratch:
        for name in arguments.parts:
            parts[name](scope, Path(scratch))
