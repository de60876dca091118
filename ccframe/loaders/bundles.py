"""Arrays as predictors save them: .npy, and the named arrays of .npz, pickle and JSON files."""

from __future__ import annotations

import io
import json
import math
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import IO, Any

import numpy as np

from ccframe.loaders.distograms import from_distogram
from ccframe.loaders.matrices import from_array
from ccframe.loaders.safe_pickle import unpickle
from ccframe.loaders.tokens import Chain, chain_name, distogram_chains, stated_chains
from ccframe.model import InputError, Map
from ccframe.model.map import check_length
from ccframe.model.numbering import numbering_of
from ccframe.plugin import LoadOptions, Source
from ccframe.plugin.loader import MAX_BYTES

# The names under which predictors keep a map, best first, and what a matrix of that name holds.
_MAP_NAMES = {
    "distogram": None,
    "dist": None,
    "distogram_logits": None,
    "contact_probs": "probabilities",
    "contacts": None,
    "contact_map": None,
    "distances": "distances",
}
_ALPHAFOLD_BINS = 64
_ERROR_ESTIMATES = {"pae", "predicted_aligned_error", "max_predicted_aligned_error", "pde", "plddt"}
_NOT_MAPS = {*_ERROR_ESTIMATES, "omega", "theta", "phi"}


class NumpyLoader:
    name = "numpy"

    def recognise(self, source: Source) -> int:
        is_bundle = source.data.startswith(b"PK\3\4") and b".npy" in source.data[30:300]
        return 80 if is_bundle or source.data.startswith(b"\x93NUMPY") else 0

    def load(self, source: Source, options: LoadOptions) -> list[Map]:
        if not source.data.startswith(b"PK"):
            array = _read_array(lambda: io.BytesIO(source.data), len(source.data), source)
            return [_named(from_array(array, source, options), "NumPy array")]
        try:
            with zipfile.ZipFile(io.BytesIO(source.data)) as archive:
                return _from_bundle(_Npz(archive, source), source, options, "NumPy bundle")
        except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, OSError) as error:
            raise source.error(f"damaged or truncated ({error})") from error


class PickleLoader:
    name = "pickle"

    def recognise(self, source: Source) -> int:
        return 80 if re.match(rb"\x80[\2-\5]|\([dl]p[01]\n|\([SV].*\np[01]\n", source.data[:300]) else 0

    def load(self, source: Source, options: LoadOptions) -> list[Map]:
        match unpickle(source):
            case np.ndarray() as array:
                return [_named(from_array(array, source, options), "pickled array")]
            case dict() as bundle:
                return _from_bundle(bundle, source, options, "pickle")
            case (_, str() | bytes() as sequence, dict() as distograms, dict() as contacts, *_):
                return [_from_raptorx(sequence, distograms, contacts, source, options)]
        raise source.error("the pickle holds neither an array nor a predictor's results")


class JsonLoader:
    name = "json"

    def recognise(self, source: Source) -> int:
        return 60 if re.match(r'\s*(\[\s*)?(\{\s*"|\[\s*[-\d])', source.head) else 0

    def load(self, source: Source, options: LoadOptions) -> list[Map]:
        try:
            content = json.loads(source.text)
        except (ValueError, RecursionError) as error:
            cause, line = getattr(error, "msg", error), getattr(error, "lineno", None)
            raise source.error(f"damaged or truncated JSON: {cause}", line) from error
        match content:
            case (dict() as bundle) | [dict() as bundle]:
                return _from_bundle(bundle, source, options, "JSON")
        return [_named(from_array(as_array(content, source), source, options), "JSON matrix")]


class _Npz(Mapping[str, np.ndarray]):
    """Reads an array only when it is asked for, and only after checking the size that it declares."""

    def __init__(self, archive: zipfile.ZipFile, source: Source) -> None:
        self.archive, self.source = archive, source
        self.members = {member.filename.removesuffix(".npy"): member for member in archive.infolist()}

    def __getitem__(self, name: str) -> np.ndarray:
        member = self.members[name]
        return _read_array(lambda: self.archive.open(member), member.file_size, self.source)

    def __contains__(self, name: object) -> bool:
        return name in self.members

    def __iter__(self) -> Iterator[str]:
        return iter(self.members)

    def __len__(self) -> int:
        return len(self.members)


def _read_array(opener: Callable[[], IO[bytes]], size: int, source: Source) -> np.ndarray:
    npy = np.lib.format
    try:
        with opener() as stream:
            is_first_version = npy.read_magic(stream) == (1, 0)
            read_header = npy.read_array_header_1_0 if is_first_version else npy.read_array_header_2_0
            shape, _, dtype = read_header(stream)
            if dtype.hasobject:
                raise source.error("it holds pickled objects, not a plain array")
            if len(shape) > 1:
                check_length(sorted(shape)[-2], source.name)
            if math.prod(shape) * dtype.itemsize > MAX_BYTES:
                raise source.error(f"an array of shape {shape} is past the limit of {MAX_BYTES >> 30} GiB")
            if math.prod(shape) * dtype.itemsize > size:
                raise source.error(f"truncated: too short for the array of shape {shape} that it declares")
            stream.seek(0)
            return npy.read_array(stream)
    except InputError:
        raise
    except Exception as error:  # NumPy's header parser lets several of Python's own through
        raise source.error(f"damaged or truncated ({str(error).partition(chr(10))[0][:80]})") from error


def as_array(content: Any, source: Source) -> np.ndarray:
    try:
        return np.asarray(content)
    except (ValueError, TypeError, RuntimeError) as error:
        raise source.error(f"not an array of numbers: {error}") from error


