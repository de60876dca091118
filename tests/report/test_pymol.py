"""Scripts, run in the real PyMOL."""

import gzip
import json
import os
import shutil
import subprocess

import gemmi
import pytest

from ccframe import examples
from tests.analysis.test_annotation import FIRST, SECOND, run, write_model

pytestmark = pytest.mark.skipif(not shutil.which("pymol"), reason="PyMOL is not installed")

REPORT = """
import json
from pymol import cmd
atoms = lambda name: [(round(a.coord[0]), round(a.coord[1]), a.name) for a in cmd.get_model(name).atom]
print("SELECTED", json.dumps({name: atoms(name) for name in cmd.get_names("selections")}))
"""


def selected(folder, *command):
    """For each selection: its CA atoms, and the places in `write_model`'s grid that any atom lies in."""
    run(*command, "-o", folder / "script.pml")
    (folder / "report.py").write_text(REPORT)
    # Debian's launcher takes the first python3, which must be the system's.
    env = os.environ | {"PATH": os.pathsep.join([os.path.dirname(shutil.which("pymol")), os.defpath])}  # noqa: PTH120
    pymol = ["pymol", "-ckq", folder / "script.pml", folder / "report.py"]
    output = subprocess.run(pymol, env=env, capture_output=True, text=True, check=True, timeout=120).stdout
    assert "Error" not in output
    return {
        name: (sum(atom == "CA" for *_, atom in atoms), {(x // 500, y // 500) for x, y, _ in atoms})
        for name, atoms in json.loads(output.rpartition("SELECTED")[2].splitlines()[0]).items()
    }


def chain_of(source, name, place, first=1, code=" "):
    """An example structure, in the middle of a cell of a grid of 500 Å."""
    chain = gemmi.read_structure(str(examples.STRUCTURES / f"{source}.pdb.gz"))[0][0].clone()
    chain.name = name
    for number, residue in enumerate(chain, first):
        residue.seqid = gemmi.SeqId(number, code)
        for atom in residue:
            atom.pos += gemmi.Position(500 * place[0] + 250, 500 * place[1] + 250, 0)
    return chain


def atom_lines(chain):
    structure = gemmi.Structure()
    structure.add_model(gemmi.Model(1)).add_chain(chain)
    return "".join(line for line in structure.make_pdb_string().splitlines(True) if line.startswith("ATOM"))


def others(chain):
    """A nucleotide and a water, with numbers that the protein has too."""
    atoms = [("ATOM", name, "DA", 5) for name in ("P", "O5'", "C5'", "C4'", "C3'", "O3'")] + [
        ("HETATM", "O", "HOH", 6)
    ]
    return "".join(
        f"{record:<6}{n:5d}  {name:<3} {residue:>3} {chain}{number:4d}    "
        f"{-900 + 1.5 * n:8.3f}   0.000   0.000  1.00  0.00\n"
        for n, (record, name, residue, number) in enumerate(atoms)
    )


def test_each_selection_is_its_domain_and_nothing_else(tmp_path):
    def joined(name):
        return "TER\n".join(
            map(atom_lines, [chain_of("1lfmA", name, (0, 0)), chain_of("1emdA1", name, (0, 1))])
        )

    files = {
        "blank.pdb": f"{others(' ')}TER\n{joined('')}",
        "shared.pdb": joined("A"),
        "dna.pdb": f"{others('B')}TER\n{atom_lines(chain_of('1lfmA', 'A', (0, 0)))}",
        "codes.pdb": atom_lines(chain_of("1emdA1", "A", (0, 0), code="P"))
        + atom_lines(chain_of("1lfmA", "A", (1, 0), first=-2)),
    }
    (folder := tmp_path / "a b,c").mkdir()
    for name, text in files.items():
        (folder / name).write_text(text)
    (folder / "blocks.cif").write_text(2 * write_model(tmp_path / "one.cif").read_text())  # is left out
    (folder / "packed.pdb.gz").write_bytes(gzip.compress(atom_lines(chain_of("1lfmA", "", (0, 0))).encode()))
    assert selected(tmp_path, "split", folder) == {
        "blank_1_domain1": (SECOND, {(0, 0)}),
        "blank_2_domain1": (FIRST, {(0, 1)}),
        "shared_A_1_domain1": (SECOND, {(0, 0)}),
        "shared_A_2_domain1": (FIRST, {(0, 1)}),
        "dna_domain1": (SECOND, {(0, 0)}),
        "codes_domain1": (FIRST, {(0, 0)}),
        "codes_domain2": (SECOND, {(1, 0)}),
        "packed_domain1": (SECOND, {(0, 0)}),
    }


def test_copies_are_selected_with_their_chain(example_library, tmp_path):
    dimer = write_model(tmp_path / "dimer.cif", "AB")
    (blank := tmp_path / "blank.pdb").write_text(
        "TER\n".join(atom_lines(chain_of("1lfmA", "", (0, place))) for place in (0, 1))
    )
    found = selected(tmp_path, "annotate", dimer, blank, "-l", example_library.path, "--no-db")
    assert found.pop("blank_1_domain1") == (2 * SECOND, {(0, 0), (0, 1)})
    assert [count for count, _ in found.values()] == [2 * FIRST, 2 * SECOND]
