"""The protocol of contact predictors, which turn sequences into maps."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from typing import Protocol

import numpy as np

from ccframe.plugin.settings import Mode


class Predictor(Protocol):
    """Every command loads every plugin, so import what is heavy inside `predict`."""

    name: str
    version: str = "1"
    models: Mapping[Mode, str]  # the model of each mode; the user may name any other

    def fingerprint(self, model: str) -> str:
        """Text that changes when the model's maps would. Predictions are kept under it; it must be quick."""
        return model

    @abstractmethod
    def predict(self, sequences: Sequence[str], model: str, threads: int) -> list[np.ndarray]:
        """A symmetric matrix of contact probabilities for each sequence of capital letters.

        It may not depend on the rest of the batch. Raises OptionError for a model that cannot be had.
        """
