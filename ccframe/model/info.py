"""What a search knows about how it got one query's hits."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, fields
from datetime import UTC, datetime
from functools import cache
from importlib import metadata
from typing import Any

version = cache(lambda: metadata.version("ccframe"))


@dataclass(frozen=True)
class SearchInfo(Mapping[str, Any]):
    """Its fields are JSON values, and can also be read by name: `info["aligned"]`."""

    aligner: str | None = None
    scorer: str = "rc"  # the column that ranks the hits
    higher_is_better: bool = True
    representation: str | None = None
    mode: str | None = None
    protocol: str | None = None
    statistics: tuple[str, ...] = ()  # the backends that had no objection
    shortlist: str | None = None  # the prefilter; None if every template was aligned
    libraries: tuple[str, ...] = ()  # their paths
    library_size: int | None = None  # that the statistics are for
    searched: int = 0  # templates, less those excluded
    aligned: int = 0  # the most for any one domain
    of_range: bool = False  # the user chose the residues to search
    sort: str | None = None  # the column that the user had the hits ordered by
    cut_short: bool = False  # `top` left out hits that pass
    copies: tuple[str, ...] = ()  # the identical chains of the same file, which the query stands for
    notes: tuple[str, ...] = ()
    seconds: float | None = None  # summed over workers, with the time that reused work once took
    cpu_seconds: float | None = None
    version: str | None = None  # of ccframe
    date: str | None = None  # ISO 8601, UTC

    from_index: bool = False  # the whole answer was stored
    reused: int = 0  # alignments that were stored
    run: int | None = None  # with `answer`, where in a results index they were read
    answer: int | None = None

    @classmethod
    def now(cls, **values: Any) -> SearchInfo:
        """Of a search that has just ended."""
        return cls(**values, version=version(), date=datetime.now(UTC).isoformat(timespec="seconds"))

    @classmethod
    def of(cls, values: Mapping[str, Any]) -> SearchInfo:
        """From JSON values. Other keys are passed over."""
        known = {item.name: values[item.name] for item in fields(cls) if item.name in values}
        known.update((name, tuple(each)) for name, each in known.items() if isinstance(each, list))
        return cls(**known)

    def __getitem__(self, name: str) -> Any:
        value = vars(self)[name]
        return list(value) if isinstance(value, tuple) else value

    def __iter__(self) -> Iterator[str]:
        return iter(vars(self))

    def __len__(self) -> int:
        return len(vars(self))
