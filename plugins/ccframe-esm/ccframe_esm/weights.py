"""Finds a model in a folder, in the Hugging Face cache or on the hub. Only safetensors are read."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import torch
import transformers
from huggingface_hub import snapshot_download

from ccframe import OptionError

_FILES = ["*.safetensors", "*.json", "vocab.txt"]
_log = logging.getLogger("ccframe")


def load(name: str) -> tuple[Any, dict[str, int]]:
    """The model, and its token for each letter."""
    try:
        if Path(name).is_dir():
            return _read(name)
        with suppress(OSError):  # not in the cache, or not all of it
            return _read(name)
        _download(name)
        return _read(name)
    except Exception as error:  # the hub, its HTTP client and safetensors each have their own
        cause = str(error).strip().partition("\n")[0]
        raise OptionError(
            f"cannot load the model {name}: {cause} (--predictor-model takes 8M, 35M, 150M or 650M, "
            "or an ESM-2 model's folder or name on the Hugging Face hub)"
        ) from error


def _download(name: str) -> None:
    with _quiet():
        files = snapshot_download(name, allow_patterns=_FILES, dry_run=True)
    if not any(file.filename.endswith(".safetensors") for file in files):
        raise OSError("it has no safetensors, and other weights could run code")
    size = sum(file.file_size or 0 for file in files if file.will_download)
    _log.warning("downloading %s from the Hugging Face hub: %s MB, once", name, f"{size / 1e6:,.0f}")
    snapshot_download(name, allow_patterns=_FILES)


def _read(name: str) -> tuple[Any, dict[str, int]]:
    with _quiet():
        config = transformers.EsmConfig.from_pretrained(name, local_files_only=True)
        loaded: Any = transformers.EsmModel.from_pretrained(
            name,
            config=config,
            add_pooling_layer=False,
            dtype=torch.float32,
            use_safetensors=True,
            local_files_only=True,
            output_loading_info=True,
        )
        tokens = transformers.EsmTokenizer.from_pretrained(name, local_files_only=True).get_vocab()
    model, report = loaded
    # transformers fills in what is missing with random numbers.
    if config.position_embedding_type != "rotary" or report["missing_keys"]:
        raise ValueError("it is not ESM-2 with its contact head")
    return model.eval(), tokens


@contextmanager
def _quiet() -> Iterator[None]:
    """Without the bars for listing and loading weights, and the report that the language head is not used."""
    logs = transformers.logging
    level, had_bars = logs.get_verbosity(), logs.is_progress_bar_enabled()
    logs.set_verbosity_error()
    logs.disable_progress_bar()
    try:
        yield
    finally:
        logs.set_verbosity(level)
        if had_bars:
            logs.enable_progress_bar()
