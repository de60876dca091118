"""The files of `ccframe demo`. README.md, beside them, says where they come from."""

from pathlib import Path

FOLDER = Path(__file__).parent
STRUCTURES = FOLDER / "structures"
LABELS = FOLDER / "labels.tsv"
QUERY = FOLDER / "simulated_protease.rr"
TWO_DOMAIN_QUERY = FOLDER / "simulated_dehydrogenase.rr"
SEQUENCE = FOLDER / "factor_D.fasta"
