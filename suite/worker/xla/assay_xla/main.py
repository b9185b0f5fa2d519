"""Usage: assay-worker-xla JOB.json, or assay-worker-xla --missing PLATFORM."""

from __future__ import annotations

import importlib
import json
import os
import sys
from pathlib import Path

from assay_xla.environment import prepare_environment
from assay_xla.job import Job, ProbeFailure, Results
from assay_xla.packages import missing_packages, requirement


def measure(job: Job, results: Results) -> None:
    prepare_environment(job)
    try:
        devices = importlib.import_module("assay_xla.devices")
    except (ImportError, RuntimeError) as error:
        raise ProbeFailure("library-missing", f"{sys.executable} cannot import JAX: {error}") from error
    # The module of xla.memory-bandwidth is memory_bandwidth.py.
    probe = importlib.import_module("assay_" + job.probe.replace("-", "_"))
    probe.measure(job, devices.find_accelerators(job, results), results)


def main(arguments: list[str]) -> int:
    if len(arguments) == 2 and arguments[0] == "--missing":
        print(json.dumps({"packages": missing_packages(arguments[1]), "requirement": requirement(arguments[1])}))
        return 0
    if len(arguments) != 1:
        print("This is an internal worker program. Use 'assay run' instead.", file=sys.stderr)
        return 2
    job = Job.read(Path(arguments[0]))
    results = Results(job)
    try:
        measure(job, results)
    except Exception as error:
        failure = ProbeFailure.of(error)
        if job.hosts and failure.cause not in ("wrong-result", "not-applicable"):
            # The other hosts wait for this one. Its supervisor passes the reason on, and the leader ends them.
            print(failure, file=sys.stderr, flush=True)
            os._exit(1)
        results.fail(failure)
    results.finish()
    return 0
