"""Finds plugins by entry point, the built-in ones too, and holds what they register."""

from __future__ import annotations

import logging
from collections.abc import Iterator, Mapping
from functools import cache
from importlib.metadata import entry_points
from typing import Any, TypeVar

import pluggy

from ccframe.model import OptionError, PluginError
from ccframe.plugin import hooks
from ccframe.plugin.aligner import Aligner
from ccframe.plugin.database import DatabaseFormat
from ccframe.plugin.loader import Loader
from ccframe.plugin.predictor import Predictor
from ccframe.plugin.prefilter import Prefilter, Shortlist
from ccframe.plugin.scoring import Scorer, Statistics

T = TypeVar("T")
_log = logging.getLogger("ccframe")


class Family(Mapping[str, T]):
    """The registered objects of one kind, by name."""

    def __init__(self, noun: str) -> None:
        self.noun = noun
        self.members: dict[str, T] = {}
        self.providers: dict[str, str] = {}  # the plugin that registered each

    def __getitem__(self, name: str) -> T:
        return self.members[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.members)

    def __len__(self) -> int:
        return len(self.members)

    def choose(self, name: str) -> T:
        """The member that a user asked for."""
        if name not in self.members:
            raise OptionError(f"unknown {self.noun} {name!r}; choose from {', '.join(sorted(self))}")
        return self.members[name]


class Registry:
    def __init__(self) -> None:
        self.loaders: Family[Loader] = Family("loader")
        self.databases: Family[DatabaseFormat] = Family("database format")
        self.predictors: Family[Predictor] = Family("predictor")
        self.prefilters: Family[Prefilter] = Family("prefilter")
        self.aligners: Family[Aligner] = Family("aligner")
        self.scorers: Family[Scorer] = Family("scorer")
        self.statistics: Family[Statistics] = Family("statistics backend")
        self.failures: dict[str, str] = {}  # why each broken plugin was left out

    @property
    def families(self) -> dict[str, Family[Any]]:
        return {name: each for name, each in vars(self).items() if isinstance(each, Family)}

    def prefilter_for(self, aligner: Aligner) -> Prefilter | Aligner | None:
        """The aligner itself if it has a shortlist, or else the first prefilter: the built-in one."""
        return aligner if isinstance(aligner, Shortlist) else next(iter(self.prefilters.values()), None)

    @classmethod
    def installed(cls) -> Registry:
        """A new registry of every installed plugin. One that fails is reported and left out."""
        registry = cls()
        found = [(point.dist.name if point.dist else "", point) for point in entry_points(group="ccframe")]
        # Built-ins go first, so that a clash of names costs the newcomer.
        for package, point in sorted(found, key=lambda item: (item[0] != "ccframe", item[0], item[1].name)):
            name = f"{package}:{point.name}"
            try:
                registry.add(point.load(), name)
            except Exception as error:
                registry.failures[name] = f"{type(error).__name__}: {error}"
                _log.warning("plugin %s was left out: %s", name, registry.failures[name])
        return registry

    def add(self, plugin: object, name: str) -> None:
        """Register all that a module or object with hook implementations offers, or nothing."""
        if (wanted := getattr(plugin, "API_VERSION", hooks.API_VERSION)) != hooks.API_VERSION:
            raise PluginError(f"{name} is written for plugin API {wanted}, and this is {hooks.API_VERSION}")
        # A manager for each plugin, so that one failing hook cannot abort the others' calls.
        manager = pluggy.PluginManager("ccframe")
        manager.add_hookspecs(hooks)
        manager.register(plugin, name)
        manager.check_pending()
        offered: dict[tuple[str, str], Any] = {}
        for kind, family in self.families.items():
            members: list[Any] = []
            getattr(manager.hook, f"register_{kind}")(register=members.append)
            for member in members:
                if member.name in family or (kind, member.name) in offered:
                    owner = family.providers.get(member.name, name)
                    raise PluginError(
                        f"{name} registers the {family.noun} {member.name!r}, which {owner} has"
                    )
                offered[kind, member.name] = member
        for (kind, member_name), member in offered.items():
            self.families[kind].members[member_name] = member
            self.families[kind].providers[member_name] = name


@cache
def default_registry() -> Registry:
    """The registry that every function uses unless it is given another."""
    return Registry.installed()
