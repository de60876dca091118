"""The fit of a small network that ranks templates by named inputs: the scans' corrections and the fold score.

A relative should score above the query's templates of other folds. It should also score above 0 and they
below, which makes scores compare across queries. A close relative should come before a remote one.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import nn

from ccframe.fitted import LIMIT

BATCH = 16


class Example(NamedTuple):
    """One query, with a row for each template."""

    inputs: dict[str, np.ndarray]
    worth: np.ndarray  # of a relative; 0 for the others
    stands_for: np.ndarray  # how many templates of other folds; 0 for a relative
    kinship: np.ndarray  # higher for a closer relative

    @classmethod
    def of(cls, inputs: Mapping[str, np.ndarray | float], *fields: np.ndarray) -> Example:
        columns = {name: np.full(len(fields[0]), values, np.float32) for name, values in inputs.items()}
        return cls(columns, *(field.astype(np.float32) for field in fields))


class Recipe(NamedTuple):
    hidden: int
    epochs: int
    tolerated: float = 1  # templates of other folds that may pass a relative
    calibration: float = 0.0  # the weight of the score's sign, against that of the order
    closeness: float = 0.0  # the weight of the order among relatives


class Judge(nn.Module):
    """`fitted.judge`, after the inputs are standardised."""

    def __init__(self, inputs: int, hidden: int) -> None:
        super().__init__()
        self.first, self.second = nn.Linear(inputs, hidden), nn.Linear(hidden, hidden // 2)
        self.last = nn.Linear(hidden // 2 + inputs, 1)

    def forward(self, rows: torch.Tensor) -> torch.Tensor:
        hidden = nn.functional.silu(self.second(nn.functional.silu(self.first(rows))))
        return self.last(torch.cat([hidden, rows], -1))[..., 0]


def penalty(excess: torch.Tensor) -> torch.Tensor:
    """The logistic loss, but flatter far out, since some folds do resemble each other."""
    return 4 * torch.log1p(nn.functional.softplus(excess) / 4)


def fit(examples: Sequence[Example], recipe: Recipe) -> dict[str, np.ndarray]:
    """The arrays of the network's file."""
    torch.manual_seed(0)
    names = list(examples[0].inputs)
    tables = [np.column_stack([example.inputs[name] for name in names]) for example in examples]
    sample = np.concatenate([table[::5] for table in tables])
    mean, spread = sample.mean(axis=0, dtype=float).astype(np.float32), sample.std(axis=0) + np.float32(1e-3)
    fields = (
        [((table - mean) / spread).clip(-LIMIT, LIMIT) for table in tables],
        [example.worth for example in examples],
        [example.stands_for for example in examples],
        [example.kinship for example in examples],
    )
    inputs, worth, stands_for, kinship = (
        nn.utils.rnn.pad_sequence(list(map(torch.from_numpy, field)), batch_first=True) for field in fields
    )
    depths, is_padding = kinship[worth > 0].unique(), worth + stands_for == 0
    judge, steps = Judge(len(names), recipe.hidden), max(recipe.epochs * len(inputs) // BATCH, 20)
    optimiser = torch.optim.AdamW(judge.parameters(), weight_decay=0.05, fused=True)
    rates = torch.optim.lr_scheduler.OneCycleLR(optimiser, 6e-3, total_steps=steps, pct_start=0.15)
    for chosen in torch.randint(len(inputs), (steps, BATCH)):
        scores = judge(inputs[chosen])
        rivals = (scores + (stands_for[chosen] / recipe.tolerated).log()).logsumexp(1, keepdim=True)
        missed = (penalty(rivals - scores) + recipe.calibration * penalty(-scores)) * worth[chosen]
        for depth in depths[1:] if recipe.closeness else ():
            farther = scores.masked_fill(kinship[chosen] >= depth, -1e4).masked_fill(is_padding[chosen], -1e4)
            behind = penalty(farther.logsumexp(1, keepdim=True) - scores) * (kinship[chosen] == depth)
            missed = missed + recipe.closeness * behind * worth[chosen]
        optimiser.zero_grad()
        ((missed.sum() + 2 * recipe.calibration * penalty(rivals).sum()) / BATCH).backward()
        nn.utils.clip_grad_norm_(judge.parameters(), 5)
        optimiser.step()
        rates.step()
    state = {name: value.numpy() for name, value in judge.state_dict().items()}
    return {"inputs": np.array(names), "mean": mean, "spread": spread, **state}
