"""Which taxa `--taxon` keeps."""

from __future__ import annotations

import logging
from collections import defaultdict
from collections.abc import Callable, Sequence

import numpy as np

from ccframe.model import OptionError
from ccframe.model.classification import Taxonomy

_log = logging.getLogger("ccframe")
_REMEDY = "`ccframe library add --labels nodes.dmp --labels names.dmp` gives a library NCBI's tree"


def chosen_taxa(wanted: Sequence[str], taxonomies: Sequence[Taxonomy]) -> Callable[[np.ndarray], np.ndarray]:
    """A test of taxids. Each of `wanted` is a clade's number or name, after a ! if it is to be dropped."""
    children, named, rooted = defaultdict(set), defaultdict(set), set()
    for taxon, (parent, name) in (row for taxonomy in taxonomies for row in taxonomy.items()):
        children[parent].add(taxon)
        named[name.casefold()].add(taxon)
        named[str(taxon)].add(taxon)
        rooted |= {taxon} if parent else set()
    if not named:
        raise OptionError("--taxon needs templates with taxa, from a database, their headers or a table")
    loose = children[0] - rooted
    clades: dict[bool, set[int]] = {False: set(), True: set()}
    for text in wanted:
        name, is_dropped = text.removeprefix("!").strip(), text.startswith("!")
        if not (front := name and named.get(name.casefold())):
            message = f"no template is known to be of the taxon {name!r}" + f"; {_REMEDY}" * bool(loose)
            if loose or not is_dropped:
                raise OptionError(message)
            _log.warning("%s", message)
        elif loose and front & rooted:
            _log.warning("%d taxa of unknown lineage count as outside %s; %s", len(loose), name, _REMEDY)
        while front:
            clades[is_dropped] |= front
            front = {child for taxon in front for child in children[taxon]} - clades[is_dropped]
    kept, dropped = (list(clades[is_dropped]) for is_dropped in (False, True))
    return lambda taxids: (np.isin(taxids, kept) | (not kept)) & ~np.isin(taxids, dropped)
