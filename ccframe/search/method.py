"""The user's request, resolved into plugins and their settings."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Any

from ccframe.model import InputError, Map, OptionError, PluginError
from ccframe.model.columns import CONTEXT, EVALUE, RC
from ccframe.plugin import Aligner, Prefilter, Registry, Scorer, Settings, Statistics, Templates
from ccframe.search.request import Request
from ccframe.store.index import RESERVED_COLUMNS

PVALUE = "pvalue"  # the backend of the paper's filter

Plugin = Prefilter | Aligner | Scorer | Statistics


@dataclass(frozen=True, eq=False)
class Method:
    """How to search. Its `request` has the protocol's consequences filled in."""

    request: Request
    prefilter: Prefilter | Aligner | None
    aligner: Aligner
    scorers: Mapping[str, Scorer]  # by column
    statistics: Mapping[str, Statistics]  # first those that might give E-values, of which a query uses one
    scorer: str  # the one that ranks
    reports_evalues: bool = True
    objections: Mapping[str, str] = field(default_factory=dict)  # why a plugin sits out a query

    @classmethod
    def of(cls, request: Request, registry: Registry, aligner: Aligner | None = None) -> Method:
        """`aligner` stands in for a registered one."""
        aligner = aligner or registry.aligners.choose(request.aligner or Settings.aligner)
        if request.protocol == "paper":
            request = _as_in_the_paper(request, aligner)
        named = request.prefilter
        prefilter = registry.prefilters.choose(named) if named else registry.prefilter_for(aligner)
        scorer = request.scorer or aligner.default_scorer
        scorers = {name: registry.scorers.choose(name) for name in (RC, scorer)}
        asked = {
            name: registry.statistics.choose(name)
            for name in (*request.stats, *[PVALUE] * request.significant)
        }
        statistics = _giving_evalues(asked) or _giving_evalues(registry.statistics)
        method = cls(request, prefilter, aligner, scorers, statistics | asked, scorer)
        method._check_options()
        method._check_columns()
        return method

    @property
    def plugins(self) -> list[Plugin]:
        return [
            *filter(None, [self.prefilter]),
            self.aligner,
            *self.scorers.values(),
            *self.statistics.values(),
        ]

    @property
    def shortlisted_by(self) -> str | None:
        return self.prefilter.name if self.prefilter and not self.request.exhaustive else None

    @property
    def columns(self) -> list[str]:
        """Those that plugins fill. They are the same for every query, whoever sits it out."""
        context = [CONTEXT] * any(each.transitive for each in self.scorers.values())
        return list(
            dict.fromkeys([*self.scorers, "aligner_score", *(each for _, each in self._reported()), *context])
        )

    @property
    def higher_is_better(self) -> bool:
        return self.scorers[self.scorer].higher_is_better

    @cached_property
    def gives_evalues(self) -> bool:
        return not _giving_evalues(self.statistics).keys() <= self.objections.keys()

    def backends(self, reported_only: bool) -> list[Statistics]:
        active = (each for name, each in self.statistics.items() if name not in self.objections)
        return [backend for backend in active if backend.reported_only == reported_only]

    @cached_property
    def settings(self) -> Settings:
        """The whole search's, with every plugin's options."""
        request = self.request
        options = _parse_options(self.plugins, request.options)
        versions = {"aligner": str(self.aligner.version), "scorer": str(self.scorers[self.scorer].version)}
        return Settings(
            self.aligner.name,
            self.scorer,
            request.representation,
            request.mode,
            options,
            versions,
            request.letters,
        )

    def settings_of(self, plugin: Plugin) -> Settings:
        """No stage is told of the later ones, so that what it stores can serve any of them."""
        own = _parse_options([plugin], self.request.options)
        if plugin is self.aligner:
            return replace(self.settings, scorer=Settings.scorer, options=own, versions={})
        if plugin is self.prefilter:
            return Settings(mode=self.request.mode, options=own, letters=self.request.letters)
        return replace(self.settings, options={**self.settings.options, **own})

    def check_kind(self, protein: Map) -> None:
        if self.aligner.needs == "coordinates" and protein.kind != "coordinates":
            raise InputError(
                f"{protein.id} holds {protein.kind}, but the aligner {self.aligner.name} needs coordinates"
            )

    def for_query(self, query: Map, libraries: Sequence[Templates]) -> Method:
        """What is left once scorers and statistics have had their say about this query."""
        self.check_kind(query)
        method = self
        if objection := self._objection(self.scorers[self.scorer], query, libraries):
            if self.request.scorer or self.scorer == RC:
                raise OptionError(f"the scorer {self.scorer} cannot be used: {objection}")
            method = replace(self, scorer=RC, objections={self.scorer: objection})
        objections = {
            name: objection
            for name, backend in self.statistics.items()
            if (objection := method._objection(backend, query, libraries))
        }
        willing = [name for name in _giving_evalues(self.statistics) if name not in objections]
        objections |= dict.fromkeys(willing[1:], "another backend gives the E-values")
        method = replace(method, objections={**method.objections, **objections})
        if self.request.evalue is not None and not willing:
            raise OptionError(f"hits cannot be cut by E-value: {method._why_no_evalues()}")
        if self.request.significant and PVALUE in objections:
            raise OptionError(f"the paper's filter cannot be applied: {objections[PVALUE]}")
        return method

    def notes(self) -> list[str]:
        """What the user should know of the objections."""
        notes, for_evalues = [], _giving_evalues(self.statistics)
        for name, objection in self.objections.items():
            if name in self.scorers:
                notes.append(f"Ranked by {self.scorer} instead of {name}: {objection}.")
            elif name not in for_evalues:
                notes.append(f"No {', '.join(self.statistics[name].columns)}: {objection}.")
        if self.reports_evalues and for_evalues and not self.gives_evalues:
            notes.append(f"No {EVALUE}: {self._why_no_evalues()}.")
        return notes

    def describe(self) -> dict[str, Any]:
        """Every setting, as JSON values."""
        described = {**asdict(replace(self.request, options={})), **asdict(self.settings)}
        del described["stats"]
        return {**described, "statistics": list(self.statistics), "shortlist": self.shortlisted_by}

    def _why_no_evalues(self) -> str:
        reasons = [self.objections[name] for name in _giving_evalues(self.statistics)]
        return "; ".join(reasons) or "no statistics backend gives any"

    def _objection(
        self, plugin: Scorer | Statistics, query: Map, libraries: Sequence[Templates]
    ) -> str | None:
        settings = self.settings_of(plugin)
        try:
            return next(filter(None, (plugin.objection(query, each, settings) for each in libraries)), None)
        except Exception as error:
            raise PluginError(f"plugin {plugin.name} failed: {error}") from error

    def _reported(self) -> list[tuple[str, str]]:
        """Each further column, after its plugin. The backends that run unasked add one between them."""
        unasked = [name for name in _giving_evalues(self.statistics) if name not in self.request.stats]
        asked = [
            (name, each)
            for name in self.statistics
            if name not in unasked
            for each in self.statistics[name].columns
        ]
        scored = [(name, each) for name, scorer in self.scorers.items() for each in scorer.columns]
        return [(name, EVALUE) for name in unasked[:1] if self.reports_evalues] + asked + scored

    def _check_options(self) -> None:
        known = self.settings.options
        for name in self.request.options:
            if name not in known:
                users = ", ".join(dict.fromkeys(plugin.name for plugin in self.plugins))
                raise OptionError(
                    f"unknown option {name!r}; the plugins in use ({users}) take {', '.join(known) or 'none'}"
                )

    def _check_columns(self) -> None:
        owners = dict.fromkeys((*RESERVED_COLUMNS, CONTEXT), "ccframe itself")
        for name, column in [(name, name) for name in self.scorers] + self._reported():
            if column.lower() in owners:
                raise OptionError(f"{name} and {owners[column.lower()]} would both fill the column {column}")
            owners[column.lower()] = name


def _giving_evalues(backends: Mapping[str, Statistics]) -> dict[str, Statistics]:
    return {
        name: each for name, each in backends.items() if EVALUE in each.columns and not each.reported_only
    }


def _parse_options(plugins: Iterable[Plugin], given: Mapping[str, Any]) -> dict[str, Any]:
    return {
        option.name: option.parse(given[option.name]) if option.name in given else option.default
        for plugin in plugins
        for option in plugin.options
    }


def _as_in_the_paper(request: Request, aligner: Aligner) -> Request:
    representation = "distance" if aligner.needs == "coordinates" else "binary"
    if request.representation not in (None, representation):
        raise OptionError(
            f"the paper's protocol uses the {representation} representation with {aligner.name}, "
            f"not {request.representation}"
        )
    return replace(
        request,
        representation=representation,
        scorer=request.scorer or RC,
        exhaustive=True,
        significant=True,
        split=False,
        circular=False,
        letters=False,
    )
