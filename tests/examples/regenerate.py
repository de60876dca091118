"""Write the data in ccframe/examples again, from Debian's packages.

apt-get download theseus-examples mustang-testdata tm-align python-biopython-doc
for package in *.deb; do dpkg -x $package unpacked; done
python tests/examples/regenerate.py unpacked
"""

import gzip
import sys
import textwrap
from pathlib import Path

import gemmi
import numpy as np

import ccframe
from ccframe import examples

THESEUS = "theseus/examples"
MUSTANG = "mustang-testdata/examples/pdbs"
TMALIGN = "tm-align/examples"
BIOPYTHON = "python-biopython-doc/Tests/PDB"

# The last residue of the first domain.
DEHYDROGENASES = {"1a5z": 163, "1emd": 145, "1guz": 142, "1ldm": 160, "1mld": 144}

# id, label, file, and then chain, first and last residue where the whole first chain is not meant
TEMPLATES = [
    ("1lfmA", "a.3.1.1", f"{THESEUS}/cytochromes/d1lfma_.pdb.gz"),
    ("1m60A", "a.3.1.1", f"{THESEUS}/cytochromes/d1m60a_.pdb.gz"),
    ("1u74D", "a.3.1.1", f"{THESEUS}/cytochromes/d1u74d_.pdb.gz"),
    ("2pcbB", "a.3.1.1", f"{THESEUS}/cytochromes/d2pcbb_.pdb.gz"),
    ("1a8oA", "a.28.3.1", f"{BIOPYTHON}/1A8O.cif.gz"),
    ("4cupA", "a.29.2.1", f"{BIOPYTHON}/4CUP.cif.gz"),
    ("1lcdA", "a.35.1.5", f"{BIOPYTHON}/1LCD.cif.gz", "A"),
    ("7cfnN", "b.1.1.1", f"{BIOPYTHON}/7CFN.cif.gz", "N"),
    ("1s40A", "b.40.4.3", f"{THESEUS}/1s40.pdb.gz", "A"),
    *(
        (name[:4].lower() + name[5], "b.47.1.2", f"{THESEUS}/trypsins/{name}.pdb.gz")
        for name in ("1A0J_A", "1CGH_A", "1EQ9_A", "1GVK_B", "1HYL_A")
    ),
    ("7cfnB", "b.69.4.1", f"{BIOPYTHON}/7CFN.cif.gz", "B"),
    *(
        (f"{code}A1", "c.2.1.5", f"{THESEUS}/ldh/{code}_A.pdb.gz", "A", 1, end)
        for code, end in DEHYDROGENASES.items()
    ),
    ("2sdfA", "d.9.1.1", f"{THESEUS}/2sdf.pdb.gz"),
    ("1a7gE", "d.58.8.1", f"{BIOPYTHON}/1A7G.cif.gz"),
    ("2ofgX", "d.58.17.1", f"{BIOPYTHON}/2OFG.cif.gz"),
    *(
        (f"{code}A2", "d.162.1.1", f"{THESEUS}/ldh/{code}_A.pdb.gz", "A", end + 1)
        for code, end in DEHYDROGENASES.items()
    ),
    ("1ni7A", "d.224.1.1", f"{TMALIGN}/1ni7.pdb.gz"),
    ("5eepA", "d.224.1.1", f"{TMALIGN}/5eep.pdb.gz"),
    ("1adzA", "g.8.1.1", f"{THESEUS}/1adz.pdb.gz"),
    *((code, "g.37.1.1", f"{MUSTANG}/{code}.pdb") for code in ("1ard", "1paa", "1znf", "5znf")),
]

FOLDS = {
    "a.3": "Cytochrome c",
    "a.28": "Acyl carrier protein-like",
    "a.29": "Bromodomain-like",
    "a.35": "Lambda repressor-like",
    "b.1": "Immunoglobulin-like sandwich",
    "b.40": "OB fold",
    "b.47": "Trypsin-like serine protease",
    "b.69": "Seven-bladed propeller",
    "c.2": "Rossmann fold",
    "d.9": "Interleukin 8-like",
    "d.58": "Ferredoxin-like",
    "d.162": "Lactate dehydrogenase C-terminal domain",
    "d.224": "SufE-like",
    "g.8": "Kunitz domain",
    "g.37": "Beta-beta-alpha zinc finger",
}

