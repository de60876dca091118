"""The files in a folder that only go with its proteins: a predictor's scores, plots, logs and alignments.

They are known by name, so that gigabytes of them need not be read, and a damaged map is never taken for one.
"""

from __future__ import annotations

import os
import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import PurePath

from ccframe.inputs.ids import COMPRESSION, MAP, STRUCTURE, id_of


def _pattern(text: str) -> re.Pattern[str]:
    return re.compile(rf"(?x)(?:{text}){COMPRESSION}$")


SEQUENCES = _pattern(r"\.(fasta|fas|faa|fa|a3m|sto|gb|gbk|gbff|gp)")
BUNDLE = _pattern(r"(?P<file>-pdb-bundle\d+\.pdb)")
_BESIDE_STRUCTURES = _pattern(
    r"(^|[._-])(?i:pae|plddt)([._-].*)?\.(txt|csv|tsv|npy|npz|json|png) | -chain-id-mapping\.txt"
)

# A folder with a structure and one of these is a predictor's.
_OF_A_PREDICTOR = _pattern(
    r"""
    (^ranked_\d+ | relaxed.* | model(_idx)?_\d+(_pred)? | \.rank_\d+ | -model_v\d+)\.(pdb|b?cif)
    | (confidences?(_.*)? | _scores.* | aligned_error.* | ^ranking_debug)\.json
    | _aux\.pt | ^TERMS_OF_USE\.md
    """
)
_BESIDE_MODELS = _pattern(
    r"""
    \.(json|pkl|pickle|pt|png|pdf|svg|html|md|log|bibtex|a3m|sto|hhr|atab|m8|ya?ml|sh|out|err|pqt|ffdata|ffindex)
    | (^(log|sequence) | \.done)\.txt | ^(input|query|queries|sequences?|target)\.(csv|fasta|fa)
    | (^(pae|pde|plddt|pre_affinity|embeddings|scores)[._].* | model_\d+ | distogram | embeddings)\.npz
    | _repr_.*\.npy | (scores | template.*)\.csv
    """
)
# What a predictor works with, in the folder of its models or one above it.
_WORK = re.compile(
    r"/(?:(?:msas?|alignments|processed|lightning_logs|hhblits|[^/]*_(?:distogram|embeddings))/.*"
    r"|[^/]*_(?:env|all|pairgreedy|paircomplete)/(?P<templates>templates_\d+/)?.*"
    r"|templates/(?P<hits>[^/]*_template_hit.*)|timings\.json)"
)
_PREFERRED = (".cif", ".pdb", ".bcif")


def side_files(names: Iterable[str], maps_first: bool) -> set[str]:
    """Those to pass over, of the files that were found in folders and archives."""
    folders = defaultdict(list)
    for name in names:
        folders[os.path.split(name)[0]].append(name)
    passed: set[str] = set()
    above_models: set[PurePath] = set()
    for folder, files in folders.items():
        structures = list(filter(STRUCTURE.search, files))
        proteins = structures + list(filter(MAP.search, files))
        sequences = list(filter(SEQUENCES.search, files))
        passed.update(sequences if maps_first and proteins else _named_after(sequences, proteins))
        own_names = {name: os.path.split(name)[1] for name in files}
        if structures:
            others = set(files).difference(structures)
            passed.update(name for name in others if _BESIDE_STRUCTURES.search(own_names[name]))
        if structures and any(map(_OF_A_PREDICTOR.search, own_names.values())):
            passed.update(name for name in files if _BESIDE_MODELS.search(own_names[name]))
            passed.update(_named_after([name for name in files if name.endswith(".csv")], structures))
            passed.update(_second_formats(structures))
            above_models.update([PurePath(folder), *PurePath(folder).parents])
    if above_models:
        passed.update(name for files in folders.values() for name in files if _is_work(name, above_models))
    return passed


def _named_after(inputs: list[str], results: list[str]) -> list[str]:
    """Those that a result is named after: job.fasta, beside job.pdb or job_model_1.pdb."""
    ids = map(id_of, results if inputs else ())
    stems = {id[: end.start()] for id in ids for end in re.finditer(r"[._-]|$", id)}
    return [name for name in inputs if id_of(name) in stems]


def _second_formats(structures: list[str]) -> list[str]:
    """AlphaFold and its database give each model in several formats."""
    kept: dict[str, str] = {}
    ranked = sorted(structures, key=lambda name: [ending not in name[-10:] for ending in _PREFERRED])
    return [name for name in ranked if kept.setdefault(id_of(name), name) != name]


def _is_work(name: str, above_models: set[PurePath]) -> bool:
    path = "/" + name.replace(os.sep, "/")
    for slash in re.finditer("/", path):
        if (work := _WORK.fullmatch(path, slash.start())) and PurePath(
            name[: max(slash.start() - 1, 0)]
        ) in above_models:
            # A folder of the user's own may have such a name too, and its structures and maps count.
            is_protein = STRUCTURE.search(name) or name.endswith((".rr", ".npy"))
            return bool(work["templates"] or work["hits"] or not is_protein)
    return False
