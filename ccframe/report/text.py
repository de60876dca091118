"""Values as text. Names from users' files stay text, wherever they are shown."""

import json
import re
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from typing import Any

_FORMULA = re.compile(r"\s*[=+\-@\"]")  # a spreadsheet drops an opening quote, then looks again


def printable(text: str) -> str:
    """`text` with tabs, line ends and terminal controls spelt out, as in `\\t` and `\\x1b`."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


@lru_cache(maxsize=2**16)  # a library's ids and labels come again with every query
def cell(text: str) -> str:
    """`text` for a tab-separated file, after an apostrophe if a spreadsheet would run it."""
    text = printable(text)
    return f"'{text}" if _FORMULA.match(text) else text


def word(text: str) -> str:
    """`text` as one word that is safe as a file's name and in any header line."""
    return re.sub(r"[^\w.+-]|^[.+-]", "_", text)


def lines_of(lines: Iterable[str]) -> str:
    return "\n".join([*lines, ""])


def unique(name: str, taken: set[str]) -> str:
    """`name`, or else the first free of `name_2`, `name_3`..., added to `taken`. Case is ignored."""
    free, copy = name, 1
    while free.lower() in taken:
        copy += 1
        free = f"{name}_{copy}"
    taken.add(free.lower())
    return free


def texts(values: Sequence[Any], number: str, escape: Callable[[str], str], missing: str = "") -> list[str]:
    """A whole column at once, which is several times quicker than cell by cell. `number` is a %-format."""
    sample = next((value for value in values if value is not None), None)
    if isinstance(sample, float):
        return [missing if value is None else number % value for value in values]
    convert: Callable[[Any], str] = (
        json.dumps if isinstance(sample, bool) else escape if isinstance(sample, str) else str
    )
    known = {value: missing if value is None else convert(value) for value in set(values)}
    return list(map(known.__getitem__, values))
