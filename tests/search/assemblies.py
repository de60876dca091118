"""Complexes made of the example structures."""

from dataclasses import replace

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from ccframe import Assembly, examples, load
from ccframe.model.numbering import numbering_of
from ccframe.report.models import as_mmcif, bare_structure


def moved(chain, rotation=np.eye(3), shift=0):  # noqa: B008
    return replace(chain, ca=chain.ca @ rotation.T + shift, cb=chain.cb @ rotation.T + shift)


def assembled(id, chains, names=None):
    names = names or [f"{chr(65 + number % 26)}{number // 26 or ''}" for number in range(len(chains))]
    numberings = [
        numbering_of(own["number"], name.encode(), own["insertion"])
        for own, name in zip((each.own_numbering() for each in chains), names, strict=True)
    ]
    return Assembly.of(
        [replace(each, numbering=own, source="") for each, own in zip(chains, numberings, strict=True)], id
    )


def icosahedral(unit):
    """60 copies, in the tightest of some shells in which they do not clash."""
    turns, random = Rotation.create_group("I").as_matrix(), np.random.default_rng(0)
    centred = moved(unit, shift=-np.nanmean(unit.ca, axis=0))
    for radius in np.arange(20, 200, 0.02):
        direction = Rotation.random(random_state=random).apply([radius, 0, 0])
        if np.sort(np.linalg.norm(turns @ direction - direction, axis=1))[1] < radius / 3:
            continue
        placed = moved(centred, Rotation.random(random_state=random).as_matrix(), direction)
        copies = placed.cb @ turns.transpose(0, 2, 1)
        if KDTree(placed.cb).count_neighbors(KDTree(copies.reshape(-1, 3)), 2.5) <= len(unit) + 10:
            return assembled("capsid", [moved(placed, turn) for turn in turns])
    raise ValueError("it fits no shell")


def example(name):
    return load(examples.STRUCTURES / f"{name}.pdb.gz")


def dimer(entry):
    """The two domains of a dehydrogenase, as chains."""
    return assembled(entry, [example(f"{entry}A{number}") for number in (1, 2)])


def saved(assembly, folder):
    (path := folder / f"{assembly.id}.cif").write_text(as_mmcif(bare_structure(assembly)))
    return path
