"""xla.memory-bandwidth: reads and writes every word of an array, counted as twice its size.

A plain copy could be optimised away, so each pass adds a number that is known only at run time. A pass works on the
last one's output, so one check at the end of a batch covers them all. Batches add and subtract in turn, so that every
word stays an integer that FP32 holds exactly.
"""

from __future__ import annotations

from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from assay_xla.devices import Accelerator
from assay_xla.job import Job, ProbeFailure, Results
from assay_xla.sampling import EachAccelerator, on_device, random_words, sample_rates, timed

PASSES = 32


@partial(jax.jit, donate_argnums=0)
def advance(words: Any, step: Any) -> Any:
    return words + step


@jax.jit
def count_wrong(words: Any, start: Any, added: Any) -> Any:
    return jnp.sum(words != start + added)


def rates_of(accelerator: Accelerator, start: Any, seconds: float) -> list[float]:
    step = int(np.random.default_rng().integers((1 << 23) // PASSES)) | 1
    starts, words, ups, downs = ([on_device(array, device) for device in accelerator.devices]
                                 for array in (start, start, np.float32(step), np.float32(-step)))
    added = 0

    def run_passes() -> list[Any]:
        for _ in range(PASSES):
            words[:] = [advance(array, own) for array, own in zip(words, downs if added else ups)]
        return words

    def rate() -> float:
        nonlocal added
        _, elapsed = timed(run_passes)
        added = 0 if added else PASSES * step
        if wrong := sum(int(count_wrong(array, first, np.float32(added))) for array, first in zip(words, starts)):
            raise ProbeFailure("wrong-result", f"{wrong} words of its memory had the wrong value", accelerator.subject)
        return float(2 * start.nbytes * PASSES * len(words) / elapsed)

    rate()  # This one compiles.
    return sample_rates(seconds, rate)


def measure(job: Job, accelerators: list[Accelerator], results: Results) -> None:
    size = 1 << (24 if accelerators[0].is_cpu else 30)
    start = random_words(size)
    each = EachAccelerator(accelerators, results, job.metrics)
    # In turn: a pass is so short that one Python could not keep all the devices busy.
    for accelerator, rates in each.run(lambda one: rates_of(one, start, job.seconds / len(accelerators))):
        results.emit("copy", "B/s", rates, accelerator.subject, headline=True, details={**accelerator.details, "array_bytes": size})
    each.report_failures()
