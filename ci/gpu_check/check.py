#!/usr/bin/env python3
"""Runs every GPU probe, and the XLA probes; then Assay and PyTorch in turns on the first GPU; then a whole quick run.

It changes no setting. The exit status is 0 if every result was right, every target was met and nothing was rejected, else 1.
"""

import argparse
import importlib.util
import json
import os
import statistics
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
TIME_LIMIT = 330  # For all but the quick run, so that the whole check fits in ten minutes.
GPU_PROBES = "gpu,nccl,gpu.power,burn.gpu,burn.nccl"
RATIO_PLAN = """probes = ["gpu.gemm", "gpu.memory-bandwidth", "gpu.transfer"]
[seconds]
"gpu.gemm" = 18
"gpu.memory-bandwidth" = 3
"gpu.transfer" = 3
"""

Json = dict[str, Any]


@dataclass(frozen=True)
class Target:
    name: str
    probe: str
    metric: str
    params: dict[str, str]
    peer: str
    least: float | None  # Without one, the ratio is only shown.


TARGETS = [
    Target("BF16 GEMM / PyTorch's best shape", "gpu.gemm", "bf16", {"mode": "burst"}, "bf16", 1.0),
    Target("device copy / cudaMemcpy", "gpu.memory-bandwidth", "copy", {}, "copy", 1.0),
    Target("device copy / data sheet", "gpu.memory-bandwidth", "copy", {}, "data-sheet", None),
    Target("to device / PyTorch, pinned", "gpu.transfer", "to-device", {"memory": "local"}, "to-device", 1.0),
    Target("to host / PyTorch, pinned", "gpu.transfer", "to-host", {"memory": "local"}, "to-host", 1.0),
]
# An XLA probe, its native counterpart, their metric, and the parameters that both results must have.
XLA_PAIRS: list[tuple[str, str, str, dict[str, str]]] = [
    ("xla.gemm", "gpu.gemm", "bf16", {"mode": "burst"}),
    ("xla.gemm", "gpu.gemm", "bf16", {"mode": "sustained"}),
    ("xla.gemm", "gpu.gemm", "fp8", {"mode": "burst"}),
    ("xla.memory-bandwidth", "gpu.memory-bandwidth", "copy", {}),
    ("xla.transfer", "gpu.transfer", "to-device", {}),
    ("xla.transfer", "gpu.transfer", "to-host", {}),
    ("xla.allreduce", "nccl.allreduce", "bus-bandwidth", {}),
]


def library_path() -> str:
    """PyTorch's own CUDA libraries come before the toolkit's, so that both sides use one cuBLAS."""
    wheels = importlib.util.find_spec("nvidia")
    roots = list(wheels.submodule_search_locations or []) if wheels else []
    folders = [str(folder) for root in roots for folder in sorted(Path(root).glob("*/lib"))]
    given = os.environ.get("LD_LIBRARY_PATH")
    return ":".join([str(HERE / "lib"), *folders, *([given] if given else []), "/usr/local/cuda/lib64"])


def run_assay(out: Path, arguments: list[str], env: dict[str, str]) -> Json:
    done = subprocess.run([str(HERE / "bin/assay"), "run", "--tune", "none", "--out", str(out), *arguments],
                          env={**os.environ, "LD_LIBRARY_PATH": library_path(), **env},
                          capture_output=True, text=True, check=False)
    if not (out / "report.json").exists():
        sys.exit(f"Assay gave no report:\n{done.stderr}")
    report: Json = json.loads((out / "report.json").read_text())
    return report


def run_pytorch(shape: str, env: dict[str, str]) -> dict[str, float]:
    done = subprocess.run([sys.executable, str(HERE / "torch_peer.py"), shape], env={**os.environ, **env},
                          capture_output=True, text=True, check=False)
    if done.returncode != 0:
        sys.exit(f"PyTorch failed. Start this with the Python that has it.\n{done.stderr[-2000:]}")
    rates: dict[str, float] = json.loads(done.stdout.splitlines()[-1])
    return rates


def show_results(report: Json) -> bool:
    """Prints how each probe went, and returns whether all went well."""
    all_right = True
    for probe in report["run"]["required"]:
        records = [m for m in report["measurements"] if m["probe"] == probe]
        measured = [m for m in records if m["outcome"] == "measured"]
        failed = [m for m in records if m["outcome"] != "measured" and m["cause"] != "not-applicable"]
        if failed:
            print(f"{probe:22} FAILED on {failed[0]['subject']}: {failed[0]['reason']}")
        else:
            print(f"{probe:22} " + (f"{len(measured)} figures, all checked" if measured else f"left out: {records[0]['reason']}"))
        all_right = all_right and not failed
    for finding in report["verdict"]["findings"]:
        if finding["severity"] == "reject":
            print(f"{finding['rule']}: {finding['subject']}: {finding['message']}")
    return all_right and report["verdict"]["result"] != "reject"


def figure(report: Json, target: Target, gpu: Json) -> Json:
    for m in report["measurements"]:
        if (m["probe"], m["metric"], m["params"], m["subject"]) == (target.probe, target.metric, target.params, gpu["uuid"]):
            if m["outcome"] == "measured":
                return dict(m)
    sys.exit(f"Assay gave no {target.probe} {target.metric}, so there are no ratios.")


def one_round(out: Path, plan: Path, gpu: Json) -> list[tuple[float, float]]:
    """Assay's figure and the peer's, for each target."""
    env = {"CUDA_VISIBLE_DEVICES": gpu["slice"]["uuid"] if gpu["slice"] else gpu["uuid"]}
    report = run_assay(out, ["--plan", str(plan)], env)
    ours = [figure(report, target, gpu) for target in TARGETS]
    theirs = run_pytorch(ours[0]["details"]["shape"], env)
    # Two transfers a clock over the whole bus is how the data sheets reckon.
    theirs["data-sheet"] = 2 * gpu["max_memory_hz"] * gpu["memory_bus_bits"] / 8
    return [(m["value"], theirs[target.peer]) for m, target in zip(ours, TARGETS)]


