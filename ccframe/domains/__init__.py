"""Where the domains of a chain are, by its map alone."""

from ccframe.domains.affinity import split

__all__ = ["split"]
