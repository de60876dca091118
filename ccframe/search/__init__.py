"""The search. Start at algorithm.py. It knows plugins by their protocols only."""

from ccframe.search.pair import compare
from ccframe.search.run import search, search_many

__all__ = ["compare", "search", "search_many"]
