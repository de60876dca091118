"""With the smallest real model, which the first run downloads."""

import json
import logging
import shutil
from pathlib import Path

import ccframe_esm
import numpy as np
import pytest
from ccframe_esm import SIZES, Esm
from ccframe_esm.windows import OVERLAP, WINDOW, blend, windows
from click.testing import CliRunner

import ccframe
from ccframe import examples
from ccframe.cli import main
from ccframe.plugin.conformance import check_plugin

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")
weights = pytest.importorskip("ccframe_esm.weights")

UBIQUITIN = "MQIFVKTLTGKTITLEVEPSDTIENVKAKIQDKEGIPPDQQRLIFAGKQLEDGRTLSDYNIQKESTLHLVLRLRGG"


def run(*arguments):
    result = CliRunner().invoke(main, list(map(str, arguments)))
    assert result.exit_code == 0, result.output
    return result.stdout


@pytest.fixture
def folder(tmp_path):
    """A copy of the model."""
    Esm().predict(["MKV"], "8M", 1)
    cached = Path(transformers.utils.cached_file(SIZES["8M"], "config.json", local_files_only=True)).parent
    return shutil.copytree(cached, tmp_path / "model")


@pytest.mark.parametrize("saved", [False, True], ids=["sequence", "saved map, without its letters"])
def test_from_fasta_to_hits(tmp_path, saved):
    """The query is a malate dehydrogenase that the library lacks."""
    library = ccframe.build_library(examples.STRUCTURES, tmp_path / "demo.h5", examples.LABELS, threads=1)
    (query := tmp_path / "q.fasta").write_text(f">mdh\n{ccframe.load(examples.TWO_DOMAIN_QUERY).sequence}\n")
    options = "--predictor-model", "8M", "--threads", 1
    if saved:
        run("predict", query, "-o", query := tmp_path / "maps", *options)
    columns = "--format-output", "query,fold,evalue"
    table = run("search", query, "-l", library.path, "--no-db", "--top", 1, *columns, *options)
    rows = [line.split("\t") for line in table.splitlines()[1:]]
    assert {(id, fold) for id, fold, evalue in rows if float(evalue) < 0.01} == {
        ("mdh", "c.2"),
        ("mdh", "d.162"),
    }


@pytest.mark.parametrize("sequence", [UBIQUITIN, UBIQUITIN * 3 + "XUBZO"], ids=["short", "heads in groups"])
def test_equals_the_contact_head_of_transformers(sequence, monkeypatch):
    monkeypatch.setenv("CCFRAME_ESM_PRECISION", "float32")
    [ours] = Esm().predict([sequence], "8M", 1)
    model = transformers.EsmForMaskedLM.from_pretrained(SIZES["8M"], attn_implementation="eager").eval()
    tokens = transformers.EsmTokenizer.from_pretrained(SIZES["8M"])(sequence, return_tensors="pt")
    with torch.inference_mode():
        [theirs] = model.predict_contacts(tokens.input_ids, tokens.attention_mask)
    assert theirs.max() > 0.5
    np.testing.assert_allclose(ours, theirs, atol=1e-4)


def test_conforms(monkeypatch):
    monkeypatch.setattr(Esm, "models", dict.fromkeys(Esm.models, "8M"))
    check_plugin(ccframe_esm)


@pytest.mark.parametrize("length", [1, WINDOW, WINDOW + 1, 1644, 1645, 3000])
def test_windows_cover_every_domain_and_blend_back(length):
    parts = windows(length)
    assert (parts[0].start, parts[-1].stop) == (0, length)
    assert {part.stop - part.start for part in parts} == {min(length, WINDOW)}
    whole = np.random.default_rng(0).random((length, length), np.float32)
    blended = blend(length, (whole[part, part] for part in parts))
    separation = abs(np.subtract.outer(np.arange(length), np.arange(length)))
    np.testing.assert_allclose(blended[separation <= OVERLAP], whole[separation <= OVERLAP], atol=1e-6)
    assert not blended[separation >= WINDOW].any()


def test_a_domain_beyond_the_first_window_gets_its_contacts():
    long, alone = Esm().predict(["GSPE" * 250 + UBIQUITIN, UBIQUITIN], "8M", 1)
    distant = np.triu_indices(len(UBIQUITIN), 6)
    assert np.corrcoef(long[1000:, 1000:][distant], alone[distant])[0, 1] > 0.5


def test_a_folder_is_a_model(folder):
    np.testing.assert_array_equal(*(Esm().predict([UBIQUITIN], model, 1) for model in ("8M", str(folder))))


@pytest.mark.parametrize("file", ["model.safetensors", "config.json", "vocab.txt"])
def test_every_file_of_a_model_is_in_its_fingerprint(folder, file):
    before = Esm().fingerprint(str(folder))
    (folder / file).touch()
    assert Esm().fingerprint(str(folder)) != before


