"""xla.transfer: copies between the host and each accelerator, one accelerator and one direction at a time.

The host's memory is pinned where the plug-in can do that. Copies alternate between two random arrays, so that a
buffer's earlier contents cannot pass for a copy, and each is compared with its source.
"""

from __future__ import annotations

import itertools
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.sharding import SingleDeviceSharding

from assay_xla.devices import Accelerator
from assay_xla.job import Job, ProbeFailure, Results
from assay_xla.sampling import EachAccelerator, on_device, random_words, sample_rates, timed

PINNED = "pinned_host"


def can_pin(accelerator: Accelerator) -> bool:
    return any(memory.kind == PINNED for memory in accelerator.devices[0].addressable_memories())


def rates_of(accelerator: Accelerator, arrays: list[Any], seconds: float) -> dict[str, list[float]]:
    device = accelerator.devices[0]
    there = SingleDeviceSharding(device, memory_kind=device.default_memory().kind)
    pinned = SingleDeviceSharding(device, memory_kind=PINNED) if can_pin(accelerator) else None
    sources = [on_device(array, pinned) for array in arrays] if pinned else arrays
    residents = [on_device(array, there) for array in arrays]
    # On a CPU device, asarray would only make a view.
    fetch: Any = np.array if accelerator.is_cpu else np.asarray
    turns = itertools.cycle(range(len(arrays)))

    def checked_rate(is_same: Any, elapsed: float, where: str) -> float:
        if not is_same:
            raise ProbeFailure("wrong-result", f"the data that was copied to the {where} arrived changed", accelerator.subject)
        return float(arrays[0].nbytes / elapsed)

    def to_device() -> float:
        turn = next(turns)
        copy, elapsed = timed(lambda: on_device(sources[turn], there))
        return checked_rate(jnp.array_equal(copy, residents[turn]), elapsed, "device")

    def to_host() -> float:
        turn = next(turns)
        # A new array each time, as JAX keeps the host's copy of one that it has fetched.
        source = jax.block_until_ready(jnp.copy(residents[turn]))
        copy, elapsed = timed(lambda: on_device(source, pinned) if pinned else fetch(source))
        return checked_rate(np.array_equal(np.asarray(copy), arrays[turn]), elapsed, "host")

    for warm_up in (to_device, to_host):
        warm_up()
    return {"to-device": sample_rates(seconds / 2, to_device), "to-host": sample_rates(seconds / 2, to_host)}


def measure(job: Job, accelerators: list[Accelerator], results: Results) -> None:
    size = 1 << (24 if accelerators[0].is_cpu else 28)
    arrays = [random_words(size) for _ in range(2)]
    each = EachAccelerator(accelerators, results, job.metrics)
    for accelerator, outcome in each.run(lambda one: rates_of(one, arrays, job.seconds / len(accelerators))):
        for metric, rates in outcome.items():
            results.emit(metric, "B/s", rates, accelerator.subject, headline=True, params={"memory": "pinned" if can_pin(accelerator) else "pageable"},
                         details={**accelerator.details, "array_bytes": size})
    each.report_failures()
