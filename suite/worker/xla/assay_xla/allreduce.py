"""xla.allreduce: sums an array over all of JAX's devices, of one host or of a group.

As in nccl-tests, the algorithm's bandwidth is bytes / time, and the bus's is that times 2 (n - 1) / n. Each device
holds its own multiple of a random array of small integers, so the sum is exact, and needs the data of them all.
"""

from __future__ import annotations

import statistics
import time
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.experimental import multihost_utils
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from assay_xla.devices import Accelerator
from assay_xla.job import Job, ProbeFailure, Results, Scalars
from assay_xla.sampling import FEWEST_SAMPLES, MOST_SAMPLES, on_device, timed

ROW = 1024


@jax.jit
def scaled(base: Any, factor: Any) -> Any:
    return (base.astype(jnp.float32) * factor)[None]


@jax.jit
def count_wrong(total: Any, base: Any, factor: Any) -> Any:
    return jnp.sum(total != base.astype(jnp.float32) * factor)


def of_all_hosts(job: Job, values: list[int]) -> Any:
    """One row for each host. It also keeps the hosts in step."""
    return multihost_utils.process_allgather(np.array(values, np.int32)) if job.hosts else np.array([values], np.int32)


def times_of(job: Job, devices: list[Any], size: int, seconds: float) -> list[float]:
    # The same on every host, which all have the same port.
    base = np.random.default_rng(job.port or None).integers(1, 16, size=(size // 4 // ROW, ROW), dtype=np.int8)
    factors = {device: np.float32(1 + place % 61) for place, device in enumerate(devices)}
    bases = {device: on_device(base, device) for device in devices if device.process_index == jax.process_index()}
    mesh = Mesh(np.array(devices), ("ranks",))
    parts = jax.make_array_from_single_device_arrays(
        (len(devices), *base.shape), NamedSharding(mesh, PartitionSpec("ranks")), [scaled(own, factors[device]) for device, own in bases.items()])
    add_up = jax.jit(lambda array: array.sum(axis=0), out_shardings=NamedSharding(mesh, PartitionSpec()))
    # XLA's CPU devices can deadlock when several collectives are under way.
    calls = 1 if devices[0].platform == "cpu" else max(4, min(64, (1 << 30) // size))
    expected = np.float32(sum(factors.values()))

    times: list[float] = []
    jax.block_until_ready(add_up(parts))  # This one compiles.
    end = time.monotonic() + seconds
    of_all_hosts(job, [0, 0])
    while True:
        totals, elapsed = timed(lambda: [add_up(parts) for _ in range(calls)])
        times.append(elapsed / calls)
        wrong = any(count_wrong(shard.data, bases[shard.device], expected) for total in totals for shard in total.addressable_shards)
        del totals
        said = of_all_hosts(job, [wrong, len(times) >= FEWEST_SAMPLES and time.monotonic() >= end])
        if said[:, 0].any():
            raise ProbeFailure("wrong-result", f"an all-reduce of {size} bytes gave a wrong sum")
        if said[:, 1].any():
            each = -(-len(times) // MOST_SAMPLES)
            return [statistics.mean(times[i:i + each]) for i in range(0, len(times), each)]


def measure(job: Job, accelerators: list[Accelerator], results: Results) -> None:
    devices = [device for accelerator in accelerators for device in accelerator.devices]
    if len(accelerators) < 2:
        raise ProbeFailure("not-applicable", "it needs two devices")
    sizes = [1 << 16, 1 << 22] if accelerators[0].is_cpu else [1 << 16, 1 << 24, 1 << 30]
    count = len(job.devices) if job.hosts and job.devices else len(accelerators)
    details: Scalars = {"ranks": len(devices), "accelerators": count, "hosts": max(len(job.hosts), 1)}
    bus_factor = 2 * (len(devices) - 1) / len(devices)
    for size in sizes:
        times = times_of(job, devices, size, job.seconds / len(sizes))
        params: Scalars = {"bytes": size}
        results.emit("time", "s", times, params=params, details=details)
        results.emit("algorithm-bandwidth", "B/s", [size / seconds for seconds in times], params=params, details=details)
        results.emit("bus-bandwidth", "B/s", [bus_factor * size / seconds for seconds in times], headline=size == sizes[-1], params=params, details=details)
