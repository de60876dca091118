"""Multiple alignment. Each member is aligned to a few others, and columns join where those agree."""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING, Any

import numpy as np

from ccframe.analysis.family.members import members_of
from ccframe.inputs import LoadOptions
from ccframe.model import CcframeError, Map, MapSet
from ccframe.model.alignment import offsets_of
from ccframe.model.family import Family
from ccframe.model.letters import blosum, codes_of
from ccframe.plugin import Registry, default_registry
from ccframe.plugin.settings import counting_number
from ccframe.processes import usable_cores
from ccframe.store.targets import Libraries, Targets

if TYPE_CHECKING:
    from scipy.sparse import csr_array

LETTERS = 0.3  # the weight of BLOSUM62 in the seed
_FAINT = 1e-4  # the weight of an unrelated pair: it places a stranger, but moves nothing else
_NAMED = 20


def align(
    sources: Any = (),
    *,
    library: Libraries | None = None,
    ids: Iterable[str] = (),
    threads: int | None = None,
    load_options: LoadOptions | None = None,
    on_error: Callable[[CcframeError], None] | None = None,
    progress: Callable[[float, int | None], None] | None = None,
    registry: Registry | None = None,
) -> Family:
    """One alignment of structures, maps and sequences, in the order given.

    `sources` is what `search_many` takes as queries, or `Hits` for their query and templates.
    `ids` are further members, from the `library`. The other keywords are those of `search_many`.
    """
    from scipy.cluster.hierarchy import linkage
    from scipy.spatial.distance import pdist

    from ccframe.analysis.family.partners import Survey
    from ccframe.analysis.family.progressive import agreement, progressive

    threads = usable_cores() if threads is None else counting_number("threads", threads)
    registry = registry or default_registry()
    members = members_of(sources, library, ids, load_options, registry, threads, on_error)
    targets = Targets.of(MapSet.of(members), threads)
    survey = Survey(members, targets, threads=threads, registry=registry)
    groups, partners = survey.groups(), survey.partners()
    weights = partners * np.where(groups[:, None] == groups, np.float32(1), np.float32(_FAINT))
    links = _links(members, targets, weights, threads, progress)
    # Unrelated groups join last, and have no say in each other's order.
    distances = pdist(survey.places * (groups[:, None] == groups[survey.landmarks]))
    distances += (distances.max() + 1) * pdist(groups[:, None], "hamming")
    rows = progressive(links, linkage(distances, "average"))
    unrelated = [members[number].id for number in np.flatnonzero(groups != np.bincount(groups).argmax())]
    if unrelated:
        names = ", ".join(unrelated[:_NAMED]) + f" and {len(unrelated) - _NAMED} more" * (
            len(unrelated) > _NAMED
        )
        logging.getLogger("ccframe").warning(
            "unrelated to the other members, and so aligned last and by guesswork: %s", names
        )
    return Family(members, rows, agreement(links, weights, rows), unrelated)


def _links(
    members: list[Map],
    targets: Targets,
    weights: np.ndarray,
    threads: int,
    progress: Callable[[float, int | None], None] | None,
) -> list[csr_array]:
    """For each member, how surely its residues pair with those of all members, itself among them."""
    from scipy.sparse import eye_array

    from ccframe.aligners.posteriors import Residues, posteriors

    (templates,) = targets.templates(None)
    lengths = np.array(list(map(len, members)))
    codes = np.concatenate([codes_of(each, masked=False) for each in members])
    residues = Residues(offsets_of(lengths), codes, templates.coordinates(np.arange(len(members))).ca)
    owners = np.arange(len(members)).repeat(lengths)

    def links_of(number: int) -> csr_array:
        first, last = residues.offsets[number : number + 2]
        substitutions, partners = LETTERS * blosum()[:, codes[first:last]], np.flatnonzero(weights[number])
        found = posteriors(members[number], substitutions, templates, residues, partners)
        found.data *= weights[number, owners[found.indices]]
        return found + eye_array(*found.shape, k=first, dtype=np.float32, format="csr")

    links = []
    with ThreadPoolExecutor(threads) as pool:
        for found in pool.map(links_of, range(len(members))):
            links.append(found)
            if progress:
                progress(len(links), len(members))
    return links
