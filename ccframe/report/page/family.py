"""The page of a multiple alignment, as script/family.js reads it."""

from __future__ import annotations

from dataclasses import replace

from ccframe.model.family import Family
from ccframe.model.pairwise import GAP
from ccframe.report.page.data import element
from ccframe.report.page.frame import frame, viewer
from ccframe.report.page.packing import GEOMETRY, pack, pack_protein
from ccframe.report.records import rounded

_SCRIPTS = ("dom", "protein", "packing", "cartoon", "viewer", "family")


def family_page(family: Family) -> str:
    before, after = frame("ccframe alignment", "family.html", ["page.css", "family.css"], _SCRIPTS)
    fields = {
        "geometry": GEOMETRY,
        "present": family.rows != GAP,
        "tree": family.tree[:, :3].round(4).tolist(),
        "unrelated": list(family.unrelated),
        "superposed": list(family.superpositions),
        **{name: rounded(getattr(family, name)) for name in ("occupancy", "agreement", "deviation")},
    }
    pieces = [before, element("family", pack(fields))]
    for number, member in enumerate(family.members):
        if fit := family.superpositions.get(number):
            member = replace(member, ca=fit.apply(member.ca), cb=fit.apply(member.cb))
        pieces.append(element(f"protein-{number}", pack_protein(member)))
    return "".join([*pieces, viewer() if family.superpositions else "", after])
