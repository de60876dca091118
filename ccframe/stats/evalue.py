"""E-values, from a calibration that the library holds or that ships with ccframe.

They depend on the library only through its size, so it need not be large, varied or mostly unrelated.
"""

from __future__ import annotations

import json
from functools import cache
from typing import Any

from ccframe import fitted
from ccframe.model import Columns, Map
from ccframe.model.contents import Contents
from ccframe.plugin import Batch, Settings, Statistics, Templates
from ccframe.stats.calibration import Calibration, method_of


class EValue(Statistics):
    """How many unrelated templates would score as well, in a library of this size."""

    name = "evalue"
    columns = ("evalue",)

    def objection(self, query: Map, templates: Templates, settings: Settings) -> str | None:
        found = calibration_of(query, templates, settings)
        return found if isinstance(found, str) else None

    def per_pair(self, batch: Batch, scores: Columns, settings: Settings) -> Columns:
        calibration = calibration_of(batch.query, batch.templates, settings)
        assert isinstance(calibration, Calibration)  # or it would have objected
        return {"chance": calibration.chances(scores[settings.scorer], Contents.of(batch.query).traits)}

    def per_query(self, scores: Columns, library_size: int, settings: Settings) -> Columns:
        return {"evalue": scores["chance"] * library_size}


def calibration_of(query: Map, templates: Templates, settings: Settings) -> Calibration | str:
    """The first that holds, with the library's own before the shipped ones; or else why none does."""
    method, is_structure = method_of(settings), Contents.of(query).points is not None
    own = [Calibration(**each) for each in (*templates.calibrations, *shipped()) if each["method"] == method]
    objections = [each.objection(settings, is_structure) for each in own]
    if None in objections:
        return own[objections.index(None)]
    what = "the scorer {scorer} with the aligner {aligner} and the {representation} representation".format(
        **method
    )
    cause = f"is calibrated only for {objections[0]}" if own else "is not calibrated"
    return f"{what} {cause}; see `ccframe calibrate`"


@cache
def shipped() -> list[dict[str, Any]]:
    return json.loads((fitted.FOLDER / "calibrations.json").read_text())
