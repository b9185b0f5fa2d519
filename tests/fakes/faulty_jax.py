"""Usage: faulty_jax.py FAULT -B WORKER JOB. Runs the real worker on the real JAX, with one thing changed."""

import itertools
import runpy
import sys
import time
from pathlib import Path

import jax
import jax.numpy as jnp

fault, _, *sys.argv = sys.argv[1:]
sys.path.insert(0, str(Path(sys.argv[0]).parent))
real_jit, real_put, real_devices, real_gradient = jax.jit, jax.device_put, jax.local_devices, jax.value_and_grad


def is_on_second(array):
    return [device.id for device in array.devices()] == [1]


def spoiled(array):
    return array.at[(0,) * array.ndim].add(1000)


def change_program(name, change):
    """`change` gets the number of the call, the compiled program and its arguments."""
    def jit(function, **options):
        program, calls = real_jit(function, **options), itertools.count()
        return (lambda *arguments: change(next(calls), program, *arguments)) if getattr(function, "__name__", "") == name else program
    jax.jit = jit


def spoil_second_device(after):
    def change(call, program, first, *others):
        output = program(first, *others)
        return spoiled(output) if call >= after and is_on_second(output) else output
    return change


def repeat_first_product(call, program, a, b, kept={}):
    """As a compiler might that took the operands for constants."""
    return kept.setdefault("product", program(a, b)) if is_on_second(a) else program(a, b)


def spoil_copy(array, place, copies=itertools.count(), **options):
    copy = real_put(array, place, **options)
    return spoiled(copy) if is_on_second(copy) and copy.sharding.memory_kind == "device" and next(copies) == 3 else copy


def quadruple_gradient(function):
    def at(weights):
        loss, gradient = real_gradient(function)(weights)
        return loss, jax.tree.map(lambda part: part * 4, gradient)
    return at


def drift(call, program, *arguments):
    summary, weights = program(*arguments)
    return (summary * jnp.float32(1.05) if call > 6 else summary), weights


if fault == "hang":
    jax.block_until_ready = lambda outputs: time.sleep(600)
elif fault == "cpus-as-accelerators":
    jax.local_devices = lambda backend: real_devices()
elif fault == "wrong-copy":
    jax.device_put = spoil_copy
elif fault == "wrong-gradient":
    jax.value_and_grad = quadruple_gradient
else:
    change_program(*{
        "wrong-product": ("multiply", spoil_second_device(0)),
        "late-wrong-product": ("multiply", spoil_second_device(20)),
        "folded-product": ("multiply", repeat_first_product),
        "wrong-word": ("advance", spoil_second_device(0)),
        "skipped-pass": ("advance", lambda call, program, words, step: words if call % 8 == 0 and is_on_second(words) else program(words, step)),
        "wrong-sum": ("<lambda>", lambda call, program, parts: spoiled(program(parts))),
        "drifting-loss": ("train", drift),
    }[fault])
runpy.run_path(sys.argv[0], run_name="__main__")
