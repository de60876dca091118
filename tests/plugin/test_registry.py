from types import SimpleNamespace

import pytest

from ccframe import OptionError, PluginError
from ccframe.plugin import API_VERSION, Option, Registry, hookimpl


def plugin(*names, **attributes):
    @hookimpl
    def register_scorers(register):
        for name in names:
            register(SimpleNamespace(name=name))

    return SimpleNamespace(register_scorers=register_scorers, **attributes)


def test_the_built_ins_come_by_entry_point():
    registry = Registry.installed()
    assert registry.aligners.providers["annealed"] == "ccframe:aligners"
    assert all(family for name, family in registry.families.items() if name != "predictors")


def test_a_clash_of_names_leaves_out_the_whole_newcomer():
    registry = Registry()
    registry.add(plugin("a"), "first")
    with pytest.raises(PluginError, match="second registers the scorer 'a', which first has"):
        registry.add(plugin("b", "a"), "second")
    with pytest.raises(OptionError, match=r"unknown scorer 'b'; choose from a$"):
        registry.scorers.choose("b")


def test_a_plugin_for_another_api_is_refused():
    with pytest.raises(PluginError, match="written for plugin API"):
        Registry().add(plugin("a", API_VERSION=API_VERSION + 1), "later")


def test_an_option_has_the_type_of_its_default():
    assert Option("on", False).parse("Yes") is True
    assert Option("gap", 1.0).parse("-2") == -2.0
    for option, text in [
        (Option("rounds", 1), "1.5"),
        (Option("gap", 1.0, minimum=0), "nan"),
        (Option("gap", 1.0, maximum=2), "3"),
        (Option("how", "a", choices=("a", "b")), "c"),
    ]:
        with pytest.raises(OptionError, match=option.name):
            option.parse(text)
