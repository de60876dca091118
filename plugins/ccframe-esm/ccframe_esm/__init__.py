"""ESM-2 as a contact predictor. PyTorch and transformers are imported at the first prediction."""

from collections.abc import Callable, Sequence
from pathlib import Path
from types import MappingProxyType

import numpy as np

from ccframe.plugin import Predictor, hookimpl
from ccframe_esm.hardware import Hardware
from ccframe_esm.windows import blend, windows

API_VERSION = 1

SIZES = {
    "8M": "facebook/esm2_t6_8M_UR50D",
    "35M": "facebook/esm2_t12_35M_UR50D",
    "150M": "facebook/esm2_t30_150M_UR50D",
    "650M": "facebook/esm2_t33_650M_UR50D",
}
_READ = (".safetensors", ".json", ".txt")


class Esm(Predictor):
    """A model is one of SIZES, a name on the Hugging Face hub, or a folder."""

    name = "esm"
    models = MappingProxyType({"fast": "35M", "default": "150M", "sensitive": "650M"})

    def fingerprint(self, model: str) -> str:
        folder = Path(model := _full_name(model))
        if folder.is_dir():
            read = (path for path in sorted(folder.iterdir()) if path.suffix in _READ and path.is_file())
            stamps = {path.name: (path.stat().st_size, path.stat().st_mtime_ns) for path in read}
            model = f"{folder.resolve()} {stamps}"
        return f"{model} {Hardware.chosen().precision}"

    def predict(self, sequences: Sequence[str], model: str, threads: int) -> list[np.ndarray]:
        from ccframe_esm.network import Network

        name = _full_name(model)
        pieces = [sequence[window] for sequence in sequences for window in windows(len(sequence))]
        maps = iter(
            Network.named(name, Hardware.chosen(), self.fingerprint(name)).contacts_of_all(pieces, threads)
        )
        return [blend(len(sequence), maps) for sequence in sequences]


def _full_name(model: str) -> str:
    return SIZES.get(model.upper(), model)


@hookimpl
def register_predictors(register: Callable[[Predictor], None]) -> None:
    register(Esm())
