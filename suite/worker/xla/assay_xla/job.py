"""A job from the supervisor, and the channel for its results. suite/worker/protocol declares both."""

from __future__ import annotations

import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Union

Scalars = dict[str, Union[int, float, str]]
WHOLE_NODE = "node"


class ProbeFailure(Exception):
    """Why a result has no value. Only the cause "wrong-result" counts against the node."""

    def __init__(self, cause: str, reason: str, subject: str = WHOLE_NODE) -> None:
        super().__init__(reason)
        self.cause = cause
        self.subject = subject

    @staticmethod
    def of(error: Exception, subject: str = WHOLE_NODE) -> ProbeFailure:
        if isinstance(error, ProbeFailure):
            return error
        text = " ".join(f"{type(error).__name__}: {error}".split())[:400]
        lacks_memory = isinstance(error, MemoryError) or "RESOURCE_EXHAUSTED" in text
        return ProbeFailure("resources" if lacks_memory else "internal", text, subject)


@dataclass(frozen=True)
class Job:
    probe: str
    metrics: list[str]
    seconds: float  # For measuring. Starting JAX and compiling come on top.
    startup_seconds: float
    sustained_only: bool  # In a burn-in.
    platform: str  # Empty for whatever JAX finds.
    devices: list[tuple[str, str]]  # Each one's subject and PCI address, in the order of the bus. A waived one has no subject.
    chosen_gpus: list[str]  # In a group, this host's NVIDIA GPUs, if it is to use only some.
    fp8: str
    bf16_peak: float
    jax_devices: int  # How many JAX shows for each of `devices`.
    hosts: list[str]  # Empty on a single machine.
    host_place: int
    port: int
    channel: Path

    @staticmethod
    def read(file: Path) -> Job:
        job = json.loads(file.read_text())
        target = job["xla"]
        # By default a Trainium2 joins its eight cores in pairs.
        is_unpaired = target["platform"] == "neuron" and target["jax_devices"] == 4 and os.environ.get("NEURON_LOGICAL_NC_CONFIG") == "1"
        return Job(
            probe=job["probe"], metrics=job["metrics"], seconds=job["seconds"], startup_seconds=job["startup_seconds"],
            sustained_only=job["headline_only"], platform=target["platform"],
            devices=[(device["subject"], device["address"]) for device in target["devices"]], chosen_gpus=job["gpus"],
            fp8=target["fp8"], bf16_peak=target["bf16_peak"], jax_devices=8 if is_unpaired else target["jax_devices"],
            hosts=job["group"]["hosts"], host_place=job["host_place"], port=target["port"], channel=Path(job["channel"]))


class Results:
    """Sends records to the supervisor. In a group, only the first host's are sent."""

    def __init__(self, job: Job) -> None:
        self.job = job
        self.marks: list[str] = []
        self.details: Scalars = {}
        self._unreported = list(job.metrics)

    def _send(self, message: dict[str, Any]) -> None:
        if self.job.host_place == 0:
            with self.job.channel.open("a") as channel:
                channel.write(json.dumps(message, allow_nan=False) + "\n")

    def _record(self, metric: str, **fields: Any) -> None:
        self._unreported = [name for name in self._unreported if name != metric]
        self._send({"measurement": {"probe": self.job.probe, "metric": metric, **fields}})

    def emit(self, metric: str, unit: str, samples: list[float], subject: str = WHOLE_NODE, headline: bool = False,
             params: Scalars | None = None, details: Scalars | None = None) -> None:
        self._record(metric, subject=subject, unit=unit, better="lower" if unit == "s" else "higher", samples=samples,
                     headline=headline, params=params or {}, details={**self.details, **(details or {})}, marks=self.marks)

    def fail(self, failure: ProbeFailure, metrics: list[str] | None = None) -> None:
        """By default, for every metric that has no record yet."""
        outcome = "failed" if failure.cause in ("wrong-result", "internal") else "skipped"
        for metric in metrics or list(self._unreported) or ["completion"]:
            self._record(metric, subject=failure.subject, outcome=outcome, cause=failure.cause, reason=str(failure))

    def finish(self) -> None:
        self._send({"done": {}})
