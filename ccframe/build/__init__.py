"""From sources, classification tables and downloads to a library."""

from ccframe.build.assemble import (
    add_to_library,
    build_library,
    prepare_library,
    store_calibration,
    subset_library,
    upgrade_library,
)
from ccframe.build.download import download_library
from ccframe.build.labels import read_labels

__all__ = [
    "add_to_library",
    "build_library",
    "download_library",
    "prepare_library",
    "read_labels",
    "store_calibration",
    "subset_library",
    "upgrade_library",
]
