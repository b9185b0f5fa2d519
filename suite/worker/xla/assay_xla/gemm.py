"""xla.gemm: C = A x B^T on each accelerator, counted as 2 n^3 operations.

The operands are random, and are arguments of the compiled program, so the compiler knows nothing that it could fold.
Calls alternate between two A's. The first two products are checked on the host, and every later one against those.
"""

from __future__ import annotations

import math
import time
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from assay_xla.devices import Accelerator
from assay_xla.job import Job, ProbeFailure, Results
from assay_xla.sampling import EachAccelerator, on_device, sample_rates, timed

BLOCK = 256  # The columns that one check sum covers.
BATCH_SECONDS = 0.05
MOST_CALLS = 16  # In a batch. Each keeps its product until it has been checked.
REST_SECONDS = 0.1


def order_for(accelerator: Accelerator) -> int:
    return 1024 if accelerator.is_cpu else 8192


def multiply(a: Any, b: Any) -> Any:
    """Both operands are read along their rows, the only layout in which some GPUs multiply FP8."""
    return jax.lax.dot_general(a, b, (((1,), (1,)), ((), ())), preferred_element_type=jnp.bfloat16)


@jax.jit
def count_differences(product: Any, first: Any) -> Any:
    """A library may add in another order each time, so two roundings of difference are allowed."""
    product, first = product.astype(jnp.float32), first.astype(jnp.float32)
    return jnp.sum(~(jnp.abs(product - first) <= (jnp.abs(first) + math.sqrt(first.shape[0])) / 64))


class Operands:
    """With the host's own answer for each block of each row, as a sum with random signs (Freivalds' check)."""

    def __init__(self, order: int, dtype: Any) -> None:
        random = np.random.default_rng()
        self.order = order
        *self.a, self.b = [random.standard_normal((order, order), np.float32).astype(dtype) for _ in range(3)]
        self._signs = random.choice(np.array([-1, 1], np.float32), (order // BLOCK, BLOCK))
        blocks_of_b = np.einsum("jk,jkn->nj", self._signs, self.b.astype(np.float32).reshape(-1, BLOCK, order))
        self._sums = [a.astype(np.float32) @ blocks_of_b for a in self.a]

    def is_product(self, which: int, product: Any) -> bool:
        """An element is about sqrt(n). Rounding a block to BF16 moves its sum by a thirtieth of that."""
        sums = np.einsum("ijk,jk->ij", np.asarray(product).astype(np.float32).reshape(self.order, -1, BLOCK), self._signs)
        return bool(np.all(np.abs(sums - self._sums[which]) <= math.sqrt(self.order) / 2))


class Gemm:
    """The compiled program, on all the devices of one accelerator."""

    def __init__(self, accelerator: Accelerator, operands: Operands) -> None:
        self._subject = accelerator.subject
        self._operations = 2 * operands.order ** 3
        self._calls = []
        for which in range(2):
            for device in accelerator.devices:
                a, b = on_device(operands.a[which], device), on_device(operands.b, device)
                first = self._program(a, b)
                if not operands.is_product(which, first):
                    raise ProbeFailure("wrong-result", "the product of two matrices differs from the host's", self._subject)
                self._calls.append((a, b, first))
        self._rounds = 1
        seconds = len(self._calls) * self._operations / self.rate()
        self._rounds = max(1, min(MOST_CALLS // 2, round(BATCH_SECONDS / seconds)))

    _program = staticmethod(jax.jit(multiply))

    def rate(self) -> float:
        calls = self._calls * self._rounds
        products, seconds = timed(lambda: [self._program(a, b) for a, b, _ in calls])
        counts = [count_differences(product, first) for product, (_, _, first) in zip(products, calls)]
        if wrong := sum(int(count) for count in counts):
            raise ProbeFailure("wrong-result", f"{wrong} elements of a repeated product changed", self._subject)
        return len(calls) * self._operations / seconds

    def burst_rate(self) -> float:
        time.sleep(REST_SECONDS)
        return self.rate()

    def sustained_rates(self, seconds: float) -> list[float]:
        """The first third of the time only warms the device."""
        end = time.monotonic() + seconds / 3
        while time.monotonic() < end:
            self.rate()
        return sample_rates(seconds * 2 / 3, self.rate)


def measure_type(job: Job, accelerators: list[Accelerator], results: Results, metric: str, dtype: Any, seconds: float) -> None:
    operands = Operands(order_for(accelerators[0]), dtype)
    # Real devices run together, as they share power and cooling. CPU devices would share their cores.
    at_once = not accelerators[0].is_cpu
    seconds /= 1 if at_once else len(accelerators)
    each = EachAccelerator(accelerators, results, [metric])
    gemms = {accelerator.subject: gemm for accelerator, gemm in each.run(lambda one: Gemm(one, operands), at_once)}

    def emit(mode: str, outcomes: list[tuple[Accelerator, list[float]]]) -> None:
        for accelerator, rates in outcomes:
            if job.bf16_peak and metric == "bf16" and min(rates) > 1.1 * job.bf16_peak:
                results.fail(ProbeFailure("internal", "the rate is above the data sheet's peak, so the work was not all timed", accelerator.subject), [metric])
                continue
            results.emit(metric, "FLOP/s", rates, accelerator.subject, headline=mode == "sustained", params={"mode": mode},
                         details={**accelerator.details, "shape": "x".join([str(operands.order)] * 3), "type": np.dtype(dtype).name})

    if not job.sustained_only:
        emit("burst", each.run(lambda one: sample_rates(seconds / 4, gemms[one.subject].burst_rate), at_once))
        seconds *= 3 / 4
    emit("sustained", each.run(lambda one: gemms[one.subject].sustained_rates(seconds), at_once))
    each.report_failures()


def measure(job: Job, accelerators: list[Accelerator], results: Results) -> None:
    has_fp8 = "fp8" in job.metrics and bool(job.fp8)
    measure_type(job, accelerators, results, "bf16", jnp.bfloat16, job.seconds * (0.6 if has_fp8 else 1))
    if has_fp8:
        measure_type(job, accelerators, results, "fp8", getattr(jnp, job.fp8), job.seconds * 0.4)
    elif "fp8" in job.metrics:
        for accelerator in accelerators:
            results.fail(ProbeFailure("not-applicable", "this device has no FP8 arithmetic", accelerator.subject), ["fp8"])
