"""BinaryCIF's columns. Each is packed by a chain of encodings: https://github.com/molstar/BinaryCIF"""

from __future__ import annotations

from collections.abc import Mapping
from itertools import pairwise
from typing import Any

import numpy as np

_TYPES = {1: "<i1", 2: "<i2", 3: "<i4", 4: "<u1", 5: "<u2", 6: "<u4", 32: "<f4", 33: "<f8"}
_MOST_ROWS = 30_000_000  # about what the largest file would hold as text


def cells(column: Mapping[str, Any]) -> list[str]:
    """As text, empty where there is no value."""
    values = _decoded(column["data"]["data"], column["data"]["encoding"])
    texts = list(map(str, values.tolist()))
    if mask := column.get("mask"):
        for row in np.flatnonzero(_decoded(mask["data"], mask["encoding"])).tolist():
            texts[row] = ""
    return texts


def _decoded(data: Any, encodings: list[dict[str, Any]]) -> np.ndarray:
    for step in reversed(encodings):
        match step["kind"]:
            case "ByteArray":
                data = np.frombuffer(data, _TYPES[step["type"]])
            case "FixedPoint":
                data = data / step["factor"]
            case "IntervalQuantization":
                data = step["min"] + data * ((step["max"] - step["min"]) / (step["numSteps"] - 1))
            case "RunLength":
                if data[1::2].sum(dtype=np.int64) > _MOST_ROWS:
                    raise ValueError(f"a column of over {_MOST_ROWS:,} rows")
                data = np.repeat(data[::2], data[1::2])
            case "Delta":
                data = (step["origin"] + data.cumsum(dtype=np.int64)).astype(_TYPES[step["srcType"]])
            case "IntegerPacking":
                # A number that does not fit is a run of the type's limit, and then the rest.
                limits = np.iinfo(data.dtype)
                goes_on = (data == limits.max) | ((data == limits.min) & (data < 0))
                data = np.diff(data.cumsum(dtype=np.int64)[~goes_on], prepend=0)
            case "StringArray":
                ends = _decoded(step["offsets"], step["offsetEncoding"]).tolist()
                strings = [step["stringData"][start:end] for start, end in pairwise(ends)]
                data = np.array([*strings, ""], object)[_decoded(data, step["dataEncoding"])]  # -1 is none
            case kind:
                raise ValueError(f"unknown encoding {kind}")
    return data
