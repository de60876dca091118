"""Why a query found nothing, and what to try."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from ccframe.model import Domain, Hits

_SHORTEST_FOLD = 25  # residues: about a zinc finger
_INSPECT = "Check with ccframe inspect that the file was read as you meant it."
# By words of the search's note, which is all that an index keeps of a cause. The first has its own remedy.
_REMEDIES = {
    "mirror image": [],
    "it has no contacts": [_INSPECT],
    "every template is excluded": ["Search again without --exclude."],
}


class Advice(NamedTuple):
    causes: list[str]  # none if all is well
    remedies: list[str]


def advice_for(hits: Hits, domains: Sequence[Domain]) -> Advice:
    """The library is blamed only when no other cause is known."""
    query, info = hits.query, hits.info
    for words, remedies in _REMEDIES.items():
        if causes := [note for note in info.notes if words in note]:
            return Advice(causes, remedies)
    cuts = [] if len(hits) else [note for note in info.notes if note.startswith("No hits")]
    is_unknown = cuts and not any(domain.best for domain in domains)  # format 1 kept no hit below the cut
    if is_unknown or any(domain.verdict.status != "unconvincing" for domain in domains):
        return Advice(cuts, ["Search again with a larger -e, or without --significant."] * bool(cuts))

    unsure = ["Keep the model's unsure residues with --min-plddt 0."] * (query.plddt is not None)
    if len(query) < _SHORTEST_FOLD:
        cause = f"{len(query)} residues are too few to tell a fold from chance."
        return Advice([*cuts, cause], ["Search a longer part of the protein.", *unsure])
    tips = {
        "Search with --sensitive.": info.mode != "sensitive",
        "Search a larger library: see ccframe library download --help.": True,
        "Search one domain at a time with --range, if you know where they lie.": True,
        _INSPECT: not query.predictor,
    }
    cause = "No template matches better than an unrelated one would. The library may lack this fold."
    return Advice([*cuts, cause], [*(tip for tip, applies in tips.items() if applies), *unsure])
