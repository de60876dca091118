"""The proteins among AlphaFold 3's tokens.

Its matrices have a row for each amino acid and nucleotide, and for each atom of anything else.
"""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ccframe.plugin import Source
from ccframe.plugin.loader import MAX_BYTES

_ATOMS_PER_RESIDUE = 15  # an amino acid has at most 14, and a nucleotide about 20
_BOND = 2.7  # Å: only the atoms of a ligand or a modified residue are this close to another token
_NEIGHBOURS = 9.0  # the farthest that the next residue can be, and 4 more for each that is left out
_SHORTEST_CHAIN = 4
# How many times farther the next residue but one is than the next: 1.3 in proteins, 1.9 in stacked bases.
_STRAIGHT = 1.58
_CA_STEP = 4.2  # a trace of CA atoms can be as straight, but has shorter steps


class Chain(NamedTuple):
    name: str
    tokens: np.ndarray
    numbers: np.ndarray


def stated_chains(confidences: Mapping[Any, Any], count: int) -> tuple[list[Chain], tuple[str, ...]]:
    """The protein chains among `count` tokens, and notes. Raises ValueError if the ids do not fit those."""
    owners = np.asarray(confidences["token_chain_ids"]).astype(str)
    numbers = np.asarray(confidences.get("token_res_ids"))
    if numbers.dtype.kind != "i" or not owners.shape == numbers.shape == (count,):
        raise ValueError("its token_chain_ids and token_res_ids do not fit its matrix")
    atom_owners = np.asarray(confidences.get("atom_chain_ids", [])).astype(str).ravel()
    # Before 2025 the tokens' chains were A, B, ..., while the atoms' have the user's names.
    ids, names = list(dict.fromkeys(owners.tolist())), list(dict.fromkeys(atom_owners.tolist()))
    proteins, others = [], []
    for id, name in zip(ids, names if len(names) == len(ids) else ids, strict=True):
        tokens = np.flatnonzero(owners == id)
        _, first, counts = np.unique(numbers[tokens], return_index=True, return_counts=True)
        # The file has no residue types.
        is_polymer = np.mean(counts == 1) > 0.5 and len(first) > 1
        if is_polymer and np.sum(atom_owners == name) < _ATOMS_PER_RESIDUE * len(first):
            # A modified residue's atoms come as N, CA, C, O, CB or as N, CA, CB; the second is always CA.
            tokens = tokens[first + (counts > 1)]
            proteins.append(Chain(name, tokens, numbers[tokens]))
        else:
            others.append(name)
    return proteins, (f"chains {', '.join(others)} are not proteins",) if others else ()


def distogram_chains(distances: np.ndarray, source: Source) -> tuple[list[Chain], tuple[str, ...]]:
    """A distogram names no chains. The job's confidences file does; without one, the distances tell."""
    for path in _confidences_of(Path(source.name)):
        with suppress(OSError, ValueError, LookupError, TypeError, AttributeError):
            chains, notes = stated_chains(json.loads(path.read_bytes()), len(distances))
            is_one_protein = len(chains) == 1 and len(chains[0].tokens) == len(distances)
            return chains, () if is_one_protein else (f"its chains are those of {path}", *notes)
    runs = [run for run in _polymers(distances) if len(run) >= _SHORTEST_CHAIN]
    proteins = [run for run in runs if not _is_nucleic_acid(distances, run)]
    chains = [Chain(chain_name(rank), run, np.arange(len(run)) + 1) for rank, run in enumerate(proteins)]
    left_out = len(distances) - sum(map(len, proteins))
    note = (
        f"its chains were told by their distances, and {left_out} rows left out as nucleotides or atoms; "
        "with the job's confidences.json beside it, that file says"
    )
    return chains, (note,) if left_out or len(chains) > 1 else ()


def chain_name(rank: int) -> str:
    return chr(ord("A") + rank) if rank < 26 else str(rank + 1)


def _confidences_of(distogram: Path) -> Iterator[Path]:
    """JOB_confidences.json stands beside JOB_seed-1_distogram.npz, or one folder above it."""
    if distogram.is_file():
        for folder in distogram.absolute().parents[:2]:
            for path in sorted(folder.glob("*confidences.json")):
                job = path.name.removesuffix("confidences.json")
                is_own = distogram.name.startswith(job) or job == f"{folder.name}_"
                if is_own and path.is_file() and path.stat().st_size < MAX_BYTES:
                    yield path


def _polymers(distances: np.ndarray) -> list[np.ndarray]:
    """Runs of residues that follow one another, passing over the atoms of a modified one."""
    is_crowded = np.count_nonzero(distances < _BOND, axis=1) > 1  # one is itself
    stretches = np.cumsum(np.diff(is_crowded, prepend=False))
    # A poor prediction has clashes too, but none between neighbours in the chain.
    of_atoms = stretches[:-1][distances.diagonal(1) < _BOND]
    residues = np.flatnonzero(~np.isin(stretches, of_atoms))
    reach = _NEIGHBOURS + 4 * (np.diff(residues) > 1)
    return np.split(residues, np.flatnonzero(~(distances[residues[:-1], residues[1:]] < reach)) + 1)


def _is_nucleic_acid(distances: np.ndarray, run: np.ndarray) -> bool:
    one, two = (np.nan_to_num(distances[run[:-step], run[step:]], nan=np.inf) for step in (1, 2))
    return bool(one.max() > _CA_STEP and np.median(two) > _STRAIGHT * np.median(one))
