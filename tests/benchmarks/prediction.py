"""The ESM plugin against transformers' own `predict_contacts`: CPU time on one thread, and memory.

    make bench BENCH=prediction ARGS="[MODEL...]"

The float32 maps are held to transformers' and to the recorded ones, which are rounded.
Peak memory only grows, so give the models from small to large.
"""

import os
import random
import resource
import time

import numpy as np
import torch
import transformers
from ccframe_esm import SIZES, Esm

from tests.benchmarks.scope import Scope, parser_of, print_header, print_row


def timed(function, *arguments):
    start = time.process_time()
    return function(*arguments), time.process_time() - start


def predicted(sequences, size, precision):
    os.environ["CCFRAME_ESM_PRECISION"] = precision
    Esm().predict(["MKV"], size, 1)  # loads it
    return timed(Esm().predict, sequences, size, 1)


def cosine(*maps):
    """Of the pairs six or more apart."""
    one, other = (np.triu(each, 6).ravel() for each in maps)
    return one @ other / np.linalg.norm(one) / np.linalg.norm(other)


@torch.inference_mode()
def plain(model, tokenizer, sequences):
    inputs = (tokenizer(each, return_tensors="pt") for each in sequences)
    return [model.predict_contacts(each.input_ids, each.attention_mask)[0].numpy() for each in inputs]


def main():
    parser = parser_of(__doc__)
    parser.add_argument("models", nargs="*", default=["35M", "150M", "650M"])
    parser.add_argument("--sample", type=int, default=6, help="held-out sequences")
    arguments = parser.parse_args()
    scope = Scope(arguments)
    ids, sequences = zip(
        *random.Random(0).sample(list(scope.sequences().items()), arguments.sample), strict=True
    )
    torch.set_num_threads(1)
    print(
        f"{len(sequences)} sequences of {sum(map(len, sequences)) / len(sequences):.0f} residues on average"
    )
    print_header(
        "Model",
        "CPU s",
        "1,000 residues",
        "Peak GB",
        "Mean cosine to float32",
        "float32: CPU s",
        "transformers",
        "Largest difference",
        "From the recorded maps",
    )
    for size in arguments.models:
        quick, seconds = predicted(sequences, size, "auto")
        _, long = timed(Esm().predict, [("".join(sequences) * 20)[:1000]], size, 1)
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
        ours, slower = predicted(sequences, size, "float32")
        cosines = list(map(cosine, quick, ours))
        model = transformers.EsmForMaskedLM.from_pretrained(SIZES[size], attn_implementation="eager").eval()
        tokenizer = transformers.EsmTokenizer.from_pretrained(SIZES[size])
        plain(model, tokenizer, ["MKV"])
        theirs, usual = timed(plain, model, tokenizer, sequences)
        del model
        difference = max(abs(a - b).max() for a, b in zip(ours, theirs, strict=True))
        recorded = {each.id: each.scores for each, _ in scope.queries(size)}
        rounding = max(abs(np.triu(a - recorded[id], 1)).max() for id, a in zip(ids, ours, strict=True))
        first, *times = (f"{each / len(sequences):.2f}" for each in (seconds, slower, usual))
        figures = f"{long:.1f}", f"{peak:.1f}", f"{np.mean(cosines):.3f}"
        print_row(size, first, *figures, *times, f"{difference:.0e}", f"{rounding:.4f}")


if __name__ == "__main__":
    main()
