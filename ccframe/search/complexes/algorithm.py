"""The search of one assembly: search each chain, match interfaces from those seeds, then pair the chains."""

from __future__ import annotations

import logging
import time
from dataclasses import replace
from functools import lru_cache
from itertools import repeat
from typing import Any

import numpy as np

from ccframe.model import Alignment, Alignments, Hits, InputError, Map, SearchInfo
from ccframe.model.assembly import MAX_CHAINS, MAX_RESIDUES, Assembly
from ccframe.model.columns import EVALUE, INTERFACE_RC, INTERFACE_SCORE, RC
from ccframe.model.hit import Part
from ccframe.model.verdict import CONVINCING_EVALUE
from ccframe.scheduling import Cost, Workers
from ccframe.search.algorithm import rank
from ccframe.search.complexes.interfaces import Interfaces
from ccframe.search.complexes.matches import Seeds
from ccframe.search.complexes.pairing import Pairing
from ccframe.search.method import Method
from ccframe.search.near_copies import with_near_copies
from ccframe.search.ranking import NONE
from ccframe.search.stages import Stages
from ccframe.store.targets import Targets

_KEPT = 1000  # templates whose interfaces are remembered from one query to the next
_LONG = 100  # residues
_TYPES = {
    **dict.fromkeys(("template", "query_chains", "template_chains", "template_description"), object),
    **dict.fromkeys((INTERFACE_RC, RC, "qtmscore", "ttmscore", "qcov", "tcov"), float),
    **dict.fromkeys(("qlen", "tlen"), int),
}


