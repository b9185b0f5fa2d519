"""Starts JAX, and works out which of its devices belong to which accelerator of the inventory."""

from __future__ import annotations

import ctypes
import logging
import socket
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jax

from assay_xla.job import Job, ProbeFailure, Results, Scalars


@dataclass(frozen=True)
class Accelerator:
    """One PCI device. JAX shows several devices for a Trainium's cores, and for the partitions of an AMD GPU."""

    subject: str
    devices: list[Any]

    @property
    def is_cpu(self) -> bool:
        return bool(self.devices[0].platform == "cpu")

    @property
    def details(self) -> Scalars:
        return {"jax_devices": " ".join(str(device.id) for device in self.devices), "device_kind": self.devices[0].device_kind}


class PlugInErrors(logging.Handler):
    """JAX only logs that a plug-in failed to load, and then goes on without it."""

    def __init__(self) -> None:
        super().__init__(logging.ERROR)
        self.messages: list[str] = []
        logging.getLogger("jax._src.xla_bridge").addHandler(self)

    def emit(self, record: logging.LogRecord) -> None:
        self.messages.append(record.getMessage() + (f": {record.exc_info[1]}" if record.exc_info else ""))


def join_hosts(job: Job) -> None:
    """The first host listens only on its address towards the others, as its own name may resolve to the loopback."""
    address = socket.gethostbyname(job.hosts[0])
    if job.host_place == 0:
        with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as route:
            route.connect((job.hosts[1], job.port))  # This sends nothing.
            address = route.getsockname()[0]
    jax.distributed.initialize(
        f"{address}:{job.port}", len(job.hosts), job.host_place, cluster_detection_method="deactivate",
        coordinator_bind_address=f"{address}:{job.port}", initialization_timeout=max(int(job.startup_seconds / 2), 10))


def start_backend(platform: str) -> list[Any]:
    """Asks for the platform by name, because JAX would fall back to the CPU without an error."""
    errors = PlugInErrors()
    try:
        devices: list[Any] = jax.local_devices(backend=platform or None)
    except RuntimeError as error:
        reason = " ".join("; ".join([*errors.messages, str(error)]).split())[:400]
        raise ProbeFailure("library-missing", f"JAX cannot use its {platform or 'default'} back end: {reason}") from error
    if errors.messages and devices[0].platform == "cpu":
        raise ProbeFailure("library-missing", f"a plug-in of JAX failed to load: {errors.messages[0][:400]}")
    return devices


def pci_address(platform: str, device: Any) -> str:
    """From the vendor's runtime, whose order of devices is not that of the bus."""
    text = ctypes.create_string_buffer(32)
    if platform == "cuda":
        driver, handle = ctypes.CDLL("libcuda.so.1"), ctypes.c_int()
        status = driver.cuDeviceGet(ctypes.byref(handle), device.local_hardware_id) or driver.cuDeviceGetPCIBusId(text, len(text), handle)
    else:
        # The very library that the plug-in loaded.
        maps = Path("/proc/self/maps").read_text().splitlines()
        loaded = next((line.split(maxsplit=5)[5] for line in maps if "libamdhip64" in line), "libamdhip64.so")
        status = ctypes.CDLL(loaded).hipDeviceGetPCIBusId(text, len(text), device.local_hardware_id)
    if status != 0:
        raise ProbeFailure("internal", f"the runtime gives no PCI address for {device} (error {status})")
    return text.value.decode().lower()


def pci_slots(job: Job, devices: list[Any]) -> list[str]:
    """A partition of an AMD GPU has that GPU's address, with another function."""
    return [pci_address(job.platform, device).rpartition(".")[0][-10:] for device in devices]


def match_by_address(job: Job, devices: list[Any], results: Results) -> list[Accelerator]:
    slots = pci_slots(job, devices)
    accelerators = []
    for subject, address in job.devices:
        if not subject:
            continue
        own = [device for device, slot in zip(devices, slots) if address.rpartition(".")[0].endswith(slot)]
        if own:
            accelerators.append(Accelerator(subject, own))
        else:
            results.fail(ProbeFailure("device-absent", "JAX does not show this device", subject), job.metrics)
    if not accelerators:
        raise ProbeFailure("device-absent", "JAX shows none of the accelerators")
    return accelerators


def check_count(job: Job, count: int, each: int) -> None:
    """With any other count, results would go to the wrong accelerators, and a missing one could pass."""
    if count != each * len(job.devices):
        raise ProbeFailure("device-absent", f"JAX shows {count} devices, but {len(job.devices)} accelerators should give {each * len(job.devices)}")


def match_in_order(job: Job, devices: list[Any]) -> list[Accelerator]:
    """The plug-ins for TPUs and Trainium give no PCI address. The details of each result name JAX's own ids."""
    each = job.jax_devices
    check_count(job, len(devices), each)
    return [Accelerator(subject, devices[i * each:(i + 1) * each]) for i, (subject, _) in enumerate(job.devices) if subject]


def find_accelerators(job: Job, results: Results) -> list[Accelerator]:
    """In a group, there is one for each of JAX's devices, on all the hosts."""
    if job.hosts:
        join_hosts(job)
    devices = start_backend(job.platform)
    results.details["library"] = f"JAX {jax.__version__}"
    if devices[0].platform == "cpu":
        results.marks.append("cpu-device")
    if job.hosts:
        each = len(devices) // len(set(pci_slots(job, devices))) if job.platform == "rocm" else job.jax_devices
        devices = jax.devices(job.platform or None)
        if job.devices:
            check_count(job, len(devices), each)
    if job.hosts or not job.devices:
        return [Accelerator(f"xla-{device.platform}-{device.id}", [device]) for device in devices]
    return match_by_address(job, devices, results) if job.platform in ("cuda", "rocm") else match_in_order(job, devices)
