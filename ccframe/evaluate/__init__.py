"""How well searches recognise folds, judged by the labels of a classification."""

from ccframe.evaluate.benchmark import Benchmark
from ccframe.evaluate.inference import Estimate, estimate, signed_rank_pvalue
from ccframe.evaluate.metrics import Evaluation
from ccframe.evaluate.plots import plot_accuracy, plot_ranks, plot_z, save_plots
from ccframe.evaluate.runs import evaluate_runs
from ccframe.evaluate.summary import Row, summarise
from ccframe.evaluate.truth import Truth

__all__ = [
    "Benchmark",
    "Estimate",
    "Evaluation",
    "Row",
    "Truth",
    "estimate",
    "evaluate_runs",
    "plot_accuracy",
    "plot_ranks",
    "plot_z",
    "save_plots",
    "signed_rank_pvalue",
    "summarise",
]
