"""The amino acids behind the names that force fields give them."""

from __future__ import annotations

from functools import cache

# By protonation, in AMBER and CHARMM. GROMACS adds a fourth letter instead.
_PARENTS = {
    **dict.fromkeys(("HSD", "HSE", "HSP", "HID", "HIE", "HIP"), "HIS"),
    **{"CYX": "CYS", "CYM": "CYS", "ASH": "ASP", "AS4": "ASP", "GLH": "GLU", "GL4": "GLU"},
    **{"LYN": "LYS", "LSN": "LYS", "AR0": "ARG", "ARN": "ARG", "TYM": "TYR"},
}
NOT_RESIDUES = (b"CA", b"ACE", b"NME", b"NMA", b"NAC")
"""Calcium, and the caps of chain ends, have an atom called CA too."""


@cache
def letter_of(name: str) -> bytes:
    """Empty for what is not a known amino acid."""
    import gemmi

    name = three_letters(name) if len(name) == 4 else name
    known = gemmi.find_tabulated_residue(_PARENTS.get(name, name))
    return (known.one_letter_code.strip().upper() or "X").encode() if known and known.is_amino_acid() else b""


def three_letters(name: str) -> str:
    """LYSH is a lysine with a proton, and NALA and CALA are alanines at the two ends of a chain."""
    return name[1:] if name[0] in "NC" and letter_of(name[1:]) else name[:3]
