"""xla.memory-bandwidth: reads and writes every word of an array, counted as twice its size.

A plain copy could be optimised away, so each pass adds a number that is known only at run time. A pass works on the
last one's output, so one check at the end of a batch covers them all.
"""

from __future__ import annotations

from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from assay_xla.devices import Accelerator
from assay_xla.job import Job, ProbeFailure, Results
from assay_xla.sampling import EachAccelerator, on_device, sample_rates, timed

PASSES = 32
ROW = 8192  # Accelerators tile their memory, and are slow on arrays of one dimension.


@partial(jax.jit, donate_argnums=0)
def advance(words: Any, step: Any) -> Any:
    return words + step


@jax.jit
def count_wrong(words: Any, start: Any, added: Any) -> Any:
    return jnp.sum(words != start + added)


def rates_of(accelerator: Accelerator, start: Any, seconds: float) -> list[float]:
    step = int(np.random.default_rng().integers(1 << 30)) | 1
    starts, words, steps = ([on_device(array, device) for device in accelerator.devices] for array in (start, start, np.uint32(step)))
    added = 0

    def run_passes() -> list[Any]:
        for _ in range(PASSES):
            words[:] = [advance(array, own) for array, own in zip(words, steps)]
        return words

    def rate() -> float:
        nonlocal added
        _, elapsed = timed(run_passes)
        added = (added + PASSES * step) % (1 << 32)
        if wrong := sum(int(count_wrong(array, first, np.uint32(added))) for array, first in zip(words, starts)):
            raise ProbeFailure("wrong-result", f"{wrong} words of its memory had the wrong value", accelerator.subject)
        return float(2 * start.nbytes * PASSES * len(words) / elapsed)

    rate()  # This one compiles.
    return sample_rates(seconds, rate)


def measure(job: Job, accelerators: list[Accelerator], results: Results) -> None:
    size = 1 << (24 if accelerators[0].is_cpu else 30)
    start = np.random.default_rng().integers(1 << 32, size=(size // 4 // ROW, ROW), dtype=np.uint32)
    each = EachAccelerator(accelerators, results, job.metrics)
    # In turn: a pass is so short that one Python could not keep all the devices busy.
    for accelerator, rates in each.run(lambda one: rates_of(one, start, job.seconds / len(accelerators))):
        results.emit("copy", "B/s", rates, accelerator.subject, headline=True, details={**accelerator.details, "array_bytes": size})
    each.report_failures()
