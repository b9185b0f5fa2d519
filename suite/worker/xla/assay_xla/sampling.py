"""Timing, and running one measurement on every accelerator."""

from __future__ import annotations

import statistics
import time
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Callable, TypeVar

import jax
import numpy as np

from assay_xla.devices import Accelerator
from assay_xla.job import ProbeFailure, Results

FEWEST_SAMPLES = 6  # The fewest whose range is a 95% interval for their median.
MOST_SAMPLES = 60
ROW = 8192  # Accelerators tile their memory, and are slow on arrays of one dimension.
T = TypeVar("T")


def timed(work: Callable[[], Any]) -> tuple[Any, float]:
    """JAX returns before the device has started, so the clock stops only when every output is ready."""
    start = time.perf_counter()
    outputs = jax.block_until_ready(work())
    return outputs, time.perf_counter() - start


def sample_rates(seconds: float, take: Callable[[], float]) -> list[float]:
    """Each call of `take` does the same work, so neighbouring rates merge by their harmonic mean."""
    rates: list[float] = []
    end = time.monotonic() + seconds
    while len(rates) < FEWEST_SAMPLES or time.monotonic() < end:
        rates.append(take())
    each = -(-len(rates) // MOST_SAMPLES)
    return [statistics.harmonic_mean(rates[i:i + each]) for i in range(0, len(rates), each)]


def random_words(size: int) -> Any:
    """Integers below 2^23, held as FP32. Trainium computes on integers in FP32, which would round larger ones."""
    return np.random.default_rng().integers(1 << 23, size=(size // 4 // ROW, ROW), dtype=np.int32).astype(np.float32)


def on_device(array: Any, device: Any) -> Any:
    return jax.device_put(array, device, may_alias=False)


class EachAccelerator:
    """Runs the stages of one measurement. An accelerator that fails is left out of the later ones."""

    def __init__(self, accelerators: list[Accelerator], results: Results, metrics: list[str]) -> None:
        self._all = accelerators
        self._results = results
        self._metrics = metrics
        self._failures: dict[str, ProbeFailure] = {}

    def run(self, stage: Callable[[Accelerator], T], at_once: bool = False) -> list[tuple[Accelerator, T]]:
        def attempt(accelerator: Accelerator) -> list[tuple[Accelerator, T]]:
            try:
                return [(accelerator, stage(accelerator))]
            except Exception as error:
                self._failures[accelerator.subject] = ProbeFailure.of(error, accelerator.subject)
                return []

        working = [accelerator for accelerator in self._all if accelerator.subject not in self._failures]
        with ThreadPoolExecutor(len(self._all) if at_once else 1) as threads:
            return [outcome for outcomes in threads.map(attempt, working) for outcome in outcomes]

    def report_failures(self) -> None:
        wrong = [failure for failure in self._failures.values() if failure.cause == "wrong-result"]
        for failure in self._failures.values():
            if len(wrong) == len(self._all) > 1:
                failure = ProbeFailure("internal", f"every device gave a wrong result, so JAX or its plug-in is the likely cause: {failure}",
                                       failure.subject)
            self._results.fail(failure, self._metrics)
