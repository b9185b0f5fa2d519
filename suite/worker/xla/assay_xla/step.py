"""xla.step: one training step of a transformer, data-parallel over all the devices, in BF16 with FP32 weights.

Every step starts from the same weights, so it must give the same loss and the same gradient. The forward pass is
checked against NumPy. The update is sized to change the loss by a known amount, which checks the backward pass.
"""

from __future__ import annotations

import statistics
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from assay_xla.devices import Accelerator
from assay_xla.gemm import Gemm, Operands, order_for
from assay_xla.job import Job, ProbeFailure, Results, Scalars
from assay_xla.sampling import sample_rates, timed
from assay_xla.transformer import Transformer, Weights

# It fits the 16 GB of the smallest device.
FOR_ACCELERATORS = Transformer(width=2048, layers=4, vocabulary=8192, sequence=1024, batch=8)
FOR_CPUS = Transformer(width=128, layers=2, vocabulary=256, sequence=64, batch=2)
GAIN = 0.01  # By how much the update should lower the loss.
CHECKED_TOKENS = 64


def device_logits(model: Transformer, weights: Weights, tokens: Any) -> Any:
    return model.logits(jnp, lambda x: x.astype(jnp.bfloat16), weights, tokens)


def train(model: Transformer, weights: Weights, tokens: Any, gain: Any) -> tuple[Any, Weights]:
    """Returns the loss and the gradient's squared norm, and the new weights."""
    def loss_at(at: Weights) -> Any:
        chances = jax.nn.log_softmax(device_logits(model, at, tokens[:, :-1]))
        return -jnp.mean(jnp.take_along_axis(chances, tokens[:, 1:, None], axis=-1))

    loss, gradient = jax.value_and_grad(loss_at)(weights)
    norm = sum(jnp.sum(part * part) for part in jax.tree.leaves(gradient))
    return jnp.stack([loss, norm]), jax.tree.map(lambda old, part: old - gain / norm * part, weights, gradient)


def check_forward_pass(model: Transformer, weights: Weights, on_devices: Weights, tokens: Any) -> None:
    expected = model.logits(np, lambda x: x, weights, tokens)
    for shard in jax.jit(device_logits, static_argnums=0)(model, on_devices, tokens).addressable_shards:
        error = float(np.linalg.norm(np.asarray(shard.data) - expected) / np.linalg.norm(expected))
        if not error < 0.1:
            raise ProbeFailure("internal", f"the model gave a wrong result: its output differs from the host's by {error:.0%}")


def peak_of(job: Job, accelerators: list[Accelerator]) -> tuple[float, str]:
    """Without a data sheet, the first accelerator's GEMM stands in for it."""
    if job.bf16_peak:
        return job.bf16_peak * len(accelerators), "data-sheet"
    gemm = Gemm(accelerators[0], Operands(order_for(accelerators[0]), jnp.bfloat16))
    return statistics.median(sample_rates(0, gemm.burst_rate)) * (1 if accelerators[0].is_cpu else len(accelerators)), "measured-gemm"


def measure(job: Job, accelerators: list[Accelerator], results: Results) -> None:
    peak, source = peak_of(job, accelerators)
    devices = [device for accelerator in accelerators for device in accelerator.devices]
    model = FOR_CPUS if accelerators[0].is_cpu else FOR_ACCELERATORS
    random = np.random.default_rng()
    mesh = Mesh(np.array(devices), ("batch",))
    everywhere = NamedSharding(mesh, PartitionSpec())
    host_weights = model.random_weights(random)
    host_tokens = random.integers(model.vocabulary, size=(model.batch * len(devices), model.sequence + 1), dtype=np.int32)
    weights = jax.device_put(host_weights, everywhere)
    tokens = jax.device_put(host_tokens, NamedSharding(mesh, PartitionSpec("batch")))
    check_forward_pass(model, host_weights, weights, host_tokens[:1, :CHECKED_TOKENS])

    step = jax.jit(train, static_argnums=0, out_shardings=everywhere)
    forwards, backwards = (jax.device_put(np.float32(gain), everywhere) for gain in (GAIN, -GAIN))
    first = np.asarray(step(model, weights, tokens, forwards)[0])

    def loss_after(update: Any) -> float:
        return float(np.asarray(step(model, step(model, weights, tokens, update)[1], tokens, update)[0])[0])

    # A central difference, in which the curvature of the loss cancels.
    gain = (loss_after(backwards) - loss_after(forwards)) / 2
    if not GAIN / 2 < gain < GAIN * 2:
        raise ProbeFailure("internal", f"the gradient gave a wrong result: it lowered the loss by {gain:.3g}, not by {GAIN}")

    def rate() -> float:
        (again, _), seconds = timed(lambda: step(model, weights, tokens, forwards))
        if not all(np.allclose(shard.data, first, rtol=0.01) for shard in again.addressable_shards):
            raise ProbeFailure("wrong-result", "a repeated training step gave another loss or gradient")
        return model.batch * len(devices) * model.sequence / seconds

    rates = sample_rates(job.seconds, rate)
    work: Scalars = {"job": job.probe, "unit": "tokens", "model": model.name}
    details: Scalars = {"ranks": len(devices), "batch": model.batch * len(devices)}
    results.emit("rate", "op/s", rates, headline=True, params=work, details=details)
    results.emit("share-of-peak", "ratio", [tokens_a_second * model.operations_per_token / peak for tokens_a_second in rates],
                 params={"model": model.name, "peak": source}, details=details)
