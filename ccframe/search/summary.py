"""What a search says about itself on the way and at its end."""

from __future__ import annotations

import logging
import os

from ccframe.inputs.exclusions import EVERY_QUERY
from ccframe.model import Hits
from ccframe.search.pipeline import Pipeline

_log = logging.getLogger("ccframe")


class Summary:
    """`complete` is false for a shard, which sees only some of the queries."""

    def __init__(self, pipeline: Pipeline, db: str | os.PathLike[str] | None, complete: bool) -> None:
        self.queries = self.skipped = 0
        self._pipeline, self._db, self._complete = pipeline, db, complete
        self._from_index = self._reused = 0
        self._aligned: set[int] = set()
        self._searched: set[int] = set()
        self._unseen = set(pipeline.exclusions.templates) - {EVERY_QUERY}
        pipeline.exclusions.check_templates(pipeline.targets.held)

    def add(self, hits: Hits) -> None:
        self.queries += 1
        self._unseen.discard(hits.query.id)
        self._aligned.add(hits.info.aligned)
        self._searched.add(hits.info.searched)
        if hits.info.from_index:
            self._from_index += 1
        else:
            self._reused += hits.info.reused

    def tell(self) -> None:
        if not self.queries:
            if not self.skipped:
                _log.warning("there were no queries to search")
            return
        if self._complete:
            self._pipeline.exclusions.check_queries(self._unseen, self._pipeline.targets.held)
        if self._from_index:
            which = f"{self._from_index:,} of {self.queries:,} queries " if self.queries > 1 else ""
            _log.info("%sanswered from the index %s (--recompute searches again)", which, self._db)
        if self._reused:
            _log.info("reused %s stored alignments from %s", f"{self._reused:,}", self._db)
        counts = f"{_span(self._aligned)} of {_span(self._searched)} templates aligned"
        counts += f" for each of {self.queries:,} queries" if self.queries > 1 else ""
        if (prefilter := self._pipeline.method.shortlisted_by) and self._aligned != self._searched:
            counts += f", shortlisted by {prefilter} (--exhaustive aligns all)"
        _log.info("%s", counts)


def _span(counts: set[int]) -> str:
    return f"{min(counts):,}" + (f" to {max(counts):,}" if len(counts) > 1 else "")
