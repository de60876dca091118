"""The few types that every stage of the pipeline shares."""

from ccframe.model.alignment import Alignment, Alignments
from ccframe.model.classification import Classification
from ccframe.model.columns import Columns
from ccframe.model.contacts import Contacts
from ccframe.model.errors import CcframeError, InputError, OptionError, PluginError, StoreError
from ccframe.model.hit import Domain, Hit, Hits
from ccframe.model.info import SearchInfo
from ccframe.model.map import MAX_LENGTH, Kind, Map
from ccframe.model.mapset import MapSet
from ccframe.model.representation import Representation
from ccframe.model.verdict import Verdict

__all__ = [
    "MAX_LENGTH",
    "Alignment",
    "Alignments",
    "CcframeError",
    "Classification",
    "Columns",
    "Contacts",
    "Domain",
    "Hit",
    "Hits",
    "InputError",
    "Kind",
    "Map",
    "MapSet",
    "OptionError",
    "PluginError",
    "Representation",
    "SearchInfo",
    "StoreError",
    "Verdict",
]
