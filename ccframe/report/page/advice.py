"""Why a query found nothing, and what to try."""

from __future__ import annotations

from typing import NamedTuple

from ccframe.model import Hits
from ccframe.model.reason import MIRROR_NOTE, Reason
from ccframe.model.regions import regions_of

MEANINGS = {
    Reason.NO_MATCH: "It looks like a domain, but matches nothing clearly. The library may lack this fold.",
    Reason.DISORDERED: "It has no fixed shape, or the model is unsure of it.",
    Reason.FAINT: "Its predicted contacts are too weak to show a fold.",
    Reason.COILED_COIL: "It is long helices with few contacts, which all look alike.",
    Reason.LOOSE: "It has too few contacts to be a domain by itself. It may fold on a partner.",
    Reason.LOW_COMPLEXITY: "Its sequence is made of a few amino acids or of repeats.",
    Reason.TOO_SHORT: "Its residues are too few to tell a fold from chance.",
    Reason.MIRROR_IMAGE: MIRROR_NOTE,
    Reason.NO_INTERFACE: "No complex of the library has chains that touch as these do.",
    Reason.EXCLUDED: "Nothing was searched, as every template is excluded.",
}


class Advice(NamedTuple):
    causes: list[str]  # none if all is well
    remedies: list[str]


def advice_for(hits: Hits) -> Advice:
    query, info, verdicts = hits.query, hits.info, [region.verdict for region in regions_of(hits)]
    statuses, reasons = {each.status for each in verdicts}, dict.fromkeys(each.reason for each in verdicts)
    if statuses != {"unconvincing"} and Reason.MIRROR_IMAGE not in reasons:
        reasons = {}
    # An index of format 1 kept no hit below the cut, and so has no reason.
    if not any(reasons):
        is_cut = not len(hits) and info.aligned > 0
        remedy = "Search again with a larger -e, or without --significant."
        return Advice(["No hits pass the search's cut."] * is_cut, [remedy] * is_cut)
    is_lacking, is_faint = Reason.NO_MATCH in reasons, Reason.FAINT in reasons
    tips = {
        "Search again without --exclude.": Reason.EXCLUDED in reasons,
        "Search a longer part of the protein.": Reason.TOO_SHORT in reasons,
        "Search with --sensitive.": (is_lacking or is_faint) and info.mode != "sensitive",
        "Search a predicted structure instead.": is_faint,
        "Search a larger library: see ccframe library download --help.": is_lacking
        or Reason.NO_INTERFACE in reasons,
        "Search one domain at a time with --range, if you know where they lie.": is_lacking,
        "Keep the model's unsure residues with --min-plddt 0.": (
            query.plddt is not None and (is_lacking or Reason.DISORDERED in reasons)
        ),
        "Check with ccframe inspect that the file was read as you meant it.": (
            not query.predictor and (is_lacking or is_faint)
        ),
    }
    causes = [MEANINGS[reason] for reason in reasons if reason]
    return Advice(causes, [tip for tip, applies in tips.items() if applies])
