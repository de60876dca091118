"""One protein, as its file described it."""

from __future__ import annotations

import base64
import hashlib
import html
import io
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ccframe.model.errors import InputError
from ccframe.model.numbering import NUMBERING as NUMBERING
from ccframe.model.numbering import numbering_of, text_of
from ccframe.model.representation import Kind, Representation

MAX_LENGTH = 5000
"""The most residues in one map. Maps are dense in memory, and positions are stored in 16 bits."""


def check_length(length: int, name: str) -> None:
    """Refuse a map that is too long. Call it before allocating anything of that size."""
    if length > MAX_LENGTH:
        raise InputError(f"{name}: {length:,} residues is past the limit of {MAX_LENGTH:,}")


@dataclass(frozen=True, eq=False, repr=False)
class Map:
    """What a file holds about one protein. A representation turns it into weights.

    `kind` says which arrays are there, all float32:

    - coordinates: `ca` and `cb`, n by 3, NaN for a missing or masked residue. Glycine's `cb` is its CA.
    - distances: `distances`, n by n and symmetric, in Å, NaN where unknown.
    - probabilities, couplings, weights: `scores`, n by n and symmetric, 0 where a pair is not listed.
      Weights are ready-made, as in map_align's files. A distogram has `distances` as well.
    """

    id: str
    kind: Kind
    ca: np.ndarray | None = None
    cb: np.ndarray | None = None
    scores: np.ndarray | None = None
    distances: np.ndarray | None = None
    sequence: str | None = None
    numbering: np.ndarray | None = None  # of dtype NUMBERING
    source: str = ""  # the file that it came from
    format: str = ""
    label: str | None = None  # a class that the file itself states; searches never read it
    notes: tuple[str, ...] = ()  # what the loader inferred, for the user to check
    plddt: np.ndarray | None = None  # a predicted structure's confidence by residue, from 0 to 100
    predictor: str = ""  # what predicted it from its sequence
    # For people to read; searches never do.
    description: str = ""  # the molecule's name, or else its file's title
    taxid: int | None = None  # its organism in NCBI's taxonomy
    taxname: str = ""
    lineage: tuple[tuple[int, str], ...] = ()  # the taxa above that and their names, where a database says

    def __post_init__(self) -> None:
        needed = {"coordinates": ("ca", "cb"), "distances": ("distances",)}.get(self.kind, ("scores",))
        if any(getattr(self, name) is None for name in needed):
            raise InputError(f"{self.id}: a map of {self.kind} needs {' and '.join(needed)}")
        length = len(self)
        self._check_length()
        for name, width in (("ca", 3), ("cb", 3), ("scores", length), ("distances", length)):
            if (array := getattr(self, name)) is not None:
                if np.shape(array) != (length, width):
                    raise InputError(f"{self.id}: {name} has shape {np.shape(array)}, not {(length, width)}")
                object.__setattr__(self, name, np.ascontiguousarray(array, np.float32))
        if self.plddt is not None:
            object.__setattr__(self, "plddt", np.ascontiguousarray(self.plddt, np.float32))
        for name in ("sequence", "numbering", "plddt"):
            if (value := getattr(self, name)) is not None and len(value) != length:
                raise InputError(f"{self.id}: the {name} has {len(value)} residues, but the map has {length}")

    def _check_length(self) -> None:
        check_length(len(self), self.source or self.id)

    def __len__(self) -> int:
        return next(len(array) for array in (self.ca, self.scores, self.distances) if array is not None)

    def __repr__(self) -> str:
        return f"<Map {self.id}: {len(self)} residues, {self.kind}>"

    def _repr_html_(self) -> str:
        """A notebook shows the weights as a picture."""
        from matplotlib.image import imsave

        picture = io.BytesIO()
        imsave(picture, self.to_dense(), cmap="Greys", vmin=0, format="png")
        source = f"data:image/png;base64,{base64.b64encode(picture.getvalue()).decode()}"
        style = "width: 320px; image-rendering: pixelated; border: 1px solid grey"
        return f'<p>{html.escape(repr(self)[1:-1])}</p><img src="{source}" style="{style}" alt="">'

    def to_dense(self, representation: str | None = None) -> np.ndarray:
        """The n by n weights that r_c is computed from, by default in the map's own representation."""
        return Representation.of(self.kind, representation).weights(self)

    def distance_matrix(self) -> np.ndarray | None:
        """Measured or predicted CB-CB distances, NaN where unknown; None if the map has neither."""
        if self.cb is None:
            return self.distances
        distances = np.zeros((len(self), len(self)), np.float32)
        along = np.empty_like(distances)
        for axis in np.ascontiguousarray(self.cb.T):
            distances += np.square(np.subtract(axis[:, None], axis, out=along), out=along)
        return np.sqrt(distances, out=distances)

    def take(self, positions: np.ndarray) -> Map:
        """The map of these residues alone, given as increasing 0-based positions."""
        return replace(self, **self._at(positions))

    def _at(self, positions: np.ndarray) -> dict[str, Any]:
        """The fields that go by residue, for these."""
        block = np.ix_(positions, positions)
        return {
            "ca": None if self.ca is None else self.ca[positions],
            "cb": None if self.cb is None else self.cb[positions],
            "scores": None if self.scores is None else self.scores[block],
            "distances": None if self.distances is None else self.distances[block],
            "sequence": self.sequence and "".join(self.sequence[i] for i in positions),
            "numbering": None if self.numbering is None else self.numbering[positions],
            "plddt": None if self.plddt is None else self.plddt[positions],
        }

    def own_numbering(self) -> np.ndarray:
        """`numbering`, or the positions counted from 1 where the file has none."""
        return numbering_of(np.arange(1, len(self) + 1)) if self.numbering is None else self.numbering

    def range_text(self, positions: np.ndarray | None = None) -> str:
        """Increasing 0-based positions, by default all, in the file's own numbers as `--range` takes them.

        Such as 5-80,150-200. Where the file has several chains it names them: B:5-80.
        """
        numbering = self.own_numbering()
        chains = numbering["chain"]
        # The chains of a complex are the only maps whose ids say more than the name of their file.
        is_of_complex = (
            self.id.endswith(f"_{chains[0].decode(errors='replace')}") and self.id not in self.source
        )
        positions = np.arange(len(self)) if positions is None else np.asarray(positions)
        return text_of(numbering, positions, name_chains=is_of_complex or bool((chains != chains[0]).any()))

    def content_hash(self) -> str:
        """A digest of all that can change a search's result, so not of the name."""
        digest = hashlib.sha256(f"{self.kind} {len(self)} {self.sequence}{self.predictor}".encode())
        for array in (self.ca, self.cb, self.scores, self.distances):
            digest.update(b"-" if array is None else array.tobytes())
        if self.plddt is not None:
            digest.update(self.plddt.tobytes())
        return digest.hexdigest()


def check_contacts(protein: Map, weights: np.ndarray, representation: str | None) -> None:
    if not np.isfinite(weights).all():
        raise InputError(f"{protein.id} has weights that are NaN or infinite")
    if not weights.any():
        name = Representation.of(protein.kind, representation)
        raise InputError(
            f"{protein.id} has no contacts in the {name} representation, so there is nothing to align"
        )
