"""Shared by the plugins' tests."""

from ccframe.plugin import Settings


def settings_of(aligner, **options):
    return Settings(
        aligner.name, options={option.name: option.default for option in aligner.options} | options
    )
