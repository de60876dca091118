"""The fit of a small network that judges templates by named inputs: the scans, the evidence and the context.

A relative should score above the query's templates of other folds. A close relative should come before a
remote one. A logistic loss on a shared fold then makes the scores log odds, which compare across queries.
A second output, if there is one, has that loss alone, on a shared superfamily.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import torch
from scipy.optimize import minimize
from scipy.special import expit
from torch import nn

from ccframe.fitted import CEILING, LIMIT
from ccframe.training.corpus import FOLD, SUPERFAMILY

BATCH = 16


class Example(NamedTuple):
    """One query, with a row for each template."""

    inputs: dict[str, np.ndarray]
    templates: np.ndarray
    kinship: np.ndarray  # higher for a closer relative
    worth: np.ndarray  # of finding a relative; 0 for the others
    stands_for: np.ndarray  # how many templates a row was drawn from

    @classmethod
    def of(
        cls, inputs: Mapping[str, np.ndarray | float], templates: np.ndarray, *fields: np.ndarray
    ) -> Example:
        columns = {name: np.full(len(templates), values, np.float32) for name, values in inputs.items()}
        return cls(columns, templates, *(field.astype(np.float32) for field in fields))


class Recipe(NamedTuple):
    hidden: int
    epochs: int
    tolerated: float = 1  # templates of other folds that may pass a relative
    calibration: Sequence[float] = (
        0.0,
    )  # by output: the weight of its logistic loss, against that of the order
    closeness: float = 0.0  # the weight of the order among relatives
    rising: Sequence[str] = ()  # the inputs of the line that takes over for close relatives
    traits: Sequence[str] = ()  # and those of the query alone, which may shift it


class Judge(nn.Module):
    """`fitted.judge`, after the inputs are standardised."""

    def __init__(self, inputs: int, hidden: int, outputs: int, traits: np.ndarray | None = None) -> None:
        super().__init__()
        self.first, self.second = nn.Linear(inputs, hidden), nn.Linear(hidden, hidden // 2)
        self.last = nn.Linear(hidden // 2 + inputs, outputs)
        if traits is not None:
            self.traits, self.offset = nn.Buffer(torch.from_numpy(traits)), nn.Linear(len(traits), outputs)
            self.slopes = nn.Buffer(torch.zeros(outputs, inputs))

    def forward(self, standard: torch.Tensor) -> torch.Tensor:
        rows = standard.clamp(-LIMIT, LIMIT)
        hidden = nn.functional.silu(self.second(nn.functional.silu(self.first(rows))))
        odds = CEILING - nn.functional.softplus(CEILING - self.last(torch.cat([hidden, rows], -1)))
        if hasattr(self, "slopes"):
            return torch.logaddexp(odds, standard @ self.slopes.T + self.offset(rows[..., self.traits]))
        return odds


def penalty(excess: torch.Tensor) -> torch.Tensor:
    """The logistic loss, but flatter far out, since some folds do resemble each other."""
    return 4 * torch.log1p(nn.functional.softplus(excess) / 4)


def loss(
    odds: torch.Tensor, kinship: torch.Tensor, worth: torch.Tensor, stands_for: torch.Tensor, recipe: Recipe
) -> torch.Tensor:
    """Summed over some queries, whose rows are padded with ones that stand for nothing."""
    scores = odds[..., 0]
    counts = (stands_for * (kinship < FOLD) / recipe.tolerated).clamp(min=1e-30)
    rivals = (scores + counts.log()).logsumexp(1, keepdim=True)
    missed = penalty(rivals - scores)
    for depth in kinship[kinship > FOLD].unique() if recipe.closeness else ():
        farther = scores.masked_fill((kinship >= depth) | (stands_for == 0), -1e4).logsumexp(1, keepdim=True)
        missed = missed + recipe.closeness * penalty(farther - scores) * (kinship == depth)
    total = (missed * worth).sum()
    for output, (weight, depth) in enumerate(zip(recipe.calibration, (FOLD, SUPERFAMILY), strict=False)):
        wrong = nn.functional.softplus(torch.where(kinship >= depth, -odds[..., output], odds[..., output]))
        total = total + weight * (wrong * stands_for).sum()
    return total


def _slopes(rising: np.ndarray, related: np.ndarray, stands_for: np.ndarray) -> np.ndarray:
    """Of a logistic regression on the rising inputs alone, and last its constant.

    Fitted along with the network they would hardly grow, as that is sure of close relatives without them.
    """
    rows, weights = np.column_stack([rising, np.ones(len(rising))]), stands_for / stands_for.sum(dtype=float)

    def cost(slopes: np.ndarray) -> tuple[float, np.ndarray]:
        odds = rows @ slopes
        return weights @ (np.logaddexp(0, odds) - related * odds), (weights * (expit(odds) - related)) @ rows

    bounds = [(0.0, None)] * rising.shape[1] + [(None, None)]
    return minimize(cost, np.zeros(rows.shape[1]), jac=True, bounds=bounds, tol=1e-10).x


def fit(examples: Sequence[Example], recipe: Recipe) -> dict[str, np.ndarray]:
    """The arrays of the network's file."""
    torch.manual_seed(0)
    names = list(examples[0].inputs)
    tables = [np.column_stack([example.inputs[name] for name in names]) for example in examples]
    sample = np.concatenate([table[::5] for table in tables])
    mean, spread = sample.mean(axis=0, dtype=float).astype(np.float32), sample.std(axis=0) + np.float32(1e-3)
    fields = [[(table - mean) / spread for table in tables], *list(zip(*examples, strict=True))[2:]]
    inputs, *truth = (
        nn.utils.rnn.pad_sequence(list(map(torch.from_numpy, field)), batch_first=True) for field in fields
    )
    rising, traits = (np.flatnonzero(np.isin(names, each)) for each in (recipe.rising, recipe.traits))
    judge = Judge(len(names), recipe.hidden, len(recipe.calibration), traits if len(rising) else None)
    if len(rising):
        unseen = torch.tensor([not each.inputs["query_was_fitted"][0] for each in examples])
        rows, shared, _, counts = (
            each[unseen].flatten(0, 1)[::3].numpy() for each in (inputs[..., rising], *truth)
        )
        for output, depth in enumerate((FOLD, SUPERFAMILY)[: len(judge.slopes)]):
            line = torch.from_numpy(_slopes(rows, shared >= depth, counts)).float()
            with torch.no_grad():
                judge.slopes[output, rising], judge.offset.weight[output] = line[:-1], 0
                judge.offset.bias[output] = line[-1]
    layers = ((name.startswith("offset"), each) for name, each in judge.named_parameters())
    groups = [{"params": [each], "weight_decay": 0 if is_offset else 0.05} for is_offset, each in layers]
    steps = max(recipe.epochs * len(inputs) // BATCH, 20)
    optimiser = torch.optim.AdamW(groups, fused=True)
    rates = torch.optim.lr_scheduler.OneCycleLR(optimiser, 6e-3, total_steps=steps, pct_start=0.15)
    for chosen in torch.randint(len(inputs), (steps, BATCH)):
        kinship, worth, stands_for = (each[chosen] for each in truth)
        optimiser.zero_grad()
        (loss(judge(inputs[chosen]), kinship, worth, stands_for, recipe) / BATCH).backward()
        nn.utils.clip_grad_norm_(judge.parameters(), 5)
        optimiser.step()
        rates.step()
    state = {name: value.numpy() for name, value in judge.state_dict().items()}
    return {"inputs": np.array(names), "mean": mean, "spread": spread, **state}
