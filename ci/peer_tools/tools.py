"""Assay and its peers, each as a function that runs it once and returns a figure in base units."""

import json
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

ASSAY = Path(__file__).resolve().parents[2] / "build/bin/assay"
CPUS = sorted(os.sched_getaffinity(0))
# Assay asks for huge pages, so the peers get them too.
HUGE_PAGES = {**os.environ, "GLIBC_TUNABLES": "glibc.malloc.hugetlb=1"}

Record = dict[str, Any]


def output_of(*command: object) -> str:
    words = [str(word) for word in command]
    return subprocess.run(words, check=True, capture_output=True, text=True, env=HUGE_PAGES).stdout


def assay(work: Path, *flags: str) -> Record:
    with tempfile.TemporaryDirectory(dir=work) as folder:
        command = [str(ASSAY), "run", "--plan", "quick", "--json", "--out", "r", "--scratch", str(work), *flags]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    if not done.stdout:
        sys.exit(done.stderr)
    report: Record = json.loads(done.stdout)
    return report


def figure(report: Record, probe: str, metric: str) -> Record:
    """The first is the whole node's, or the only disk's."""
    found: Record = next(m for m in report["measurements"] if (m["probe"], m["metric"]) == (probe, metric))
    if found["outcome"] != "measured":
        sys.exit(f"{probe} was not measured: {found['reason']}")
    return found


def likwid_kernels(family: str) -> list[str]:
    """Its double-precision kernels of that family which this CPU can run."""
    flags = Path("/proc/cpuinfo").read_text().split()
    names = re.findall(rf"^({family}(?:_(?:mem|sse|avx|avx512|fma))*) - ", output_of("likwid-bench", "-a"), re.M)
    needs = {"avx512": "avx512f", "avx": "avx", "fma": "fma"}
    return [name for name in names if all(needs[part] in flags for part in name.split("_") if part in needs)]


def likwid(kernel: str, total_bytes: int) -> float:
    text = output_of("likwid-bench", "-t", kernel, "-W", f"N:{total_bytes // 1000}kB:{len(CPUS)}")
    unit = "MFlops/s" if kernel.startswith("peakflops") else "MByte/s"
    return float(re.findall(rf"^{unit}:\s+(\S+)", text, re.M)[0]) * 1e6


def openblas(order: int) -> float:
    return float(output_of(sys.executable, Path(__file__).with_name("dgemm.py"), order))


def fio(file: Path, like: Record, seconds: int) -> float:
    """Random reads with the engine, depth and threads that Assay reported. fio fills the file if it is new."""
    text = output_of(
        "fio", "--name=peer", f"--filename={file}", f"--size={like['span_bytes']}", "--rw=randread", "--bs=4k",
        "--direct=1", f"--ioengine={like['engine']}", f"--iodepth={like['depth']}", f"--numjobs={like['threads']}",
        "--norandommap", "--time_based", f"--runtime={seconds}", "--group_reporting", "--output-format=json",
    )  # fmt: skip
    return float(json.loads(text[text.index("{") :])["jobs"][0]["read"]["iops"])


def oslat(work: Path, seconds: int) -> float:
    """The longest gap on any CPU."""
    result = work / "oslat.json"
    output_of("oslat", "--quiet", "--duration", seconds, "--cpu-list", ",".join(map(str, CPUS)), f"--json={result}")
    return max(float(thread["max"]) for thread in json.loads(result.read_text())["thread"].values()) / 1e6
