"""The real TM-align where it is installed, and shell scripts in place of the other programs."""

import shutil

import numpy as np
import pytest
from ccframe_external import TMAlign

import ccframe
from ccframe import OptionError, PluginError, examples
from ccframe.plugin.conformance import check_aligner
from plugins.helpers import settings_of

needs_tmalign = pytest.mark.skipif(not shutil.which("TMalign"), reason="TMalign is not installed")

QUERY, TEMPLATE = (examples.STRUCTURES / f"{name}.pdb.gz" for name in ("1ard", "1paa"))


@pytest.fixture
def script(tmp_path):
    def write(body):
        path = tmp_path / "a program"
        path.write_text(f"#!/bin/sh\n{body}\n")
        path.chmod(0o755)
        return str(path)

    return write


def compare(aligner, **options):
    return ccframe.compare(QUERY, TEMPLATE, aligner=aligner, options=options, circular=False)


@needs_tmalign
def test_the_real_tmalign_conforms():
    check_aligner(TMAlign())


@needs_tmalign
def test_the_real_tmalign_agrees_with_tmtools():
    tmtools = pytest.importorskip("tmtools")
    a, b = (ccframe.load(examples.STRUCTURES / f"{name}.pdb.gz") for name in ("5eepA", "1ni7A"))
    expected = tmtools.tm_align(a.ca.astype(float), b.ca.astype(float), a.sequence, b.sequence)
    hit = ccframe.compare(a, b, aligner="ext-tmalign")
    assert hit.aligner_score == pytest.approx(expected.tm_norm_chain1, abs=1e-3)
    assert len(hit.alignment) == len(expected.seqM.replace(" ", ""))


def test_map_align_is_given_the_maps_and_the_papers_settings(script, tmp_path):
    body = f'cp "$2" {tmp_path}/seen.map; echo "$@" > {tmp_path}/arguments'
    hit = compare("ext-map_align", program=script(f"{body}; echo MAX 0_1_0 a b 3 -1 2 2 0:1 9:8"))
    assert (list(hit.alignment), hit.aligner_score) == ([(0, 1), (9, 8)], 2)
    assert "-iter 5 -sep_cut 6" in (tmp_path / "arguments").read_text()
    assert np.array_equal(ccframe.load(tmp_path / "seen.map").scores, ccframe.load(QUERY).to_dense("binary"))


def test_aleigen_is_given_the_maps(script, tmp_path):
    hit = compare(
        "ext-aleigen", program=script(f'cp "$2" {tmp_path}/seen; echo "Score C1 C2 CMO\n1 2 2 $3\n\n0 1"')
    )
    assert (list(hit.alignment), hit.aligner_score) == ([(0, 1)], 7)
    expected = np.argwhere(np.triu(ccframe.load(TEMPLATE).to_dense("binary")))
    assert np.array_equal(np.loadtxt(tmp_path / "seen", skiprows=1), expected)


def test_eigenthreader_finds_its_files(script):
    body = """
    shift 4
    test -s "$1" -a -s "$2" -a -s "$TDB_DIR/$(cat "$4").tdb" -a -s "$TDB_DIR/$(cat "$4").eig" || exit 1
    echo " 12.500  50.0  50.0   templ" > "$3"
    echo ">>> Alignment with templ:\n>P1;temp\nstructureX\nAAA-*\n>P1;SEQ\nsequence\n-AAA*"
    """
    hit = compare("ext-eigenthreader", program=script(body))
    assert (list(hit.alignment), hit.aligner_score) == ([(0, 1), (1, 2)], 12.5)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("echo out of >&2; echo memory >&2; exit 3", "exited with status 3: out of memory"),
        ("echo usage: so and so; exit 1", "exited with status 1: usage: so and so"),
        ("echo Cannot parse file >&2", "gave no alignment: Cannot parse file"),
        ("echo thinking >&2; exec sleep 60", r"ran past 1 s .*timeout.*: thinking"),
    ],
)
def test_a_failure_names_the_aligner_the_template_and_what_the_program_said(script, body, message):
    with pytest.raises(PluginError, match=f"ext-usalign.*1paa.*{message}"):
        compare("ext-usalign", program=script(body), timeout=1 if "sleep" in body else 60)


def test_an_impossible_alignment_is_refused(script):
    with pytest.raises(PluginError, match="out of range"):
        compare("ext-map_align", program=script('echo "MAX 0_1_0 a b 3 -1 2 1 0:999"'))


def test_a_missing_program_says_what_to_do(tmp_path):
    with pytest.raises(OptionError, match=r"^aligner ext-usalign needs.*not found.*--set program="):
        compare("ext-usalign", program=str(tmp_path / "absent"))


def test_the_fingerprint_follows_the_program(script):
    aligner = TMAlign()
    first, second, third = (aligner.fingerprint(settings_of(aligner, program=script(body))) for body in "aab")
    assert first == second != third
