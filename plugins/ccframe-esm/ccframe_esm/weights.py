"""Finds a model in a folder, in the Hugging Face cache or on the hub. Only safetensors are read."""

import json
import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import torch
import transformers
from huggingface_hub import constants, errors, snapshot_download, try_to_load_from_cache

from ccframe import OptionError

_NEEDED = ["config.json", "vocab.txt", "*.safetensors"]
_FILES = [*_NEEDED, "*.json"]
_CHOICES = "--predictor-model takes 8M, 35M, 150M or 650M, or an ESM-2 model's folder or name on the hub"
_log = logging.getLogger("ccframe")


def load(name: str) -> tuple[Any, dict[str, int]]:
    """The model, and its token for each letter."""
    is_own = Path(name).is_dir()
    folder = Path(name) if is_own else _cached(name)
    if folder is None or (not is_own and _lacking(folder)):
        folder = _download(name, is_begun=folder is not None)
    try:
        if lacking := _lacking(folder):
            raise FileNotFoundError(f"it has no {' or '.join(lacking)}")
        return _read(folder)
    except Exception as error:  # transformers, JSON and safetensors each have their own
        advice = _CHOICES if is_own else f"if it is damaged, delete {folder.parents[1]} to download it again"
        raise OptionError(f"cannot load the model {name}: {_first_line(error)}; {advice}") from error


def _cached(name: str) -> Path | None:
    """Its folder in the cache, if any of it is there."""
    with suppress(errors.HFValidationError):
        for file in ("config.json", "vocab.txt", "model.safetensors"):
            if isinstance(path := try_to_load_from_cache(name, file), str):
                return Path(path).parent
    return None


def _lacking(folder: Path) -> list[str]:
    """The weights of a large model come in parts, which an index lists."""
    needed = list(_NEEDED)
    with suppress(OSError, ValueError, LookupError):
        needed += set(
            json.loads((folder / "model.safetensors.index.json").read_bytes())["weight_map"].values()
        )
    return [pattern for pattern in needed if not any(map(Path.is_file, folder.glob(pattern)))]


def _download(name: str, is_begun: bool) -> Path:
    try:
        with _quiet():
            files = snapshot_download(name, allow_patterns=_FILES, dry_run=True)
        if not any(file.filename.endswith(".safetensors") for file in files):
            raise OptionError(f"the model {name} has no safetensors, and other weights could run code")
        size = sum(file.file_size or 0 for file in files if file.will_download)
        _log.warning("downloading %s from the Hugging Face hub: %s MB, once", name, f"{size / 1e6:,.0f}")
        return Path(snapshot_download(name, allow_patterns=_FILES))
    except OptionError:
        raise
    except Exception as error:  # the hub and its HTTP client each have their own
        cause = error.__cause__ if isinstance(error, errors.DryRunError) and error.__cause__ else error
        if isinstance(cause, errors.HFValidationError | errors.RepositoryNotFoundError):
            raise OptionError(f"there is no folder or public model {name}; {_CHOICES}") from error
        why = (
            "HF_HUB_OFFLINE is set" if isinstance(cause, errors.OfflineModeIsEnabled) else _first_line(cause)
        )
        raise OptionError(
            f"the model {name} is {'only partly' if is_begun else 'not'} in {constants.HF_HUB_CACHE}, and "
            f"cannot be downloaded from the Hugging Face hub ({why}); run this again with a network, "
            "or copy the model's folder here and give it to --predictor-model"
        ) from error


def _first_line(error: BaseException) -> str:
    return str(error).strip().partition("\n")[0].rstrip(".") or type(error).__name__


def _read(folder: Path) -> tuple[Any, dict[str, int]]:
    with _quiet():
        config = transformers.EsmConfig.from_pretrained(folder)
        loaded: Any = transformers.EsmModel.from_pretrained(
            folder,
            config=config,
            add_pooling_layer=False,
            dtype=torch.float32,
            use_safetensors=True,
            output_loading_info=True,
        )
    model, report = loaded
    # transformers fills in what is missing with random numbers.
    if config.position_embedding_type != "rotary" or report["missing_keys"]:
        raise ValueError("it is not ESM-2 with its contact head")
    tokens = (folder / "vocab.txt").read_text("utf-8").split()
    if len(tokens) != config.vocab_size:
        raise ValueError(f"its vocab.txt has {len(tokens)} tokens, not {config.vocab_size}")
    return model.eval(), {token: number for number, token in enumerate(tokens)}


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
