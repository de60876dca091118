"""Running a program on one pair: finding it, its files, its time limit and its errors."""

import hashlib
import os
import shutil
import subprocess
import tempfile
from abc import abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ccframe import Alignment, Alignments, OptionError, PluginError
from ccframe.plugin import Option, PairAligner, Settings, Templates

NO_ALIGNMENT = Alignment(np.empty((0, 2), int))
MIN_SEPARATION = Option("min_separation", 6, "pairs closer in sequence are not contacts", minimum=2)
EIGENVECTORS = Option("eigenvectors", 7, "how many eigenvectors describe a map", minimum=1)

_QUOTED = 600  # characters of a program's output in an error


def program_options(program: str) -> tuple[Option, ...]:
    return (
        Option("program", program, "the program's name on PATH, or its path"),
        Option("timeout", 300.0, "seconds allowed for one pair", minimum=0.001, maximum=1e6),
    )


class Adapter(PairAligner):
    batch_size = 1
    environment: Mapping[str, str] = {}

    @abstractmethod
    def parse(self, output: str) -> Alignment:
        """The result in what the program wrote. Raises ValueError or LookupError if there is none."""

    def locate(self, settings: Settings) -> Path:
        name = settings.options["program"]
        if (found := shutil.which(Path(name).expanduser())) is None:
            raise OptionError(
                f"aligner {self.name} needs the program {name}, which was not found; "
                "install it, or name it with --set program=PATH"
            )
        return Path(found).absolute()

    def fingerprint(self, settings: Settings) -> str:
        return hashlib.sha256(self.locate(settings).read_bytes()).hexdigest()

    def align(self, query: Any, templates: Templates, indices: np.ndarray, settings: Settings) -> Alignments:
        self.locate(settings)  # a missing program is no template's fault
        return super().align(query, templates, indices, settings)

    def run(
        self,
        arguments: Sequence[object],
        files: Mapping[str, bytes],
        settings: Settings,
        result_file: str | None = None,
    ) -> Alignment:
        """Run in a fresh folder that holds `files`, then parse any result file followed by stdout."""
        program, timeout = self.locate(settings), settings.options["timeout"]
        with tempfile.TemporaryDirectory(prefix="ccframe-") as folder:
            for name, content in files.items():
                Path(folder, name).write_bytes(content)
            try:
                done = subprocess.run(
                    [program, *map(str, arguments)],
                    cwd=folder,
                    env={**os.environ, **self.environment},
                    stdin=subprocess.DEVNULL,
                    capture_output=True,
                    timeout=timeout,
                )
            except subprocess.TimeoutExpired as error:
                cause = f"ran past {timeout:g} s (raise it with --set timeout=SECONDS)"
                raise _failure(program, cause, error.stderr) from None
            if done.returncode:
                # map_align complains on stdout.
                raise _failure(program, f"exited with status {done.returncode}", done.stderr or done.stdout)
            try:
                written = Path(folder, result_file).read_bytes() if result_file else b""
                return self.parse((written + done.stdout).decode(errors="replace"))
            except (ValueError, LookupError, FileNotFoundError) as error:
                # US-align and EigenTHREADER exit with 0 after an error.
                raise _failure(program, "gave no alignment", done.stderr or done.stdout) from error


def _failure(program: Path, cause: str, output: bytes | None) -> PluginError:
    said = " ".join((output or b"").decode(errors="replace").split())[:_QUOTED]
    return PluginError(f"{program} {cause}" + (f": {said}" if said else ""))


def listed_contacts(weights: np.ndarray) -> list[tuple[int, int, float]]:
    """Each contact once, as 0-based positions i < j and a weight."""
    i, j = np.nonzero(np.triu(weights))
    return list(zip(i.tolist(), j.tolist(), weights[i, j].tolist(), strict=True))


def text_file(lines: Iterable[str]) -> bytes:
    return "".join(f"{line}\n" for line in lines).encode()