def test_an_edited_config_leaves_no_stale_prediction(folder):
    before = ccframe.load(UBIQUITIN, predictor_model=str(folder))
    config = json.loads((folder / "config.json").read_text())
    (folder / "config.json").write_text(json.dumps(config | {"layer_norm_eps": 1.0}))
    assert abs(ccframe.load(UBIQUITIN, predictor_model=str(folder)).scores - before.scores).max() > 0.05


@pytest.mark.parametrize("features", [{"avx512vnni"}, {"avx512vnni", "avx512bf16"}])
def test_eight_bits_give_nearly_the_same_map_and_are_cached_apart(monkeypatch, features):
    monkeypatch.setattr("ccframe_esm.hardware.has_feature", features.__contains__)
    maps = []
    for precision in ("auto", "float32"):
        monkeypatch.setenv("CCFRAME_ESM_PRECISION", precision)
        maps.append(np.triu(ccframe.load(UBIQUITIN, predictor_model="8M").scores, 6).ravel())
    assert 0.97 < np.corrcoef(maps)[0, 1] < 0.999999
    exact = Esm().fingerprint("8M")
    monkeypatch.delenv("CCFRAME_ESM_PRECISION")
    monkeypatch.setattr("ccframe_esm.hardware.has_feature", lambda name: False)
    assert Esm().fingerprint("8M") == exact


def test_the_device_is_chosen(monkeypatch):
    monkeypatch.setenv("CCFRAME_ESM_DEVICE", "cpu")
    assert Esm().predict([UBIQUITIN], "8M", 1)[0].max() > 0.5
    for device in ("cuda:99", "gpu"):
        monkeypatch.setenv("CCFRAME_ESM_DEVICE", device)
        with pytest.raises(ccframe.OptionError, match=f"DEVICE={device} cannot be used.*choose auto, cpu"):
            Esm().predict([UBIQUITIN], "8M", 1)


@pytest.fixture
def snapshot(folder, tmp_path, monkeypatch):
    """The model as someone/esm, in a cache of its own, and without a network."""
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    (repository := tmp_path / "hub/models--someone--esm").joinpath("refs").mkdir(parents=True)
    (repository / "refs/main").write_text(commit := "a" * 40)
    return shutil.move(folder, repository / "snapshots" / commit)


@pytest.mark.parametrize("lost", ["model.safetensors", "config.json", "vocab.txt"])
def test_a_half_filled_cache_without_a_network_says_what_to_do(snapshot, lost):
    assert weights.load("someone/esm")[1]["<cls>"] == 0
    (snapshot / lost).unlink()
    with pytest.raises(ccframe.OptionError, match=r"only partly in .*hub.*OFFLINE.*again with a network"):
        weights.load("someone/esm")
    with pytest.raises(ccframe.OptionError, match=r"someone/other is not in .*again with a network"):
        weights.load("someone/other")
    with pytest.raises(ccframe.OptionError, match="no folder or public model /no/such/folder"):
        weights.load("/no/such/folder")


def test_a_damaged_model_in_the_cache_is_named(snapshot):
    (snapshot / "model.safetensors").write_bytes((snapshot / "model.safetensors").read_bytes()[:99999])
    with pytest.raises(ccframe.OptionError, match=r"delete .*models--someone--esm to download it again"):
        weights.load("someone/esm")


def test_weights_that_could_run_code_are_not_read(folder):
    from safetensors.torch import load_file

    torch.save(load_file(folder / "model.safetensors"), folder / "pytorch_model.bin")
    (folder / "model.safetensors").unlink()
    with pytest.raises(ccframe.OptionError, match="safetensors"):
        Esm().predict([UBIQUITIN], str(folder), 1)


def test_a_model_without_its_contact_head_is_refused(folder):
    from safetensors.torch import load_file, save_file

    kept = {k: v.clone() for k, v in load_file(folder / "model.safetensors").items() if "contact" not in k}
    save_file(kept, folder / "model.safetensors")
    with pytest.raises(ccframe.OptionError, match="contact head"):
        Esm().predict([UBIQUITIN], str(folder), 1)


def test_a_download_is_announced_with_its_size(monkeypatch, caplog):
    from types import SimpleNamespace

    def hub(name, allow_patterns, dry_run=False):
        assert dry_run or "someone/esm from the Hugging Face hub: 2,610 MB" in caplog.text
        return [SimpleNamespace(filename="model.safetensors", file_size=2_609_506_392, will_download=True)]

    monkeypatch.setattr(weights, "snapshot_download", hub)
    with caplog.at_level(logging.WARNING), pytest.raises(ccframe.OptionError, match="someone/esm"):
        weights.load("someone/esm")  # whose files never arrive
    assert "2,610 MB" in caplog.text