def show_ratios(rounds: list[list[tuple[float, float]]]) -> bool:
    print(f"\n{'':34}{'Assay':>10}{'Peer':>10}{'Ratio':>7}  {'Range':11} Target")
    all_met = True
    for target, pairs in zip(TARGETS, zip(*rounds)):
        ratios = [ours / theirs for ours, theirs in pairs]
        ratio = round(statistics.median(ratios), 2)
        ours, theirs = (statistics.median(side) for side in zip(*pairs))
        is_met = target.least is None or ratio >= target.least
        said = "only shown" if target.least is None else f"{target.least:.2f} {'met' if is_met else 'MISSED'}"
        print(f"{target.name:34}{ours:10.3e}{theirs:10.3e}{ratio:7.2f}  {min(ratios):.3f}-{max(ratios):.3f} {said}")
        all_met = all_met and is_met
    return all_met


def best_value(report: Json, probe: str, metric: str, params: dict[str, str], gpu: Json) -> float | None:
    """Over sizes, and over kinds of host memory."""
    values: list[float] = [m["value"] for m in report["measurements"] if (m["probe"], m["metric"], m["outcome"]) == (probe, metric, "measured")
                           and m["subject"] in (gpu["uuid"], "node") and params.items() <= m["params"].items()]
    return max(values, default=None)


def check_xla(out: Path, plan: str, python: str, native: Json, gpu: Json) -> bool:
    """Prints how the XLA probes went, and their ratios to the native ones. Without JAX, it only says what to install."""
    arguments = ["--plan", plan, "--only", "xla", "--python", python]
    # JAX loads its own CUDA libraries, and PyTorch's would take their place.
    env = {"LD_LIBRARY_PATH": ":".join(filter(None, [str(HERE / "lib"), os.environ.get("LD_LIBRARY_PATH")]))}
    planned = subprocess.run([str(HERE / "bin/assay"), "plan", "--json", *arguments], env={**os.environ, **env}, stdout=subprocess.PIPE, check=True)
    if lack := next((job for job in json.loads(planned.stdout)["jobs"] if job["remedy"]), None):
        print(f"\nThe XLA probes are left out: {lack['skipped']}. {lack['remedy']}")
        return True
    report = run_assay(out, arguments, env)
    print()
    all_right = show_results(report)
    print(f"\n{'':34}{'XLA':>10}{'Native':>10}{'Ratio':>7}")
    for probe, native_probe, metric, params in XLA_PAIRS:
        ours, theirs = best_value(report, probe, metric, params, gpu), best_value(native, native_probe, metric, params, gpu)
        if ours and theirs:
            print(f"{' '.join([probe, metric, *params.values()]):34}{ours:10.3e}{theirs:10.3e}{ours / theirs:7.2f}", flush=True)
    return all_right


def show_verdict(report: Json) -> bool:
    """Prints it, with what keeps it from accept, and returns whether nothing was rejected."""
    verdict = report["verdict"]
    print(f"\nThe whole run: {verdict['result'].upper()}. {verdict['scope']}")
    for finding in verdict["findings"]:
        if finding["severity"] != "warning":
            print(f"  {finding['severity']}: {finding['rule']}: {finding['subject']}: {finding['message']}")
    return bool(verdict["result"] != "reject")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path(f"gpu-check-{int(time.time())}"), help="a new folder for the reports")
    parser.add_argument("--plan", default="quick", help="the plan for the probes, and for the whole run")
    parser.add_argument("--rounds", type=int, choices=range(1, 10), default=3, help="at most; fewer if time runs short")
    parser.add_argument("--python", default=sys.executable, help="the Python that has JAX, if this one does not")
    options = parser.parse_args()
    if options.out.exists():
        parser.error(f"{options.out} exists. Name a new folder.")
    start = time.monotonic()
    options.out.mkdir(parents=True)

    report = run_assay(options.out / "probes", ["--plan", options.plan, "--only", GPU_PROBES], {})
    all_right = show_results(report)
    working = {m["subject"] for m in report["measurements"] if m["probe"] == "gpu.gemm" and m["outcome"] == "measured"}
    gpu = next((gpu for gpu in report["inventory"]["gpus"] if gpu["uuid"] in working), None)
    if gpu is None:
        sys.exit("No GPU could be measured.")
    print(f"\n{gpu['model']}, driver {gpu['driver_version']}, {gpu['uuid']}", flush=True)
    all_right = check_xla(options.out / "xla", options.plan, options.python, report, gpu) and all_right

    plan = options.out / "ratios.toml"
    plan.write_text(RATIO_PLAN)
    rounds: list[list[tuple[float, float]]] = []
    each = 0.0
    while not rounds or (len(rounds) < options.rounds and time.monotonic() - start + each < TIME_LIMIT):
        began = time.monotonic()
        rounds.append(one_round(options.out / f"round-{len(rounds) + 1}", plan, gpu))
        each = time.monotonic() - began
    all_met = show_ratios(rounds)
    print(f"\n{len(rounds)} rounds. FLOP/s and B/s.", flush=True)
    not_rejected = show_verdict(run_assay(options.out / "whole", ["--plan", options.plan], {}))
    print(f"\n{time.monotonic() - start:.0f} s in all. The reports are in {options.out}.")
    return 0 if all_right and all_met and not_rejected else 1


if __name__ == "__main__":
    sys.exit(main())
