"""What the user asks of a search."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from numbers import Real
from typing import Any, get_args

from ccframe.model import OptionError, Representation
from ccframe.plugin.settings import Mode, counting_number

DEFAULT_TOP = 20
PROTOCOLS = ("paper",)
_FOR_CHAINS = ("scorer", "representation", "protocol", "stats", "significant", "circular", "sort")


@dataclass(frozen=True)
class Request:
    """The keywords of `search` that decide what it finds. Each is the command's option of that name."""

    top: int | None = DEFAULT_TOP  # hits for each domain; None or "all", the default with `evalue`, for all
    prefilter: str | None = None  # by default the aligner's own, or else the built-in one
    aligner: str | None = None
    scorer: str | None = None  # by default the aligner's choice
    representation: str | None = None  # by default each map's own
    protocol: str | None = None
    mode: Mode = "default"
    exhaustive: bool = False
    stats: Sequence[str] = ()  # statistics backends, besides the E-value
    significant: bool = False  # keep only what passes the paper's Bonferroni filter
    evalue: float | None = None  # keep only hits with an E-value up to this
    exclude_homologues: bool = False  # search without the templates that phmmer finds
    taxon: Sequence[str | int] = ()  # clades to keep, by NCBI's number or name, or after a ! to drop
    library_size: int | None = None  # for statistics, instead of the number of templates searched
    options: Mapping[str, Any] = field(default_factory=dict)  # the plugins' own, as `--set` gives them
    split: bool = True  # look for several domains
    circular: bool | None = None  # look for circular permutations; by default unless a hit matches all
    letters: bool = True  # let amino acids count, where both sides have them
    sort: str | None = None  # a column to order all that was aligned by, before `top` is taken
    complex: bool = False  # take the chains of an entry together, and match their interfaces

    @classmethod
    def of(cls, keywords: Mapping[str, Any]) -> Request:
        known = [item.name for item in fields(cls)]
        for name in keywords:
            if name not in known:
                raise OptionError(f"unknown keyword {name!r}; the choices are {', '.join(known)}")
        top = keywords.get("top", DEFAULT_TOP if keywords.get("evalue") is None else None)
        return cls(**{**keywords, "top": None if top == "all" else top})

    def __post_init__(self) -> None:
        for name in ("top", "library_size"):
            if (value := getattr(self, name)) is not None:
                object.__setattr__(self, name, counting_number(name, value))
        if self.evalue is not None:
            if not (isinstance(self.evalue, Real) and self.evalue >= 0):
                raise OptionError(f"the E-value cut must be a number, 0 or more, not {self.evalue!r}")
            object.__setattr__(self, "evalue", float(self.evalue))
        allowed = {"protocol": PROTOCOLS, "mode": get_args(Mode), "representation": list(Representation)}
        for name, values in allowed.items():
            if (value := getattr(self, name)) is not None and value not in values:
                raise OptionError(f"unknown {name} {value!r}; choose from {', '.join(values)}")
        if self.complex and (misplaced := [name for name in _FOR_CHAINS if getattr(self, name)]):
            raise OptionError(f"{misplaced[0]} is for single chains, not for complexes")
        names = [self.stats] if isinstance(self.stats, str) else self.stats or ()
        object.__setattr__(self, "stats", tuple(dict.fromkeys(names)))
        taxa = [self.taxon] if isinstance(self.taxon, str | Real) else self.taxon or ()
        object.__setattr__(self, "taxon", tuple(map(str, taxa)))
