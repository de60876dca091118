"""The user's choices, resolved into plugins and their settings."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from ccframe.model import InputError, Map, OptionError, PluginError
from ccframe.plugin import Aligner, Registry, Scorer, Settings, Shortlist, Statistics, Templates
from ccframe.search.choices import Choices
from ccframe.store.index import RESERVED_COLUMNS

DEFAULT_ALIGNER = Settings.aligner
RC, EVALUE, PVALUE = "rc", "evalue", "pvalue"

Plugin = Aligner | Scorer | Statistics


@dataclass(frozen=True, eq=False)
class Method:
    """How to search. Its `choices` have the protocol's consequences filled in."""

    choices: Choices
    aligner: Aligner
    screener: Aligner | None  # whose shortlist is used: the aligner's own, or one that is lent to it
    scorers: Mapping[str, Scorer]  # by column
    statistics: Mapping[str, Statistics]
    scorer: str  # the one that ranks
    objections: Mapping[str, str] = field(default_factory=dict)  # why a plugin sits out a query

    @classmethod
    def of(
        cls, choices: Choices, registry: Registry, *, aligner: Aligner | None = None, evalue: bool = True
    ) -> Method:
        """`aligner` stands in for a registered one; `evalue` is false where there is no library."""
        aligner = aligner or registry.aligners.choose(choices.aligner or DEFAULT_ALIGNER)
        if choices.protocol == "paper":
            choices = _as_in_the_paper(choices, aligner)
        scorer = choices.scorer or aligner.default_scorer
        backends = (
            [EVALUE] if evalue and (EVALUE in registry.statistics or choices.evalue is not None) else []
        )
        backends += [*choices.stats, PVALUE] if choices.significant else choices.stats
        lenders = [] if choices.exhaustive else [aligner, registry.aligners.get(DEFAULT_ALIGNER)]
        method = cls(
            choices,
            aligner,
            screener=next((lender for lender in lenders if isinstance(lender, Shortlist)), None),
            scorers={name: registry.scorers.choose(name) for name in (RC, scorer)},
            statistics={name: registry.statistics.choose(name) for name in backends},
            scorer=scorer,
        )
        method._check_options()
        method._check_columns()
        return method

    @property
    def plugins(self) -> list[Plugin]:
        """Those that the user's options apply to, so not a lent shortlist."""
        return [self.aligner, *self.scorers.values(), *self.statistics.values()]

    @property
    def columns(self) -> list[str]:
        """Those that plugins fill."""
        statistics = (column for backend in self.statistics.values() for column in backend.columns)
        return list(dict.fromkeys([*self.scorers, "aligner_score", *statistics]))

    @property
    def higher_is_better(self) -> bool:
        return self.scorers[self.scorer].higher_is_better

    @property
    def settings(self) -> Settings:
        """The whole search's, with every plugin's options."""
        choices = self.choices
        options = _parse_options(self.plugins, choices.options)
        return Settings(self.aligner.name, self.scorer, choices.representation, choices.mode, options)

    def settings_of(self, plugin: Plugin) -> Settings:
        own = _parse_options([plugin], self.choices.options)
        if plugin is self.aligner:
            # It is not told of the scorer or statistics, so that its alignments can serve any of them.
            return replace(self.settings, scorer=Settings.scorer, options=own)
        if plugin is self.screener:
            # A lent shortlist is the same for all who borrow it, and what it needs is in the library.
            return Settings(plugin.name, mode=self.choices.mode, options=_parse_options([plugin], {}))
        settings = self.settings
        return replace(settings, options={**settings.options, **own})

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
            if self.choices.scorer or self.scorer == RC:
                raise OptionError(f"the scorer {self.scorer} cannot be used: {objection}")
            method = replace(self, scorer=RC, objections={self.scorer: objection})
        objections = {
            name: objection
            for name, backend in self.statistics.items()
            if (objection := method._objection(backend, query, libraries))
        }
        if self.choices.evalue is not None and EVALUE in objections:
            raise OptionError(f"hits cannot be cut by E-value: {objections[EVALUE]}")
        if self.choices.significant and PVALUE in objections:
            raise OptionError(f"the paper's filter cannot be applied: {objections[PVALUE]}")
        return replace(method, objections={**method.objections, **objections})

    def _objection(
        self, plugin: Scorer | Statistics, query: Map, libraries: Sequence[Templates]
    ) -> str | None:
        settings = self.settings_of(plugin)
        try:
            return next(filter(None, (plugin.objection(query, each, settings) for each in libraries)), None)
        except Exception as error:
            raise PluginError(f"plugin {plugin.name} failed: {error}") from error

    def describe(self) -> dict[str, Any]:
        """Every setting, as JSON values."""
        described = {**asdict(replace(self.choices, options={})), **asdict(self.settings)}
        del described["stats"]
        shortlist = self.screener and self.screener.name
        return {**described, "statistics": list(self.statistics), "shortlist": shortlist}

    def _check_options(self) -> None:
        known = self.settings.options
        for name in self.choices.options:
            if name not in known:
                users = ", ".join(dict.fromkeys(plugin.name for plugin in self.plugins))
                raise OptionError(
                    f"unknown option {name!r}; the plugins in use ({users}) take {', '.join(known) or 'none'}"
                )

    def _check_columns(self) -> None:
        owners = dict.fromkeys(RESERVED_COLUMNS, "ccframe itself")
        claims = [(name, name) for name in self.scorers]
        claims += [(name, column) for name, backend in self.statistics.items() for column in backend.columns]
        for name, column in claims:
            if column.lower() in owners:
                raise OptionError(f"{name} and {owners[column.lower()]} would both fill the column {column}")
            owners[column.lower()] = name


def _parse_options(plugins: Iterable[Plugin], given: Mapping[str, Any]) -> dict[str, Any]:
    return {
        option.name: option.parse(given[option.name]) if option.name in given else option.default
        for plugin in plugins
        for option in plugin.options
    }


def _as_in_the_paper(choices: Choices, aligner: Aligner) -> Choices:
    representation = "distance" if aligner.needs == "coordinates" else "binary"
    if choices.representation not in (None, representation):
        raise OptionError(
            f"the paper's protocol uses the {representation} representation with {aligner.name}, "
            f"not {choices.representation}"
        )
    return replace(
        choices,
        representation=representation,
        scorer=choices.scorer or RC,
        exhaustive=True,
        significant=True,
        split=False,
    )
