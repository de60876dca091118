import json
from dataclasses import replace

import gemmi
import numpy as np
import pytest
from click.testing import CliRunner
from scipy.spatial.distance import cdist
from scipy.spatial.transform import Rotation
from scipy.special import expit

import ccframe
from ccframe import InputError, OptionError, examples
from ccframe.cli import main
from ccframe.model.assembly import MAX_CHAINS
from ccframe.report import plot_overlay, superposed_model
from ccframe.report.overlay import overlay
from ccframe.search.complexes import matches
from ccframe.training.interfaces import cut_out, redocked
from tests.search.assemblies import assembled, dimer, example, icosahedral, moved, saved

RELATIVES = {"1ldm", "1emd", "1guz", "1mld"}
TURN = Rotation.from_rotvec([1, 2, 0.5]).as_matrix()


@pytest.fixture(scope="module")
def query():
    return dimer("1a5z")


@pytest.fixture(scope="module")
def library(query, tmp_path_factory):
    """Four relatives of the query, its own chains apart and docked anew, another complex and a lone chain."""
    folder, (a, b) = tmp_path_factory.mktemp("complexes"), query.chains()
    entries = [
        *map(dimer, sorted(RELATIVES)),
        assembled("apart", [a, moved(b, shift=120)]),
        *(replace(redocked(query, np.random.default_rng(seed)), id=f"redocked{seed}") for seed in range(4)),
        assembled("nanobody", [example("7cfnB"), example("7cfnN")]),
    ]
    files = [*(saved(each, folder) for each in entries), examples.STRUCTURES / "1a5zA1.pdb.gz"]
    return ccframe.build_library(files, folder / "complexes.h5", threads=1)


def search(query, library, **keywords):
    return ccframe.search(query, library, complex=True, threads=1, **keywords)


def compare(a, b, **keywords):
    return ccframe.compare(a, b, complex=True, **keywords)


def between(assembly):
    """The rectangular map of its first two chains, as the manual defines it."""
    a, b = assembly.chains()[:2]
    distances = cdist(a.cb, b.cb)
    return np.where(distances < 10.5, expit(8 - distances), 0)


def contact_probabilities(assembly, random):
    blurred = assembly.cb + random.normal(0, 0.5, assembly.cb.shape)
    return expit(1.5 * (8 - cdist(blurred, blurred))).round(2)


def test_relatives_are_found_and_the_same_chains_docked_otherwise_are_not(query, library):
    hits = search(query, library, top="all")
    assert (
        {hit.template for hit in hits if hit.evalue <= 0.01} == RELATIVES == set(hits.values("template")[:4])
    )
    assert hits.values("evalue") == sorted(hits.values("evalue"))
    assert all(hit.interface_rc > 0.6 and hit.qtmscore > 0.8 for hit in hits[:4])
    assert "apart" not in hits.values("template")
    assert len(search(query, library, top=2)) == 2 and len(search(query, library, evalue=1e-99)) == 0


def test_interface_rc_is_the_congruence_of_the_rectangular_maps(query):
    hit = compare(query, template := dimer("1emd"))
    x, y, (i, k) = between(query), between(template), hit.alignment.pairs.T
    first, own, other = i < query.offsets[1], query.offsets[1], template.offsets[1]
    shared = x[np.ix_(i[first], i[~first] - own)] * y[np.ix_(k[first], k[~first] - other)]
    assert hit.interface_rc == pytest.approx(shared.sum() / np.linalg.norm(x) / np.linalg.norm(y), rel=1e-4)
    assert hit.evalue is None and hit.interface_score > 4


def test_the_tm_scores_are_about_those_of_tm_align_on_the_joined_chains(query):
    tmtools = pytest.importorskip("tmtools")
    hit = compare(query, template := dimer("1mld"))
    other = tmtools.tm_align(
        query.ca.astype(float), template.ca.astype(float), query.sequence, template.sequence
    )
    assert (hit.qtmscore, hit.ttmscore) == pytest.approx(
        (other.tm_norm_chain1, other.tm_norm_chain2), abs=0.02
    )


def test_chains_that_lie_apart_keep_their_folds_but_share_no_interface(query, library):
    hit = compare(query, "apart", library=library)
    assert (hit.query_chains, hit.template_chains, hit.interface_rc) == ("A,B", "A,B", 0)
    assert hit.rc > 0.9 and hit.qtmscore < 0.6 and hit.evalue > 1
    with pytest.raises(InputError, match="apart has no interface"):
        search(hit.template_map, library)


def test_the_order_the_names_and_the_frame_of_chains_do_not_matter(query, library):
    a, b = (moved(chain, TURN, 30) for chain in query.chains())
    usual, swapped = (
        search(query, library)[:4],
        search(assembled("swapped", [b, a], ["H2", "x"]), library)[:4],
    )
    assert swapped.values("template") == usual.values("template")
    assert {(hit.query_chains, hit.template_chains) for hit in swapped} == {("H2,x", "B,A")}
    for name in ("interface_rc", "qtmscore", "ttmscore", "interface_score"):
        assert swapped.values(name) == pytest.approx(usual.values(name), rel=0.01)


