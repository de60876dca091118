"""ESM-2's forward pass, for its contacts alone.

transformers keeps every attention map and then corrects each: 660 matrices for the 650M model, several
times over. But the contact head is linear in them, and the correction of each has rank 1, so the head is
summed here as the layers go by.
"""

from __future__ import annotations

from collections.abc import Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from functools import lru_cache, partial
from threading import Event
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from ccframe import OptionError
from ccframe_esm.hardware import DEVICE, WITH_BFLOAT16, Hardware
from ccframe_esm.linear import Linear, in_float32, in_int8
from ccframe_esm.weights import load

_ATTENTION_CELLS = 1 << 19  # of the heads that a CPU does at once, so that they stay in its cache
_TOKENS = 128  # likewise, in the widest layer


class Network:
    def __init__(self, name: str, hardware: Hardware) -> None:
        self.device = _device(hardware.device)
        model, self.tokens = load(name)
        self.model = model.requires_grad_(False).to(self.device)
        self.heads = model.config.num_attention_heads
        # The checkpoint's own, which are rounded. Versions of transformers keep them in different places.
        self.frequencies = next(each for name, each in model.named_buffers() if name.endswith("inv_freq"))
        self.on_cpu = self.device.type == "cpu"
        in_bytes = self.on_cpu and hardware.precision != "float32" and torch.backends.mkldnn.is_available()
        self.products = torch.bfloat16 if in_bytes and hardware.precision == WITH_BFLOAT16 else torch.float32
        prepared = in_int8 if in_bytes else in_float32
        self.linear: dict[Any, Linear] = {}
        for layer in model.encoder.layer:
            heads = layer.attention.self
            joined = heads.query, heads.key, heads.value  # which read the same rows
            others = layer.attention.output.dense, layer.intermediate.dense, layer.output.dense
            self.linear[heads] = prepared(
                torch.cat([part.weight for part in joined]), torch.cat([part.bias for part in joined])
            )
            self.linear |= {part: prepared(part.weight, part.bias) for part in others}
            for part in (*joined, *others):
                del part.weight  # which is not needed once it has been rounded

    @staticmethod
    @lru_cache(maxsize=1)
    def named(name: str, hardware: Hardware, _fingerprint: str) -> Network:
        return Network(name, hardware)

    def contacts_of_all(self, sequences: Sequence[str], threads: int) -> list[np.ndarray]:
        """Each sequence has one thread and its own products, so nothing else can change how it is rounded."""
        usual, over = torch.get_num_threads(), Event()
        pool = ThreadPoolExecutor(threads if self.on_cpu else 1, "esm", torch.set_num_threads, (1,))
        try:
            longest_first = sorted(set(sequences), key=len, reverse=True)
            found = pool.map(partial(self._contacts, over=over), longest_first)
            maps = dict(zip(longest_first, found, strict=True))
            return [maps[sequence] for sequence in sequences]
        finally:
            over.set()  # so that Ctrl-C waits for a layer, and not for a whole sequence
            pool.shutdown(cancel_futures=True)
            torch.set_num_threads(usual)

    @torch.inference_mode()
    def _contacts(self, sequence: str, over: Event) -> np.ndarray:
        model, head = self.model, self.model.contact_head.regression
        ids = [self.tokens.get(token, self.tokens["X"]) for token in ("<cls>", *sequence, "<eos>")]
        state = model.embeddings(torch.tensor([ids], device=self.device))[0]
        angles = torch.arange(len(ids), device=self.device)[:, None] * self.frequencies.repeat(2)
        turns = angles.cos(), angles.sin()
        half = state.new_zeros(len(ids), len(ids))
        margins = []
        for layer, weights in zip(model.encoder.layer, head.weight.view(-1, self.heads), strict=True):
            if over.is_set():
                raise CancelledError
            attended, margin = self._attend(layer.attention, state, turns, weights, half)
            margins.append(margin)
            if layer is not model.encoder.layer[-1]:  # whose output no attention map depends on
                state += self.linear[layer.attention.output.dense](attended)
                for rows in state.tensor_split(-(-len(state) // _TOKENS) if self.on_cpu else 1):
                    inner = functional.gelu(self.linear[layer.intermediate.dense](layer.LayerNorm(rows)))
                    rows.add_(self.linear[layer.output.dense](inner))
        sums = torch.cat(margins)
        average_product = (sums.T * (head.weight / sums.sum(1))) @ sums
        half = half[1:-1, 1:-1] - average_product / 2
        return (half + half.T + head.bias).sigmoid().cpu().numpy()

    def _attend(
        self, attention: Any, state: Tensor, turns: tuple[Tensor, Tensor], weights: Tensor, total: Tensor
    ) -> tuple[Tensor, Tensor]:
        """What each token gathers, and the row sums of each head's symmetrised map between residues.

        The heads' maps, times `weights`, are added to `total`.
        """
        n, normed = len(state), attention.LayerNorm(state)
        query, key, value = self.linear[attention.self](normed).view(n, 3, self.heads, -1).permute(1, 2, 0, 3)
        query, key = _rotated(query * query.shape[-1] ** -0.5, *turns), _rotated(key, *turns)
        query, key, value = (each.to(self.products).contiguous() for each in (query, key, value))
        step = max(_ATTENTION_CELLS // n**2, 1) if self.on_cpu else self.heads
        gathered, sums = [], []
        for q, k, v, w in zip(*(each.split(step) for each in (query, key, value, weights)), strict=True):
            maps = (q @ k.mT).softmax(-1, dtype=torch.float32)
            gathered.append(maps.to(self.products) @ v)
            total.view(-1).addmv_(maps.flatten(1).T, w)
            sums.append(maps[:, 1:-1, 1:-1].sum(1) + maps[:, 1:-1, 1:-1].sum(2))
        return torch.cat(gathered).transpose(0, 1).reshape(n, -1).float(), torch.cat(sums)


def _device(name: str) -> torch.device:
    if name == "auto":
        return torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")
    try:
        return torch.ones(1, device=name).cpu().to(name).device
    except Exception as error:  # each backend has its own
        cause = str(error).partition("\n")[0].partition(". ")[0]
        raise OptionError(
            f"{DEVICE}={name} cannot be used: {cause}; choose auto, cpu, or a GPU such as cuda:1 or mps"
        ) from error


def _rotated(vectors: Tensor, cos: Tensor, sin: Tensor) -> Tensor:
    first, second = vectors.chunk(2, -1)
    return vectors * cos + torch.cat([-second, first], -1) * sin
