"""What a page says of each query. The browser works out overlays, alignments and superpositions from it."""

from __future__ import annotations

import json
import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ccframe.analysis import Tally
from ccframe.model import Domain, Hit, Hits, Map, SearchInfo
from ccframe.model.columns import OF_COMPLEXES
from ccframe.model.reason import Reason
from ccframe.model.regions import regions_of
from ccframe.model.verdict import CONVINCING_EVALUE, LIKELY, PLAUSIBLE_EVALUE
from ccframe.report.overlay import COLOURS
from ccframe.report.page.advice import MEANINGS, advice_for
from ccframe.report.page.packing import GEOMETRY, blocks_of, pack, pack_protein
from ccframe.report.terminal import method

_BINS = 50
_KNEE = (
    10  # beyond this score the histogram's axis turns logarithmic, or one near copy would squeeze the rest
)
# The script's names for the columns that both the overview and a query's table have.
_NAMES = {"foldName": "fold_name", "description": "template_description"}
_NAMES |= {name: name for name in ("fold", "evalue", "prob", "taxname")}


class PageData:
    """Makes the elements that hold a page's data, a query at a time. Each protein is written once."""

    def __init__(self, top: int) -> None:
        self.has_coordinates = False
        self._top, self._tally = top, Tally()
        self._summaries: list[dict[str, Any]] = []
        self._infos: list[SearchInfo] = []
        self._proteins: dict[tuple[str, str, str], int] = {}

    def __len__(self) -> int:
        return len(self._summaries)

    def query(self, hits: Hits) -> Iterator[str]:
        domains = hits.domains
        rows: list[tuple[int, Hit]] = []
        details, is_reported = [], []
        for index, domain in enumerate(domains):
            shown, leaders = _shown(domain, self._top)
            details.append(
                {
                    "leaders": [len(rows) + row for row in leaders],
                    "histogram": _histogram(domain.scores),
                }
            )
            rows += [(index, hit) for hit in shown]
            reported = set(zip(domain.hits.values("library"), domain.hits.values("template"), strict=True))
            is_reported += [_identity(hit) in reported for hit in shown]
        numbers = []
        for protein in [hits.query, *(hit.template_map for _, hit in rows)]:
            key = (protein.id, protein.source, protein.content_hash())
            if key not in self._proteins:
                self._proteins[key] = len(self._proteins)
                self.has_coordinates |= protein.ca is not None
                yield element(f"protein-{self._proteins[key]}", pack_protein(protein))
            numbers.append(self._proteins[key])
        blocks = [blocks_of(hit.alignment.pairs) for _, hit in rows]
        columns = {
            "domain": [index for index, _ in rows],
            "protein": numbers[1:],
            "isReported": is_reported,
            "blockCount": list(map(len, blocks)),
            **_columns([hit for _, hit in rows], hits.scorer),
        }
        advice = advice_for(hits)
        fields = {
            "protein": numbers[0],
            "origin": _origin(hits.query),
            "method": method(hits),
            "scorer": hits.scorer,
            "notes": [note for note in (*hits.query.notes, *hits.info.notes) if note not in advice.causes],
            "omitted": sum(len(domain.hits) for domain in domains) - sum(is_reported),
            "advice": advice._asdict(),
            "domains": details,
            "hits": columns,
            "blocks": np.concatenate([np.empty((0, 3), int), *blocks]),
        }
        yield element(f"query-{len(self)}", pack(fields))
        summary = {
            "id": hits.query.id,
            "description": hits.query.description,
            "length": len(hits.query),
            "copies": hits.info.copies,
            "domains": list(map(_summary, domains)),
        }
        if (regions := regions_of(hits)) != domains:
            summary["regions"] = list(map(_summary, regions))
        self._summaries.append(summary)
        self._tally.add(hits)
        self._infos.append(hits.info)

    def overview(self, skipped: Sequence[tuple[str, str]], skipped_count: int) -> str:
        """It comes last, once every query has been seen."""
        run = {
            "queries": self._summaries,
            "skipped": skipped,
            "skippedCount": skipped_count,
            "tally": str(self._tally).splitlines(),
            "reasons": {reason: MEANINGS[Reason(reason)] for reason, _ in self._tally.reasons.most_common()},
            "provenance": _provenance(self._infos),
            "convincing": CONVINCING_EVALUE,
            "plausible": PLAUSIBLE_EVALUE,
            "likely": LIKELY,
            "colours": COLOURS,
            "geometry": GEOMETRY,
        }
        # Without a "<", no name can close the element.
        return element("run", json.dumps(run, separators=(",", ":")).replace("<", "\\u003c"))