def test_a_dimer_is_found_inside_a_larger_assembly_and_the_reverse(query):
    a, b = dimer("1ldm").chains()
    decoy = redocked(dimer("1ldm"), np.random.default_rng(0)).chains()[1]
    larger = assembled("larger", [decoy, moved(example("1a0jA"), shift=200), b, a])
    hit, reverse = compare(query, larger), compare(larger, query)
    assert (hit.query_chains, hit.template_chains) == ("A,B", "D,C")
    assert (reverse.query_chains, reverse.template_chains) == ("C,D", "B,A")
    assert hit.interface_rc == pytest.approx(compare(query, dimer("1ldm")).interface_rc)
    assert hit.qtmscore > 0.9 > 0.5 > hit.ttmscore


def test_a_chain_that_touches_no_other_is_paired_if_it_superposes(query):
    def with_third(shift):
        return assembled("three", [*query.chains(), moved(example("1a0jA"), shift=shift)])

    assert compare(with_third(100), with_third(100)).qtmscore == pytest.approx(1)
    assert compare(with_third(100), with_third(-100)).query_chains == "A,B"


def test_the_arms_of_an_antibody_are_told_apart_by_their_places(shared_data, tmp_path):
    file = shared_data / "entries" / "1igy.cif.gz"
    library = ccframe.build_library(shared_data / "databases" / "plain.tar.gz", tmp_path / "db.h5", threads=1)
    hit = search(file, library)[0]
    assert (hit.template, hit.template_chains) == ("1igy", "A,B,C,D") and hit.qtmscore > 0.99


def test_a_chain_may_bind_by_another_of_its_repeats(query):
    a, b = query.chains()
    twice = assembled("twice", [moved(b, shift=100), remote := dimer("1ldm").chains()[1]])
    twice = replace(twice.take(np.arange(len(twice))), numbering=None)
    hit = compare(query, assembled("other", [dimer("1ldm").chains()[0], twice]))
    assert hit.interface_rc > 0.7 and hit.qtmscore > 0.85
    assert hit.alignment.pairs[hit.alignment.pairs[:, 0] >= len(a), 1].min() >= hit.tlen - len(remote) - 10


def test_a_peptide_is_placed_by_its_partner(query):
    a, b = query.chains()
    centre = np.convolve(between(query).sum(axis=0), np.ones(3), "valid").argmax()
    bound = assembled("bound", [a, b.take(centre + np.arange(3))])  # too short to have contacts of its own
    hit = compare(bound, assembled("swapped", bound.chains()[::-1]))
    assert hit.template_chains == "B,A" and hit.interface_rc == pytest.approx(1)


def test_an_interface_alone_finds_its_relatives(query, library):
    assert set(search(cut_out(query), library).values("template")[:4]) == RELATIVES


def test_copies_do_not_multiply_the_work(monkeypatch):
    shell, tried, trial = icosahedral(example("1lfmA")), [], matches._trial
    monkeypatch.setattr(matches, "_trial", lambda *arguments: tried.append(1) or trial(*arguments))
    # Copies may lack their ends.
    chains = [moved(each.take(np.arange(n % 3, len(each))), TURN) for n, each in enumerate(shell.chains())]
    hit = compare(shell, assembled("shuffled", [chains[n] for n in np.random.default_rng(0).permutation(60)]))
    assert len(set(hit.template_chains.split(","))) == 60 and len(shell) > ccframe.model.MAX_LENGTH
    assert hit.ttmscore > 0.999 and hit.interface_rc > 0.9
    assert len(tried) < 100


def test_too_many_chains_are_refused():
    with pytest.raises(InputError, match=f"201 chains is past the limit of {MAX_CHAINS}"):
        assembled("large", [example("1znf")] * (MAX_CHAINS + 1))


def test_alphafold_3s_contact_probabilities_are_a_query(query, library, tmp_path):
    count, owners = len(query), ["AB"[owner] for owner in query.owners]
    matrix = np.pad(contact_probabilities(query, np.random.default_rng(0)), (0, 1))  # and an ion
    content = {
        "contact_probs": matrix.tolist(),
        "token_chain_ids": [*owners, "C"],
        "token_res_ids": [*(np.arange(count) - query.offsets[query.owners] + 1).tolist(), 1],
    }
    (file := tmp_path / "job_full_data_0.json").write_text(json.dumps(content))
    hits = search(file, library)
    assert {hit.template for hit in hits if hit.evalue <= 0.01} == RELATIVES
    assert (hits[0].query, hits[0].query_chains, hits[0].qtmscore) == ("job_full_data_0", "A,B", None)
    assert compare(file, query).interface_rc > 0.85 and compare(query, file).interface_rc > 0.85
    assert [len(each) for each in ccframe.load_all(file)] == np.diff(query.offsets).tolist()


