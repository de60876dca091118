"""Moved to ccframe.model.pairwise."""

from ccframe.model.pairwise import Pairwise

__all__ = ["Pairwise"]