def _from_bundle(
    bundle: Mapping[Any, Any], source: Source, options: LoadOptions, container: str
) -> list[Map]:
    name = _map_name([name for name in bundle if isinstance(name, str)], source, options)
    content = bundle[name]
    if isinstance(content, dict):
        logits, edges = (as_array(content.get(key), source) for key in ("logits", "bin_edges"))
        if not (logits.ndim == 3 and logits.size and len(logits) == logits.shape[1]) or (
            logits.dtype.kind + edges.dtype.kind != "ff"
        ):
            raise source.error(f"its {name} lacks the logits and bin_edges of AlphaFold's")
        protein = from_distogram(logits, source, replace(options, kind="logits"), edges)
        return _by_chain(_named(protein, f"AlphaFold {container}"), bundle, source, options)
    array = as_array(content, source)
    if "token_chain_ids" in bundle:
        return _by_token(array, bundle, source, options)
    protein = _named(from_array(array, source, options, _MAP_NAMES.get(name)), f"{container}, {name!r}")
    if name != "distogram" or array.shape[-1] != _ALPHAFOLD_BINS or protein.distances is None:
        return [protein]
    chains, notes = distogram_chains(protein.distances, source)
    if chains and not notes:
        return [protein]
    return _chains(protein.take, chains, options, notes)


def _map_name(names: list[str], source: Source, options: LoadOptions) -> str:
    if options.column is not None:
        if options.column not in names:
            raise source.error(f"there is no array {options.column!r}; it has {', '.join(names[:20])}")
        return options.column
    if _ERROR_ESTIMATES & set(names) and not _MAP_NAMES.keys() & set(names):
        raise source.error(
            "it has confidence scores (PAE, pLDDT), which are error estimates and not contacts; "
            "use the model's structure file"
        )
    if {"format", "shape", "data"} <= set(names):
        raise source.error("a SciPy sparse matrix; pass scipy.sparse.load_npz(FILE) to ccframe.load")
    known = [name for name in _MAP_NAMES if name in names]
    candidates = known[:1] or [name for name in names if name not in _NOT_MAPS]
    if len(candidates) != 1:
        raise source.error(
            f"no known name of a map among its entries ({', '.join(names[:20])}); choose with --column"
        )
    return candidates[0]


def _named(protein: Map, container: str) -> Map:
    return replace(protein, format=", ".join(filter(None, (container, protein.format))))


def _from_raptorx(
    sequence: str | bytes,
    distograms: dict[Any, Any],
    contacts: dict[Any, Any],
    source: Source,
    options: LoadOptions,
) -> Map:
    def beta_carbons(arrays: dict[Any, Any]) -> np.ndarray | None:
        return next((as_array(array, source) for key, array in arrays.items() if "CbCb" in str(key)), None)

    distogram, matrix = beta_carbons(distograms), beta_carbons(contacts)
    # Of its many binnings, 25C is known. For the others, its own contact matrix needs none.
    if distogram is not None and (options.bins or any("CbCb_Discrete25C" in str(key) for key in distograms)):
        protein = replace(from_array(distogram, source, options), notes=())
    elif matrix is not None:
        protein = from_array(matrix, source, options, "probabilities")
    else:
        raise source.error("a RaptorX result without a CB-CB prediction")
    letters = sequence.decode("latin-1") if isinstance(sequence, bytes) else sequence
    if not re.fullmatch(f"[A-Z]{{{len(protein)}}}", letters):
        raise source.error(f"its sequence does not fit its map of {len(protein)} residues")
    return replace(_named(protein, "RaptorX pickle"), sequence=letters)


def _by_chain(protein: Map, bundle: Mapping[Any, Any], source: Source, options: LoadOptions) -> list[Map]:
    """AlphaFold-Multimer's results do not say where chains end, unless the features were saved with them."""
    owners = as_array(bundle.get("asym_id"), source)
    if owners.shape != (len(protein),) or owners.dtype.kind not in "iuf":
        note = "a complex, whose chains the file does not delimit; choose one with --range"
        return [replace(protein, notes=(*protein.notes, note)) if "iptm" in bundle else protein]
    ranks = np.unique(owners, return_inverse=True)[1]
    owned = [np.flatnonzero(ranks == rank) for rank in range(ranks.max() + 1)]
    chains = [Chain(chain_name(rank), own, np.arange(len(own)) + 1) for rank, own in enumerate(owned)]
    return _chains(protein.take, chains, options)


def _chains(
    map_at: Callable[[np.ndarray], Map],
    chains: list[Chain],
    options: LoadOptions,
    notes: tuple[str, ...] = (),
) -> list[Map]:
    """A map of each chain's tokens, or one of them all."""
    maps = []
    for group in [chains] if options.join_chains and chains else [[chain] for chain in chains]:
        protein = map_at(np.concatenate([chain.tokens for chain in group]))
        parts = [numbering_of(chain.numbers, chain.name.encode("ascii", "replace")) for chain in group]
        id = protein.id if len(group) == len(chains) else f"{protein.id}_{group[0].name}"
        maps.append(replace(protein, id=id, numbering=np.concatenate(parts), notes=protein.notes + notes))
    return maps


def _by_token(
    matrix: np.ndarray, bundle: Mapping[Any, Any], source: Source, options: LoadOptions
) -> list[Map]:
    try:
        chains, notes = stated_chains(
            bundle, len(matrix) if matrix.shape[:1] == matrix.shape[1:2] != () else -1
        )
    except ValueError as error:
        raise source.error(str(error)) from error

    def map_at(tokens: np.ndarray) -> Map:
        protein = from_array(matrix[np.ix_(tokens, tokens)], source, options, "probabilities")
        return replace(protein, format="AlphaFold 3 contact_probs")

    return _chains(map_at, chains, options, notes)