def element(id: str, text: str) -> str:
    return f'<script id="{id}" type="text/plain">{text}</script>\n'


def _shown(domain: Domain, top: int) -> tuple[list[Hit], list[int]]:
    """The best hits, then those that the verdict names if they are not among them; and where those are."""
    shown, leaders = list(domain.hits[:top]), []
    for leader in domain.leaders:
        templates = list(map(_identity, shown))
        if _identity(leader) not in templates:
            if not len(leader.alignment):  # as in an index of format 1
                break
            shown.append(leader)
        leaders.append([*templates, _identity(leader)].index(_identity(leader)))
    return shown, leaders


def _identity(hit: Hit) -> tuple[str | None, str]:
    return hit.columns.get("library"), hit.template


def _columns(hits: list[Hit], scorer: str) -> dict[str, list[Any]]:
    names = _NAMES | {"place": "domain_rank", "score": scorer}
    names |= {name: name for name in ("label", "library", "rc", "tcov", "taxid")}
    names |= {name: name for name in OF_COMPLEXES if hits and name in hits[0].columns}
    return {key: [_short(hit.columns.get(name)) for hit in hits] for key, name in names.items()}


def _short(value: Any) -> Any:
    """With the digits that a table has. JSON has no infinity."""
    if isinstance(value, float):
        return float(f"{value:.6g}") if math.isfinite(value) else None
    return value


def _summary(domain: Domain) -> dict[str, Any]:
    verdict = domain.verdict
    runs = np.split(domain.positions, np.flatnonzero(np.diff(domain.positions) > 1) + 1)
    return {
        "number": domain.number,
        "range": domain.range,
        "segments": [run[[0, -1]].tolist() for run in runs],
        "status": verdict.status,
        "reason": verdict.reason,
        "sentences": verdict.sentences(),
        "best": domain.best and _answer(domain.best, verdict.status, domain.superfamily),
    }


def _answer(best: Hit, status: str, superfamily: str | None) -> dict[str, Any]:
    """As in `ccframe annotate`, a chance hit names no fold."""
    names = ("evalue", "prob") if status == "unconvincing" else _NAMES
    answer = {key: _short(best.columns.get(_NAMES[key])) for key in names}
    return answer | {"template": best.template, "superfamily": superfamily}


def _histogram(scores: np.ndarray) -> dict[str, Any] | None:
    if np.isfinite(scores).sum() < 2:
        return None
    counts, edges = np.histogram(np.arcsinh(scores[np.isfinite(scores)].astype(float) / _KNEE), _BINS)
    low, high = (_KNEE * np.sinh(edges[[0, -1]])).tolist()
    return {"counts": counts.tolist(), "low": low, "high": high, "knee": _KNEE}


def _origin(query: Map) -> str:
    if query.predictor:
        return f"a sequence, whose contacts {query.predictor} predicted"
    return "a structure" if query.ca is not None else f"a map of {query.kind}"


def _provenance(infos: list[SearchInfo]) -> list[str]:
    from ccframe import __version__

    libraries = dict.fromkeys(Path(path).name for info in infos for path in info.libraries)
    sizes = {info.library_size for info in infos if info.libraries and info.library_size}
    dates = sorted({info.date[:10] for info in infos if info.date})
    versions = sorted({info.version for info in infos if info.version})
    sentences = {
        f"Library: {', '.join(libraries)}.": libraries,
        f"E-values are for {max(sizes, default=0):,} templates.": len(sizes) == 1,
        f"Searched on {' to '.join(dict.fromkeys(dates[:1] + dates[-1:]))}.": dates,
        f"Made by ccframe {', '.join(versions or [__version__])}.": True,
    }
    return [sentence for sentence, known in sentences.items() if known]
