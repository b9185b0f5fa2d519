"""For ci/xla-bench: one sample of xla.gemm, and as many products by plain JAX, in short turns on JAX's first device."""

import math
import random
import statistics
import sys
import time
from typing import Any, Callable

import jax
import jax.numpy as jnp
from assay_xla.devices import Accelerator
from assay_xla.gemm import BATCH_SECONDS, Gemm, Operands, order_for


def direct(product: Callable[[Any, Any], Any], order: int) -> Callable[[], float]:
    a, b = (jax.random.normal(jax.random.key(seed), (order, order), jnp.bfloat16) for seed in (1, 2))
    program = jax.jit(product)

    def rate(calls: int) -> float:
        start = time.perf_counter()
        for _ in range(calls):
            last = program(a, b)
        last.block_until_ready()
        return 2 * order**3 * calls / (time.perf_counter() - start)

    rate(1)
    calls = max(2, round(BATCH_SECONDS * rate(2) / (2 * order**3)))
    return lambda: rate(calls)


def main(rounds: int) -> None:
    accelerator = Accelerator("first", jax.local_devices()[:1])
    order = order_for(accelerator)
    sides = {"xla.gemm": Gemm(accelerator, Operands(order, jnp.bfloat16)).rate,
             "a @ b": direct(lambda a, b: a @ b, order), "a @ b.T": direct(lambda a, b: a @ b.T, order)}
    rates: dict[str, list[float]] = {name: [] for name in sides}
    for _ in range(rounds):
        for name in random.sample(list(sides), len(sides)):
            rates[name].append(sides[name]())
    ours = rates.pop("xla.gemm")
    print(f"JAX {jax.__version__} on {accelerator.devices[0].device_kind}, BF16, order {order}, {rounds} rounds: {statistics.median(ours) / 1e9:.1f} GFLOP/s")
    low = max(0, math.floor(rounds / 2 - 0.98 * math.sqrt(rounds)) - 1)
    for name, theirs in rates.items():
        ratios = sorted(one / other for one, other in zip(ours, theirs))
        print(f"{name:8} {statistics.median(theirs) / 1e9:.1f} GFLOP/s, ratio {statistics.median(ratios):.3f}, 95% interval {ratios[low]:.3f} to {ratios[-1 - low]:.3f}")


if __name__ == "__main__":
    main(int(sys.argv[1]))
