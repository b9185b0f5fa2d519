"""Which of JAX's packages are missing. Nothing here imports them, as that would take hold of the devices."""

from __future__ import annotations

import importlib.util
import pkgutil

# For each platform: how its plug-in's module starts, the package that has it, and what to ask pip for.
PLUG_INS = {
    "tpu": ("libtpu", "libtpu", "jax[tpu]"),
    "rocm": ("jax_rocm", "jax-rocm7-plugin", "jax[rocm7-local]"),
    "neuron": ("libneuronxla", "libneuronxla", "jax-neuronx[stable]"),
    "cuda": ("jax_cuda", "jax-cuda13-plugin", "jax[cuda13]"),
}


def missing_packages(platform: str) -> list[str]:
    missing = [name for name in ("jax", "jaxlib") if importlib.util.find_spec(name) is None][:1]
    if platform in PLUG_INS:
        module, package, _ = PLUG_INS[platform]
        if not any(found.name.startswith(module) for found in pkgutil.iter_modules()):
            missing.append(package)
    return missing


def requirement(platform: str) -> str:
    return PLUG_INS[platform][2] if platform in PLUG_INS else "jax"
