"""A decoder-only transformer. It is written once for NumPy and for JAX, so that the host can check the device."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any, Callable

import numpy as np

Weights = dict[str, Any]
HEAD_WIDTH = 128


@dataclass(frozen=True)
class Transformer:
    width: int
    layers: int
    vocabulary: int
    sequence: int
    batch: int  # For each of JAX's devices.

    @property
    def name(self) -> str:
        return f"d{self.width}-l{self.layers}-v{self.vocabulary}-s{self.sequence}"

    @property
    def operations_per_token(self) -> int:
        """Forwards and backwards: 6 for each weight that multiplies, and attention over the whole sequence."""
        return 6 * (12 * self.layers * self.width + self.vocabulary) * self.width + 12 * self.layers * self.width * self.sequence

    def random_weights(self, random: Any) -> Weights:
        def matrix(rows: int, columns: int) -> Any:
            return random.standard_normal((rows, columns), np.float32) / np.float32(math.sqrt(rows))

        d = self.width
        layers = [{"qkv": matrix(d, 3 * d), "out": matrix(d, d), "up": matrix(d, 4 * d), "down": matrix(4 * d, d)} for _ in range(self.layers)]
        return {"embedding": random.standard_normal((self.vocabulary, d), np.float32), "layers": layers, "head": matrix(d, self.vocabulary)}

    def logits(self, xp: Any, narrow: Callable[[Any], Any], weights: Weights, tokens: Any) -> Any:
        """`xp` is numpy or jax.numpy. `narrow` converts the operands of each product."""
        def times(left: Any, right: Any) -> Any:
            return (narrow(left) @ narrow(right)).astype(xp.float32)

        def normal(x: Any) -> Any:
            return x / xp.sqrt(xp.mean(x * x, axis=-1, keepdims=True) + 1e-6)

        batch, length = tokens.shape
        is_earlier = xp.tril(xp.ones((length, length), bool))
        x = weights["embedding"][tokens]
        for layer in weights["layers"]:
            q, k, v = times(normal(x), layer["qkv"]).reshape(batch, length, 3, -1, HEAD_WIDTH).transpose(2, 0, 3, 1, 4)
            scores = xp.where(is_earlier, times(q, k.swapaxes(-1, -2)) / math.sqrt(HEAD_WIDTH), -1e9)
            attention = xp.exp(scores - scores.max(axis=-1, keepdims=True))
            mixed = times(attention / attention.sum(axis=-1, keepdims=True), v)
            x = x + times(mixed.transpose(0, 2, 1, 3).reshape(batch, length, -1), layer["out"])
            x = x + times(xp.maximum(times(normal(x), layer["up"]), 0), layer["down"])
        return times(normal(x), weights["head"])
