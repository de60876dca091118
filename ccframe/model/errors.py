"""Errors meant for the user. The command prints them as one line, without a traceback."""


class CcframeError(Exception):
    """The base of every error that ccframe raises on purpose."""


class InputError(CcframeError, ValueError):
    """A file, map or alignment cannot be used. The message names the cause."""


class OptionError(CcframeError, ValueError):
    """A setting is unknown, or makes no sense with the others."""


class StoreError(CcframeError):
    """A library or results index cannot be read or written."""


class PluginError(CcframeError):
    """A plugin failed or broke its protocol."""