QUERIES = {
    examples.QUERY: ("1DSU", f"{THESEUS}/trypsins/1DSU_A.pdb.gz"),
    examples.TWO_DOMAIN_QUERY: ("1B8P", f"{THESEUS}/ldh/1b8p_A.pdb.gz"),
}


def backbone(path, chain=None, first=-999, last=9999):
    """The first model's N, CA, C, O and CB, as a structure of one chain."""
    structure = (
        gemmi.read_structure(str(path))
        if ".cif" in path.name
        else gemmi.read_pdb(str(path), max_line_length=72)
    )
    structure.remove_alternative_conformations()
    whole = structure[0][chain or 0]
    trimmed = gemmi.Chain(whole.name)
    for residue in whole:
        if (
            first <= residue.seqid.num <= last
            and residue.find_atom("CA", "*")
            and residue.find_atom("N", "*")
        ):
            for index in reversed(range(len(residue))):
                if residue[index].name not in ("N", "CA", "C", "O", "CB"):
                    del residue[index]
            trimmed.add_residue(residue)
    return trimmed


def pdb_text(code, chain):
    structure = gemmi.Structure()
    structure.add_model(gemmi.Model(1)).add_chain(chain)
    lines = structure.make_pdb_string().splitlines()
    atoms = [line.rstrip() for line in lines if line.startswith(("ATOM", "HETATM"))]
    return "\n".join([f"REMARK   1 N, CA, C, O AND CB FROM WWPDB ENTRY {code.upper()}", *atoms, "END", ""])


def simulated_prediction(name, code, chain):
    """Probabilities from noisy distances: true contacts are missed, and false ones appear."""
    rng = np.random.default_rng(0)
    cb = np.array([(r.find_atom("CB", "*") or r.find_atom("CA", "*")).pos.tolist() for r in chain])
    i, j = np.triu_indices(len(cb), 6)
    noisy = np.linalg.norm(cb[i] - cb[j], axis=1) + rng.normal(0, 2, len(i))
    spurious = rng.choice(len(i), len(cb) // 2, replace=False)
    noisy[spurious] = rng.normal(8, 1.5, len(spurious))
    probabilities = 1 / (1 + np.exp((noisy - 7) / 1.5))
    sequence = "".join(gemmi.find_tabulated_residue(r.name).one_letter_code for r in chain).upper()
    lines = [
        "PFRMAT RR",
        f"TARGET {name}",
        f"REMARK SIMULATED, not predicted: noise added to the distances in wwPDB entry {code}, chain A",
        "MODEL 1",
        *(sequence[start : start + 50] for start in range(0, len(sequence), 50)),
        *(
            f"{i[n] + 1} {j[n] + 1} 0 8 {probabilities[n]:.3f}"
            for n in np.argsort(-probabilities)[: 3 * len(cb)]
        ),
    ]
    return "\n".join([*lines, "END", ""])


def main(unpacked):
    docs = Path(unpacked, "usr/share/doc")
    examples.STRUCTURES.mkdir(exist_ok=True)
    for id, _, file, *selection in TEMPLATES:
        text = pdb_text(id[:4], backbone(docs / file, *selection))
        (examples.STRUCTURES / f"{id}.pdb.gz").write_bytes(gzip.compress(text.encode(), mtime=0))
    rows = [f"{id}\t{label}\t{FOLDS[label.rsplit('.', 2)[0]]}\n" for id, label, *_ in TEMPLATES]
    note = "# Model-labelled in SCOPe's notation, for the demo only. These are not SCOPe's own assignments.\n"
    examples.LABELS.write_text("".join([note, "id\tlabel\tfold_name\n", *rows]))
    for path, (code, file) in QUERIES.items():
        path.write_text(simulated_prediction(path.stem, code, backbone(docs / file)))
    letters = textwrap.fill(ccframe.load(examples.QUERY).sequence, 60)
    header = ">factor_D Human complement factor D, from PDB entry 1DSU, chain A"
    examples.SEQUENCE.write_text(f"{header}\n{letters}\n")


if __name__ == "__main__":
    main(sys.argv[1])