@pytest.mark.parametrize("layout", ["{}:{}", ">job\n{}:{}\n", ">A\n{}\n>B\n{}\n"])
def test_a_plain_matrix_takes_its_chains_from_the_sequence(query, tmp_path, layout):
    np.save(file := tmp_path / "map.npy", contact_probabilities(query, np.random.default_rng(0)))
    with pytest.raises(InputError, match="--sequence, parted by colons"):
        ccframe.load_complex(file)
    sequence = layout.format(*(chain.sequence for chain in query.chains()))
    if ">" in sequence:
        (tmp_path / "job.fasta").write_text(sequence)
        sequence = str(tmp_path / "job.fasta")
    loaded = ccframe.load_complex(file, sequence=sequence)
    assert loaded.offsets.tolist() == query.offsets.tolist() and loaded.sequence == query.sequence


def test_masked_residues_make_no_interface(query, library, tmp_path):
    structure = gemmi.read_structure(str(saved(query, tmp_path)))
    for chain in structure[0]:
        for atom in (atom for residue in chain for atom in residue):
            atom.b_iso = 90 if chain.name == "A" else 30
    structure.write_pdb(str(file := tmp_path / "model.pdb"))
    with pytest.raises(InputError, match=r"no interface.*masked"):
        search(file, library, load_options=ccframe.LoadOptions(predicted=True))
    assert (
        search(file, library, load_options=ccframe.LoadOptions(predicted=True, min_plddt=0))[0].evalue < 0.01
    )


def test_an_entry_is_excluded_with_any_of_its_chains(query, library):
    found = search(query, library, exclude=["1ldm_B"], evalue=0.01)
    assert set(found.values("template")) == RELATIVES - {"1ldm"}


def test_what_cannot_be_done_is_said(query, library, example_library):
    with pytest.raises(InputError, match="one protein chain is not a complex"):
        search(examples.STRUCTURES / "1a0jA.pdb.gz", library)
    with pytest.raises(InputError, match="has no complexes"):
        search(query, example_library)
    with pytest.raises(InputError, match="there is no complex '1a5zA1'"):
        compare(query, "1a5zA1", library=library)
    with pytest.raises(InputError, match="give complex=True"):
        ccframe.search(query, library)
    with pytest.raises(OptionError, match="scorer is for single chains"):
        search(query, library, scorer="rc")


def test_the_superposed_model_has_every_chain(query, tmp_path):
    a, b = (moved(chain, TURN, 30) for chain in query.chains())
    file = saved(assembled("other", [moved(example("1znf"), shift=200), b, a]), tmp_path)
    own, other = superposed_model(compare(saved(query, tmp_path), file))
    assert [[chain.name for chain in model] for model in (own, other)] == [["A", "B"], ["C", "B", "A"]]
    for ours, theirs in zip(own, other, strict=False):
        assert max(x["CA"][0].pos.dist(y["CA"][0].pos) for x, y in zip(ours, theirs, strict=True)) < 0.01


def test_the_overlay_has_the_contacts_between_chains(query, tmp_path):
    layers = overlay(hit := compare(query, dimer("1emd")))
    expected = np.argwhere(between(query) >= 0.5) + np.array([0, query.offsets[1]])
    assert sorted([*layers["shared"].tolist(), *layers["query only"].tolist()]) == expected.tolist()
    assert len(layers["shared"]) > len(expected) / 3 and len(layers["template only"])
    assert f"interface_rc {hit.interface_rc:.3f}" in plot_overlay(hit).axes[0].get_title()


def test_the_commands_and_the_index(query, library, tmp_path, monkeypatch):
    def run(*words):
        result = CliRunner().invoke(main, list(map(str, words)), catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result.stdout

    monkeypatch.chdir(tmp_path)
    file, columns = (
        saved(query, tmp_path),
        ("--format-output", "template,template_chains,interface_rc,rmsd,evalue"),
    )
    first = run("search", "--complex", file, "-l", library.path, *columns)
    assert first == run("search", "--complex", file, "-l", library.path, *columns)
    assert first == run("results", "export", *columns)
    best = first.splitlines()[1]
    assert (
        run("compare", "--complex", file, best.split()[0], "-l", library.path, *columns).splitlines()[1]
        == best
    )
    with ccframe.Results("ccframe.db") as results:
        (hits,) = results.hits()
        assert hits.query.names == hits[0].template_map.names == ["A", "B"]


def test_a_receptor_and_its_ligand_120_angstroms_apart(shared_data):
    bound, apart = (shared_data / "cases" / f"receptor_{name}.pdb.gz" for name in ("complex", "apart"))
    assert (compare(bound, apart).interface_rc, compare(bound, bound).interface_rc) == pytest.approx((0, 1))
