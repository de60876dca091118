"""Fit ccframe/scorers/fold_score.npz on the tuning half of SCOPe40, as queries and templates. Needs PyTorch.

    python -m tests.benchmarks.fit_fold_score

A relative should score above all the query's templates of other folds. It should also score above 0 and
they below, which makes scores compare across queries.
"""

from concurrent.futures import ProcessPoolExecutor
from typing import NamedTuple

import numpy as np
import torch
from torch import nn

from ccframe.scorers.fold_score import LIMIT, SEED_COLUMNS, WEIGHTS_FILE, evidence
from tests.benchmarks.degrade import nonsense
from tests.benchmarks.samples import Trial, as_query, badly_cut, domains, real_predictions
from tests.benchmarks.scope import FAMILY, FOLD, SUPERFAMILY, Scope

QUERIES = {"structure": 3000, "map": 2600}
SHORTLIST = (1000, 700)
# By kinship: how many relatives a query is aligned to, and what finding all of them is worth.
RELATIVES = {FOLD: (20, 4.0), SUPERFAMILY: (15, 1.5), FAMILY: (8, 0.5)}
HARDEST, OTHERS, UNLISTED = 110, 45, 20  # templates of other folds
NONSENSE = 250  # maps that have no relatives
REAL_WEIGHT = 3  # of a real prediction, against an imitation
HIDDEN, BATCH, EPOCHS, CALIBRATION = 32, 16, 10, 0.5


class Example(NamedTuple):
    """One query, with a row for each template."""

    evidence: np.ndarray
    worth: np.ndarray  # of a relative; 0 for the others
    stands_for: np.ndarray  # how many templates of other folds; 0 for a relative


def example(scope, query, label, itself, random):
    trial, kinship, usable = Trial(scope, query), scope.kinship(label), scope.tuning[scope.tuning != itself]
    listed = trial.shortlist(usable, SHORTLIST)
    rivals, unlisted = listed[kinship[listed] < FOLD], np.setdiff1d(usable[kinship[usable] < FOLD], listed)
    strata = [(rivals[:HARDEST], HARDEST, 0, 1), (rivals[HARDEST:], OTHERS, 0, 1), (unlisted, UNLISTED, 0, 1)]
    for depth, (count, worth) in RELATIVES.items():
        strata.append(
            (listed[kinship[listed] == depth], count, worth / max((kinship[usable] == depth).sum(), 1), 0)
        )
    rows = [
        (index, *np.multiply(weights, max(len(group) / count, 1)))
        for group, count, *weights in strata
        for index in random.permutation(group)[:count]
    ]
    indices, worth, stands_for = map(np.array, zip(*rows, strict=True))
    return Example(evidence(trial.batch(indices)), worth, stands_for)


def examples(scope, kind, random):
    found = []
    for index in domains(scope, QUERIES[kind], random):
        query = as_query(badly_cut(scope.library[index], random), kind, random)
        found.append(example(scope, query, scope.labels[index], index, random))
    for _ in range(NONSENSE if kind == "map" else 0):
        query = nonsense(int(np.exp(random.uniform(np.log(10), np.log(500)))), random)
        found.append(example(scope, query, "none", None, random))
    for query, label in real_predictions(scope) if kind == "map" else ():
        found += [example(scope, query, label, None, random) for _ in range(REAL_WEIGHT)]
    return found


class Judge(nn.Module):
    def __init__(self, inputs):
        super().__init__()
        self.first, self.second = nn.Linear(inputs, HIDDEN), nn.Linear(HIDDEN, HIDDEN // 2)
        self.last = nn.Linear(HIDDEN // 2 + inputs, 1)

    def forward(self, rows):
        hidden = nn.functional.silu(self.second(nn.functional.silu(self.first(rows))))
        return self.last(torch.cat([hidden, rows], -1))[..., 0]


def penalty(excess):
    """The logistic loss, but flatter far out, since some folds do resemble each other."""
    return 4 * torch.log1p(nn.functional.softplus(excess) / 4)


def train(inputs, worth, stands_for):
    torch.manual_seed(0)
    judge, steps = Judge(inputs.shape[-1]), EPOCHS * len(inputs) // BATCH
    optimiser = torch.optim.AdamW(judge.parameters(), weight_decay=0.05)
    rates = torch.optim.lr_scheduler.OneCycleLR(optimiser, 5e-3, total_steps=steps, pct_start=0.15)
    for chosen in torch.randint(len(inputs), (steps, BATCH)):
        scores = judge(inputs[chosen])
        rivals = (scores + stands_for[chosen].log()).logsumexp(1, keepdim=True)
        missed = (penalty(rivals - scores) + CALIBRATION * penalty(-scores)) * worth[chosen]
        optimiser.zero_grad()
        ((missed.sum() + 1.5 * CALIBRATION * penalty(rivals).sum()) / BATCH).backward()
        optimiser.step()
        rates.step()
    return judge.state_dict()


def fit(kind):
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    found = examples(Scope(), kind, np.random.default_rng(0))
    rows = np.concatenate([each.evidence for each in found])
    fitted = {"mean": rows.mean(axis=0), "spread": rows.std(axis=0)}
    found = [each._replace(evidence=(each.evidence - fitted["mean"]) / fitted["spread"]) for each in found]
    inputs, worth, stands_for = (
        nn.utils.rnn.pad_sequence([torch.from_numpy(array).float() for array in field], batch_first=True)
        for field in zip(*found, strict=True)
    )
    for name, shown in (("seeing", inputs), ("blind", inputs[..., :-SEED_COLUMNS])):
        state = train(shown.clip(-LIMIT, LIMIT), worth, stands_for)
        fitted |= {f"{name}.{part}": value.numpy() for part, value in state.items()}
    return {f"{kind}.{name}": array for name, array in fitted.items()}


if __name__ == "__main__":
    with ProcessPoolExecutor(len(QUERIES)) as pool:
        structure, other = pool.map(fit, QUERIES)
    np.savez(WEIGHTS_FILE, **structure, **other)
