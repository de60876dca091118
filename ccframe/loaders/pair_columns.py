"""Which column of a pair list holds what: by the header's names, or else by the shape of a row."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace

from ccframe.loaders.table import Table, is_number, plain_name

# Column names, best first, and what they hold. EVcouplings' `probability` is derived from its `cn`,
# and is 0 or 1 for nearly every pair.
_SCORE_NAMES = {
    r"cn": "couplings",
    r"(contact_?)?(p|prob|probs|probability)": "probabilities",
    r"apc|s_sco|r_sco|di|couplings?(_?score)?": "couplings",
    r"logits?": "logits",
    r"(c[ab]_?|predicted_?)?(d|dist|distance)(_(å|a|angstroms?))?": "distances",
    r"score|confidence|weight|value": None,
}
_NOT_AN_INDEX = re.compile(r"|rank|index|row|id|no|unnamed_0|.*(chain|segment).*")
_LETTER = re.compile(r"(a|aa|amino_?acid)_?[ij12]|ii|jj|[ij]_id")
_CHAIN = re.compile(r"(segment|chain)_?[ijab12]|[ij]_chain")
_BOUND = re.compile(r"d_?[12]|.*(min|max|low|upper|high).*")


@dataclass(frozen=True)
class Columns:
    """0-based column numbers."""

    format: str
    indices: tuple[int, ...]
    score: int | None = None
    kind: str | None = None  # where the format states it
    base: int | None = None  # likewise
    bounds: tuple[int, ...] = ()  # the two distances of `i j d1 d2 p`
    bins: tuple[int, ...] = ()  # of RMODE 2
    letters: tuple[int, ...] = ()
    chains: tuple[int, ...] = ()
    is_rr: bool = False  # a layout meant for probabilities, counting from 1
    is_region: bool = False  # it covers a stretch of a longer protein, under that one's numbers

    @property
    def numeric(self) -> list[int]:
        return [*self.indices, *self.bounds, *self.bins, *([] if self.score is None else [self.score])]


def columns_of(table: Table, chosen: str | None) -> Columns:
    """`chosen` is the user's score column, by name or counting from 1."""
    fields = table.typical_row()
    numeric = [column for column, field in enumerate(fields) if is_number(field)]
    columns = _by_name(table, table.header, numeric) if table.header else _by_shape(table, fields, numeric)
    others = [column for column in numeric if column not in columns.indices]
    if table.header:
        others = [column for column in others if not _NOT_AN_INDEX.fullmatch(table.header[column])]
    names = {table.header[column] if table.header else str(column + 1): column for column in others}
    if chosen is not None:
        score = (names | {str(column + 1): column for column in others}).get(plain_name(chosen))
        if score is None:
            raise table.source.error(f"there is no column of scores {chosen!r}; it has {', '.join(names)}")
        if score != columns.score:
            kind = _named_score([table.header[score]], [0])[1] if table.header else None
            columns = replace(columns, score=score, kind=kind, bounds=(), bins=())
    elif columns.score is None and others:
        if len(others) > 1:
            raise table.error(f"the scores could be in column {' or '.join(names)}; choose with --column", 0)
        columns = replace(columns, score=others[0])
    return columns


def _by_shape(table: Table, fields: list[str], numeric: list[int]) -> Columns:
    shape = "".join(
        "n" if column in numeric else "a" if field else " " for column, field in enumerate(fields)
    )
    match shape.rstrip():
        case "nnnnn":
            return Columns("RR list", (0, 1), 4, bounds=(2, 3), is_rr=True)
        case "nnnnnnnnnnnnn":
            return Columns("RR list, RMODE 2", (0, 1), 2, "probabilities", 1, bins=tuple(range(3, 13)))
        case "nanann":
            # plmc has a 0 where FreeContact has the mutual information.
            name = "plmc" if fields[4] == "0" else "FreeContact"
            return Columns(name, (0, 2), 5, "couplings", 1, letters=(1, 3), is_region=True)
        case "nana" | "nanan":
            return Columns("pair list", (0, 2), letters=(1, 3))
        case shape if set(shape) == {"n"} and len(shape) > 1:
            return Columns("pair list", (0, 1))
    odd = next((field for field in fields if not is_number(field)), "")
    raise table.error(f"{odd[:30]!r} is not a number, and no header names the columns", 0)


def _by_name(table: Table, names: list[str], numeric: list[int]) -> Columns:
    def matching(pattern: re.Pattern[str]) -> tuple[int, ...]:
        found = tuple(column for column in others if pattern.fullmatch(names[column]))
        return found if len(found) == 2 else ()

    if "i" in names and "j" in names:
        indices = [names.index("i"), names.index("j")]
    else:
        candidates = [column for column in numeric if not _NOT_AN_INDEX.fullmatch(names[column])]
        indices = [column for column in candidates if _named_score(names, [column])[0] is None][:2]
        if len(indices) < 2:
            raise table.error("cannot find the two columns of residue numbers; name them i and j", 0)
    others = [column for column in range(len(names)) if column not in indices]
    # In the order of their names, so that each letter goes with its own index.
    indices.sort(key=names.__getitem__)
    columns = Columns(
        "pair table",
        tuple(indices),
        *_named_score(names, others),
        letters=tuple(sorted(matching(_LETTER), key=names.__getitem__)),
        chains=matching(_CHAIN),
    )
    if "cn" in names and "a_i" in names:
        return replace(columns, format="EVcouplings", base=1, is_region=True)
    if "s_sco" in names:
        genes = (names.index("gene"),) * 2 if "gene" in names else ()
        columns = replace(columns, format="GREMLIN table", base=1, chains=genes, is_region=bool(genes))
    elif names[:6] == ["i", "j", "raw", "apc", "ii", "jj"]:
        columns = replace(columns, format="GREMLIN_CPP table", base=0)
    elif (bounds := matching(_BOUND)) and len(names) == 5:
        scores = [column for column in others if column not in bounds]
        columns = replace(columns, format="RR list", bounds=bounds, score=scores[0], is_rr=True)
    return columns


def _named_score(names: list[str], among: list[int]) -> tuple[int | None, str | None]:
    for pattern, kind in _SCORE_NAMES.items():
        for column in among:
            if re.fullmatch(pattern, names[column]):
                return column, kind
    return None, None
