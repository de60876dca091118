"""Moved to ccframe.outputs."""

from ccframe.outputs import Destination, save

__all__ = ["Destination", "save"]
