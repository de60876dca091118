"""The few types that every stage of the pipeline shares."""

from ccframe.model.alignment import Alignment, Alignments
from ccframe.model.classification import Classification
from ccframe.model.contacts import Contacts
from ccframe.model.errors import CcframeError, InputError, OptionError, PluginError, StoreError
from ccframe.model.hit import Columns, Hit, Hits
from ccframe.model.map import MAX_LENGTH, Kind, Map
from ccframe.model.mapset import MapSet
from ccframe.model.representation import Representation

__all__ = [
    "MAX_LENGTH",
    "Alignment",
    "Alignments",
    "CcframeError",
    "Classification",
    "Columns",
    "Contacts",
    "Hit",
    "Hits",
    "InputError",
    "Kind",
    "Map",
    "MapSet",
    "OptionError",
    "PluginError",
    "Representation",
    "StoreError",
]
