"""Distance distributions by pair, reduced to a contact probability and a likely distance."""

from __future__ import annotations

import numpy as np

from ccframe.model import Map, OptionError
from ccframe.model.map import check_length
from ccframe.model.representation import CONTACT_DISTANCE
from ccframe.plugin import LoadOptions, Source

# The edges between bins, in Å. The first bin is below them all, and the last above.
RMODE_2_EDGES = np.linspace(4, 20, 9)
_KNOWN_EDGES = {
    10: ("CASP", RMODE_2_EDGES),
    25: ("DeepDist and RaptorX", np.linspace(4.5, 16, 24)),
    37: ("trRosetta", np.linspace(2.5, 20, 36)),
    64: ("AlphaFold", np.linspace(2.3125, 21.6875, 63)),
}
_ROWS_AT_ONCE = 64  # a whole distogram as probabilities can take gigabytes


def likely_distances(probabilities: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """The mean of the bounded bins, or NaN for a pair that more likely lies beyond them."""
    centres = np.r_[edges[0] - (edges[1] - edges[0]) / 4, (edges[:-1] + edges[1:]) / 2]
    near = probabilities[..., :-1]
    with np.errstate(all="ignore"):
        mass = near.sum(axis=-1)
        return np.where(mass > probabilities[..., -1], near @ centres.astype(near.dtype) / mass, np.nan)


def from_distogram(
    array: np.ndarray, source: Source, options: LoadOptions, edges: np.ndarray | None = None
) -> Map:
    """From L by L by bins, of probabilities or logits. Without `edges`, the number of bins names them."""
    length, _, count = array.shape
    check_length(length, source.name)
    notes: tuple[str, ...] = ()
    if options.bins:
        edges = _edges_of(options.bins, count)
    elif edges is None:
        if count not in _KNOWN_EDGES:
            raise source.error(f"a distogram of {count} bins that does not say where they lie; give --bins")
        owner, edges = _KNOWN_EDGES[count]
        notes = (f"its {count} bins are taken to be those of {owner}; --bins overrides",)
    if edges.shape != (count - 1,) or count < 3 or not (np.diff(edges) > 0).all():
        raise source.error(f"its {count} bins need {count - 1} increasing edges; give them with --bins")
    if options.kind not in (None, "probabilities", "logits"):
        raise source.error(f"a distogram holds probabilities or logits, not {options.kind}")

    sampled_rows = np.arange(0, length, max(length // 16, 1))
    sample = array[sampled_rows].astype(np.float32)
    sums = sample.sum(axis=-1)
    is_normalised = sample.min() >= 0 and np.abs(sums[sums != 0] - 1).max(initial=0) < 0.05
    if not is_normalised and options.kind != "logits" and (options.kind or sample.min() >= 0):
        raise source.error("its bins do not add up to 1; if they are logits, say --kind logits")
    is_logits = options.kind == "logits" or not is_normalised
    # trRosetta and its followers put "far" first. Nearly no two residues are as near as a true first bin.
    modes = sample.argmax(axis=-1)[np.abs(sampled_rows[:, None] - np.arange(length)) > 3]
    nearest, farthest = np.sum(modes == 0), np.sum(modes == count - 1)
    far_first = nearest > max(farthest, 0.2 * modes.size) or (count == 37 and nearest >= farthest)

    # Summed as AlphaFold 3 does, where 8 Å is not an edge: the bins that end by then.
    contact_bins = np.searchsorted(edges, CONTACT_DISTANCE + 1e-3)
    scores, distances = np.empty((2, length, length), np.float32)
    for start in range(0, length, _ROWS_AT_ONCE):
        rows = slice(start, start + _ROWS_AT_ONCE)
        mirrored = array[:, rows].swapaxes(0, 1)
        block = _probabilities(array[rows], is_logits) + _probabilities(mirrored, is_logits)
        if not np.isfinite(block).all():
            raise source.error("the distogram has values that are not finite")
        block = np.roll(block, -1, axis=-1) if far_first else block
        scores[rows] = block[..., :contact_bins].sum(axis=-1) / 2
        distances[rows] = likely_distances(block, edges)
    np.fill_diagonal(scores, 0)
    np.fill_diagonal(distances, 0)
    return Map(
        source.id,
        "probabilities",
        scores=np.minimum(scores, scores.T).clip(0, 1),
        distances=np.minimum(distances, distances.T),
        format=f"distogram of {count} bins{', far first' * bool(far_first)}{', logits' * is_logits}",
        notes=notes,
    )


def _probabilities(block: np.ndarray, is_logits: bool) -> np.ndarray:
    with np.errstate(all="ignore"):
        block = block.astype(np.float32)
        if is_logits:
            block = np.exp(block - block.max(axis=-1, keepdims=True))
            block /= block.sum(axis=-1, keepdims=True)
    return block


def _edges_of(text: str, count: int) -> np.ndarray:
    try:
        if ":" in text:
            first, last = map(float, text.split(":"))
            return np.linspace(first, last, count - 1)
        return np.array(text.split(","), float)
    except ValueError:
        raise OptionError(f"cannot read the bins {text!r}; write them like 4,6,8,10 or 2.5:20") from None