class ComplexSearch:
    """What the queries share. A template is an entry, known by the number of its first chain.

    A comparison gives its `only` one, whose chains are the `targets`.
    """

    def __init__(self, method: Method, targets: Targets, only: Assembly | None = None) -> None:
        self.request, self.targets, self.only = method.request, targets, only
        self._method = replace(
            method, request=replace(self.request, top=None, evalue=None, library_size=None)
        )
        self.interfaces = lru_cache(_KEPT)(
            lambda first: Interfaces(only or targets.assembly(first), self.request.letters)
        )

    def unusable(self) -> np.ndarray:
        """The chains that are of no complex, or of one past the limits."""
        sizes = np.diff(offsets := self.targets.entry_offsets)
        residues = np.add.reduceat(self.targets.lengths, offsets[:-1])
        if (is_large := (sizes > MAX_CHAINS) | (residues > MAX_RESIDUES)).any():
            logging.getLogger("ccframe").warning(
                "%d complexes are left out: they have over %d chains or %d residues",
                *(is_large.sum(), MAX_CHAINS, MAX_RESIDUES),
            )
        if (is_left_out := is_large | (sizes == 1)).all():
            raise InputError(
                f"{', '.join(self.targets.names)} has no complexes; build a library from whole entries"
            )
        return np.flatnonzero(is_left_out.repeat(sizes))

    def hits(self, assembly: Assembly, workers: Workers, excluded: np.ndarray = NONE) -> Hits:
        request, query = self.request, Interfaces(assembly, self.request.letters)
        if not (query.count or self.only):
            masked = ", unless by residues that are masked" * (assembly.plddt is not None)
            raise InputError(f"{assembly.id} has no interface: its chains do not touch{masked}")
        offsets = self.targets.entry_offsets
        is_excluded = np.diff(excluded.searchsorted(offsets)) > 0  # an entry goes with any of its chains
        excluded = np.flatnonzero(is_excluded.repeat(np.diff(offsets)))
        found, related, cost = self.seeds(query, workers, excluded)
        start = time.thread_time()
        pairings = [
            Pairing.best(query, self.interfaces(first), seeds, first in related)
            for first, seeds in found.items()
        ]
        scores, searched = np.array([each.score for each in pairings]), len(self.targets) - len(excluded)
        # A dimer has one interface, and larger assemblies about as many different ones for each chain.
        size = request.library_size or searched
        evalues = max(query.count, 1) * size / 2 * 10**-scores
        numbers, cut = np.array(list(found), int), np.inf if request.evalue is None else request.evalue
        order = self.targets.best_first(numbers, scores).tolist()
        passing = [row for row in order if self.only or (pairings[row].chains and evalues[row] <= cut)]
        chosen = passing[: request.top]
        rows = [_row(pairings[row]) for row in chosen]
        columns = {
            "query": np.full(len(rows), assembly.id, object),
            **{name: np.array([row[name] for row, _ in rows], kind) for name, kind in _TYPES.items()},
            **{INTERFACE_SCORE: scores[chosen], EVALUE: evalues[chosen], "domain": np.ones(len(rows), int)},
            **dict.fromkeys(("rank", "domain_rank"), np.arange(len(rows)) + 1),
        }
        if len(self.targets.libraries) > 1:
            columns["library"] = np.array(self.targets.names, object)[self.targets.owners(numbers[chosen])]
        info = SearchInfo.now(
            aligner=self._method.aligner.name,
            scorer=INTERFACE_SCORE,
            representation="smooth",
            mode=request.mode,
            shortlist=self._method.shortlisted_by,
            library_size=size,
            searched=int(np.count_nonzero(~is_excluded)),
            aligned=len(found),
            cut_short=len(passing) > len(chosen),
            **cost.plus(Cost(*[time.thread_time() - start] * 2))._asdict(),
        )
        hits = Hits(assembly, columns, Alignments.of(alignment for _, alignment in rows), info)
        whole = Part(1, np.arange(len(assembly)), assembly.range_text(), scores[order], hits[:2])
        return replace(hits, parts=[whole])

    def seeds(
        self, query: Interfaces, workers: Workers, excluded: np.ndarray
    ) -> tuple[dict[int, Seeds], set[int], Cost]:
        """By template, from a search with a chain of each kind; and the templates that convince by one."""
        rows: list[tuple[float, int, int, int, np.ndarray]] = []
        related, cost, offsets = set[int](), Cost(), self.targets.entry_offsets
        only = np.arange(len(self.targets)) if self.only else None
        for kind, chain in enumerate(query.assembly.chains()):
            if query.kinds[kind] != kind or not query.has_contacts(kind):
                continue  # a copy, or a peptide that its partner will place
            method = self._method_for(chain)
            stages = Stages(chain, method, self.targets, workers, excluded, only)
            ranking = with_near_copies(stages, rank(stages, np.arange(len(chain))))
            aligned = (each.pairs for each in ranking.alignments())
            firsts = offsets[offsets.searchsorted(ranking.templates, "right") - 1] * (not self.only)
            rows += zip(ranking.merit, repeat(kind), firsts.tolist(), ranking.templates.tolist(), aligned)
            if method.gives_evalues and not self.only:
                related.update(firsts[stages.evalues(ranking) <= CONVINCING_EVALUE].tolist())
            cost = cost.plus(stages.cost)
        found: dict[int, Any] = {0: {}} if self.only else {}
        for _, kind, first, number, pairs in sorted(rows, key=lambda row: -row[0]):
            template = self.interfaces(first)
            starts = query.assembly.offsets[kind], template.assembly.offsets[number - first]
            found.setdefault(first, {}).setdefault((kind, template.kinds[number - first]), pairs + starts)
        return found, related, cost

    def _method_for(self, chain: Map) -> Method:
        """A seed is aligned again, so a quick one will do. But a short chain says little of its fold."""
        request = self._method.request
        if request.mode == "default" and len(chain) >= _LONG:
            request = replace(request, mode="fast")
        return replace(self._method, request=request).for_query(chain, self.targets.templates(None))


def _row(pairing: Pairing) -> tuple[dict[str, Any], Alignment]:
    """Its alignment is to the template as `led_by` the paired chains, and so increases."""
    query, template, partners = pairing.query.assembly, pairing.template.assembly, pairing.align()
    chains, i = dict(sorted(pairing.chains.items())), np.flatnonzero(partners >= 0)
    fits = pairing.superposed(partners)
    row = {
        "template": template.id,
        "query_chains": ",".join(query.names[chain] for chain in chains),
        "template_chains": ",".join(template.names[chain] for chain in chains.values()),
        "template_description": template.description or None,
        **dict(zip((RC, INTERFACE_RC), pairing.congruences(partners), strict=True)),
        "qtmscore": fits.qtmscore[0] if fits else None,
        "ttmscore": fits.ttmscore[0] if fits else None,
        **{"qcov": len(i) / len(query), "tcov": len(i) / len(template)},
        **{"qlen": len(query), "tlen": len(template)},
    }
    places = np.argsort(template.positions_led_by(list(chains.values())))
    return row, Alignment(np.column_stack([i, places[partners[i]]]), np.nan)
