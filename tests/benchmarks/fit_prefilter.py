"""Print FITTED of ccframe/aligners/prefilter.py, fitted on the tuning half of SCOPe40. Needs PyTorch.

    python -m tests.benchmarks.fit_prefilter

A relative should be passed by few templates of other folds. Long ones count for more, as they cost more.
"""

import numpy as np
import torch

from ccframe import Map
from ccframe.aligners.prefilter import promise
from tests.benchmarks.samples import Trial, as_query, badly_cut, domains
from tests.benchmarks.scope import FAMILY, FOLD, SUPERFAMILY, Scope

QUERIES, BATCH, STEPS = 1200, 32, 600
SCREENED, TOLERATED = (None, 1000), (100, 40)  # by stage: templates, and rivals that may pass a relative
JOINED = 0.1  # the share of queries that have a second domain


def trial(scope, index, random):
    """With the worth of each template: positive for a relative, negative for another fold."""
    structure, kinship = badly_cut(scope.library[index], random), scope.kinship(scope.labels[index])
    worth = np.where(kinship < FOLD, -1.0, 0)
    for depth in (FOLD, SUPERFAMILY, FAMILY):
        worth[kinship == depth] = 1 / max((kinship[scope.tuning] == depth).sum(), 1)
    if random.random() < JOINED:
        other = scope.library[domains(scope, 1, random)[0]]
        ca, cb = (np.vstack([getattr(structure, name), getattr(other, name) + 500]) for name in ("ca", "cb"))
        structure = Map("joined", "coordinates", ca=ca, cb=cb)
        worth[scope.kinship(other.label) >= FOLD] = 0
    return Trial(scope, as_query(structure, random.choice(["structure", "map"]), random)), worth


def fit(log_sums, query_lengths, lengths, worth, tolerated):
    fitted = torch.tensor([-1.0, -0.3, -0.3, 0, 0, 0, 0], requires_grad=True)
    optimiser = torch.optim.Adam([fitted])
    rates = torch.optim.lr_scheduler.OneCycleLR(optimiser, 0.06, total_steps=STEPS)
    costs = torch.where(worth < 0, (lengths / lengths.mean() / tolerated).log(), -torch.inf)
    for rows in torch.randint(len(worth), (STEPS, BATCH)):
        scores = promise(log_sums[rows], query_lengths[rows], lengths[rows], fitted, torch)
        passed = torch.nn.functional.softplus((scores + costs[rows]).logsumexp(1, keepdim=True) - scores)
        optimiser.zero_grad()
        (passed.log1p() * worth[rows].clip(min=0)).sum().backward()
        optimiser.step()
        rates.step()
    return tuple(round(value, 3) for value in fitted.tolist())


def main():
    torch.manual_seed(0)
    scope, random = Scope(), np.random.default_rng(2)
    trials, worth = zip(
        *(trial(scope, index, random) for index in domains(scope, QUERIES, random)), strict=True
    )
    query_lengths, lengths = np.array([[len(each.query)] for each in trials]), scope.library.maps.lengths
    indices = np.tile(scope.tuning[np.argsort(lengths[scope.tuning])], (QUERIES, 1))
    for stage, tolerated in enumerate(TOLERATED):
        indices = indices[:, : SCREENED[stage]]
        log_sums = np.array(
            [
                each.aligner.log_sums(each.prepared, each.templates, row, stage)
                for each, row in zip(trials, indices, strict=True)
            ]
        )
        arrays = log_sums, query_lengths, lengths[indices], np.take_along_axis(np.array(worth), indices, 1)
        fitted = fit(*(torch.from_numpy(array).float() for array in arrays), tolerated)
        print(fitted, flush=True)
        indices = np.take_along_axis(indices, np.argsort(-promise(*arrays[:3], fitted)), 1)


if __name__ == "__main__":
    main()
