"""The fit of a small network that judges templates by named inputs: the scans, the evidence and the context.

A relative should score above the query's templates of other folds. A close relative should come before a
remote one. A logistic loss on a shared fold then makes the scores log odds, which compare across queries.
In it every query's relatives weigh the same, or no match in a small fold would reach a large fold's errors.
A second output, if there is one, has a plain logistic loss alone, on a shared superfamily.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import torch
from scipy.optimize import minimize
from torch import nn

from ccframe.fitted import LIMIT
from ccframe.training.corpus import FOLD, SUPERFAMILY

BATCH = 16
_RELATIVES = 4  # templates, for each unit of `worth`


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
    calibration: Sequence[float] = (0.0,)  # by output: the weight of its logistic loss beside the order's
    closeness: float = 0.0  # the weight of the order among relatives
    decay: float = 0.05  # of the weights
    rising: Sequence[str] = ()  # the inputs of the line that takes over for close relatives


class Judge(nn.Module):
    """`fitted.judge`, after the inputs are standardised."""

    def __init__(self, inputs: int, hidden: int, outputs: int) -> None:
        super().__init__()
        self.first, self.second = nn.Linear(inputs, hidden), nn.Linear(hidden, hidden // 2)
        self.last = nn.Linear(hidden // 2 + inputs, outputs)

    def forward(self, standard: torch.Tensor) -> torch.Tensor:
        rows = standard.clamp(-LIMIT, LIMIT)
        hidden = nn.functional.silu(self.second(nn.functional.silu(self.first(rows))))
        return self.last(torch.cat([hidden, rows], -1))


def penalty(excess: torch.Tensor, knee: float = 4) -> torch.Tensor:
    """The logistic loss, but flatter past `knee`, since some folds do resemble each other."""
    return knee * torch.log1p(nn.functional.softplus(excess) / knee)


def loss(
    odds: torch.Tensor, kinship: torch.Tensor, worth: torch.Tensor, stands_for: torch.Tensor, recipe: Recipe
) -> torch.Tensor:
    """Summed over some queries, whose rows are padded with ones that stand for nothing."""
    scores = odds[..., 0]
    unrelated = (stands_for * (kinship < FOLD) / recipe.tolerated).clamp(min=1e-30)
    rivals = (scores + unrelated.log()).logsumexp(1, keepdim=True)
    missed = penalty(rivals - scores)
    for depth in kinship[kinship > FOLD].unique() if recipe.closeness else ():
        farther = scores.masked_fill((kinship >= depth) | (stands_for == 0), -1e4).logsumexp(1, keepdim=True)
        missed = missed + recipe.closeness * penalty(farther - scores) * (kinship == depth)
    total = (missed * worth).sum()
    outputs = (FOLD, torch.where(kinship >= FOLD, _RELATIVES * worth, stands_for)), (SUPERFAMILY, stands_for)
    for output, (weight, (depth, counts)) in enumerate(zip(recipe.calibration, outputs, strict=False)):
        wrong = nn.functional.softplus(torch.where(kinship >= depth, -odds[..., output], odds[..., output]))
        total = total + weight * (wrong * counts).sum()
    return total


def _line(rising: np.ndarray, related: np.ndarray, stands_for: np.ndarray) -> np.ndarray:
    """The constant and the slopes of a logistic regression on the rising inputs alone.

    Fitted along with the network they would hardly grow, as that is sure of close relatives without them.
    Its surest errors are mostly relatives that SCOPe parts, which must not flatten it.
    """
    rows = torch.tensor(np.column_stack([np.ones(len(rising)), rising]))
    signs, weights = torch.tensor(1.0 - 2 * related), torch.tensor(stands_for).double() / stands_for.sum()

    def cost(slopes: np.ndarray) -> tuple[float, np.ndarray]:
        tensor = torch.tensor(slopes, requires_grad=True)
        total = weights @ penalty(signs * (rows @ tensor), knee=1)
        return total.item(), torch.autograd.grad(total, tensor)[0].numpy()

    bounds = [(None, None), *[(0.0, None)] * rising.shape[1]]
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
    judge = Judge(len(names), recipe.hidden, len(recipe.calibration))
    steps = max(recipe.epochs * len(inputs) // BATCH, 20)
    optimiser = torch.optim.AdamW(judge.parameters(), weight_decay=recipe.decay, fused=True)
    rates = torch.optim.lr_scheduler.OneCycleLR(optimiser, 6e-3, total_steps=steps, pct_start=0.15)
    for chosen in torch.randint(len(inputs), (steps, BATCH)):
        kinship, worth, stands_for = (each[chosen] for each in truth)
        optimiser.zero_grad()
        (loss(judge(inputs[chosen]), kinship, worth, stands_for, recipe) / BATCH).backward()
        nn.utils.clip_grad_norm_(judge.parameters(), 5)
        optimiser.step()
        rates.step()
    state = {name: value.numpy() for name, value in judge.state_dict().items()}
    if recipe.rising:
        unseen = [each for each in examples if not each.inputs["query_was_fitted"][0]]
        rows = np.concatenate([np.column_stack([each.inputs[x] for x in recipe.rising]) for each in unseen])
        shared, _, counts = map(np.concatenate, list(zip(*unseen, strict=True))[2:])
        state["line"] = np.column_stack(
            [_line(rows, shared >= depth, counts) for depth in (FOLD, SUPERFAMILY)]
        )
    return {"inputs": np.array(names), "mean": mean, "spread": spread, **state}
