"""The hits that a stored run did not keep, for an E-value cut that lets more through."""

from __future__ import annotations

import logging
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from ccframe.model import CcframeError, Hits, StoreError
from ccframe.plugin import LoadOptions, default_registry
from ccframe.search.method import Method
from ccframe.search.request import Request
from ccframe.search.reuse import Keys
from ccframe.search.run import search
from ccframe.store.results import Results, Run
from ccframe.store.targets import Targets

_log = logging.getLogger("ccframe")


def all_that_pass(results: Results, run_id: int | None, query: str | None, evalue: float) -> Iterator[Hits]:
    """A run's hits. A query whose list may have been cut above `evalue` is searched again, as it was then."""
    run = results.run(run_id)
    keywords: dict[str, Any] = {}
    obstacle = None
    for hits in results.hits(run.id, query):
        if run.may_hide(hits, evalue):
            if not (keywords or obstacle):
                try:
                    keywords = {**_as_then(run), "top": None, "evalue": evalue}
                    _log.info(
                        "run %d kept only some of the hits that pass, so they are searched for again", run.id
                    )
                except CcframeError as error:
                    obstacle = error
                    _log.warning(
                        "more hits may pass than run %d kept; search with -e, since %s", run.id, error
                    )
            if keywords:
                again = search(hits.query, **keywords)
                hits = replace(again, info=replace(again.info, copies=hits.info.copies))
        yield hits


def _as_then(run: Run) -> dict[str, Any]:
    """The keywords that repeat a run. Raises an error if its code or its libraries are no longer the same."""
    if "repeat" not in run.settings:
        raise StoreError("an earlier version of ccframe made it")
    then = run.settings["repeat"]
    targets = Targets.of([library["path"] for library in run.libraries])
    if Keys(Method.of(Request.of(then["request"]), default_registry()), targets).search != then["key"]:
        raise StoreError("its libraries or plugins, or ccframe, have changed")
    inputs = {"exclude": then["exclude"], "load_options": LoadOptions(range=then["range"])}
    return {"library": targets.libraries, **then["request"], **inputs}
