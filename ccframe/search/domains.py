"""Deciding which parts of a query to report as its domains."""

from __future__ import annotations

from ccframe.search.parts import Found, PartSearch


def choose_parts(search: PartSearch) -> list[Found]:
    """The parts to report, in their order along the chain."""
    return [search.part()]
