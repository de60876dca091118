"""From sources, classification tables and downloads to a library."""

from ccframe.build.assemble import add_to_library, build_library, prepare_library, subset_library
from ccframe.build.download import download_library
from ccframe.build.labels import read_labels

__all__ = [
    "add_to_library",
    "build_library",
    "download_library",
    "prepare_library",
    "read_labels",
    "subset_library",
]
