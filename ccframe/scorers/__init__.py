"""The built-in scorers."""

from collections.abc import Callable

from ccframe.plugin import Scorer, Statistics, hookimpl
from ccframe.scorers.congruence import AlignerScore, Congruence
from ccframe.scorers.fold_score import FoldScore
from ccframe.scorers.kinship import Kinship


@hookimpl
def register_scorers(register: Callable[[Scorer], None]) -> None:
    register(Congruence())
    register(AlignerScore())
    register(FoldScore())


@hookimpl
def register_statistics(register: Callable[[Statistics], None]) -> None:
    register(Kinship())
