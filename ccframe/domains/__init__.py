"""Where the domains of a chain are, by its map alone."""

from ccframe.domains.splitting import split

__all__ = ["split"]
