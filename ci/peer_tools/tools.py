"""Assay and its peers, each as a function that runs it once and returns a figure in base units."""

import itertools
import json
import os
import re
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

BUILD = Path(__file__).resolve().parents[2] / "build"
ASSAY = BUILD / "bin/assay"
CPUS = sorted(os.sched_getaffinity(0))
# Assay asks for huge pages, so the peers get them too.
HUGE_PAGES = {**os.environ, "GLIBC_TUNABLES": "glibc.malloc.hugetlb=1"}

Record = dict[str, Any]


def note(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def output_of(*command: object, folder: Path | None = None) -> str:
    words = [str(word) for word in command]
    return subprocess.run(words, check=True, capture_output=True, text=True, env=HUGE_PAGES, cwd=folder).stdout


def assay(work: Path, *flags: str) -> Record:
    with tempfile.TemporaryDirectory(dir=work) as folder:
        command = [str(ASSAY), "run", "--plan", "quick", "--json", "--out", "r", "--scratch", str(work), *flags]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    if not done.stdout:
        sys.exit(done.stderr)
    report: Record = json.loads(done.stdout)
    return report


def figure(report: Record, probe: str, metric: str, params: Record | None = None) -> Record:
    """Of those with that name and these params, the headline one, or else the first: the node's, or the only disk's."""
    named = [m for m in report["measurements"] if (m["probe"], m["metric"]) == (probe, metric)]
    named = [m for m in named if (params or {}).items() <= m["params"].items()] or named
    found: Record = next((m for m in named if m["headline"]), named[0])
    if found["outcome"] != "measured":
        sys.exit(f"{probe} was not measured: {found['reason']}")
    return found


def likwid_kernels(family: str) -> list[str]:
    """Its double-precision kernels of that family which this CPU can run."""
    flags = Path("/proc/cpuinfo").read_text().split()
    names = re.findall(rf"^({family}(?:_(?:mem|sse|avx|avx512|fma))*) - ", output_of("likwid-bench", "-a"), re.M)
    needs = {"avx512": "avx512f", "avx": "avx", "fma": "fma"}
    return [name for name in names if all(needs[part] in flags for part in name.split("_") if part in needs)]


def likwid(kernel: str, total_bytes: int, *options: object) -> tuple[float, float]:
    """Its rate, and the seconds of one iteration. A kernel that crashes, as 5.2's stream_mem can, has no rate."""
    try:
        text = output_of("likwid-bench", "-t", kernel, "-W", f"N:{total_bytes // 1000}kB:{len(CPUS)}", *options)
    except subprocess.CalledProcessError as error:
        print(f"likwid-bench {kernel} failed with status {error.returncode}", file=sys.stderr)
        return 0, 1
    field = dict(re.findall(r"^([^:\n]+):\s+(\S+)", text, re.M))
    unit = "MFlops/s" if kernel.startswith("peakflops") else "MByte/s"
    return float(field[unit]) * 1e6, float(field["Time"]) / int(field["Iterations per thread"])


def dgemm(library: str, order: int) -> float:
    threads = ("env", f"BLIS_NUM_THREADS={len(CPUS)}")
    return float(output_of(*threads, sys.executable, Path(__file__).with_name("dgemm.py"), library, order))


def pointer_chase(like: Record) -> float:
    return float(output_of(*on_cpus([like["cpu"]]), BUILD / "pointer_chase", like["span_bytes"], 0.5))


def fio(file: Path, like: Record, seconds: int, jobs: int, depth: int) -> float:
    """Random reads with the engine and the span that Assay reported. fio fills the file if it is new."""
    text = output_of(
        "fio", "--name=peer", f"--filename={file}", f"--size={like['span_bytes']}", "--rw=randread", "--bs=4k",
        "--direct=1", f"--ioengine={like['engine']}", f"--iodepth={depth}", f"--numjobs={jobs}",
        "--norandommap", "--time_based", f"--runtime={seconds}", "--group_reporting", "--output-format=json",
    )  # fmt: skip
    return float(json.loads(text[text.index("{"):])["jobs"][0]["read"]["iops"])


def oslat(work: Path, seconds: int) -> float:
    """The longest gap on any CPU."""
    result = work / "oslat.json"
    output_of("oslat", "--quiet", "--duration", seconds, "--cpu-list", ",".join(map(str, CPUS)), f"--json={result}")
    return max(float(thread["max"]) for thread in json.loads(result.read_text())["thread"].values()) / 1e6


def mpirun(ranks: int, *command: object, folder: Path) -> str:
    options = ["--allow-run-as-root", "--bind-to", "core", "--mca", "pml", "ob1", "--mca", "btl", "self,vader"]
    loopback = ["--mca", "oob_tcp_if_include", "lo", "-x", "OPENBLAS_NUM_THREADS=1"]
    return output_of("mpirun.openmpi", *options, *loopback, "-n", ranks, *command, folder=folder)


def netpipe_seconds(work: Path, size: int) -> float:
    """Half a round trip, from its rate in 2^20 bits a second, which has more digits than its time."""
    mpirun(2, "NPopenmpi", "-l", size, "-u", size, "-p", 0, "-o", "np.out", folder=work)
    return 8 * size / (float((work / "np.out").read_text().split()[1]) * 2**20)


def mpi_window(work: Path, size: int) -> float:
    return float(mpirun(2, BUILD / "mpi_window", size, 0.5, folder=work))


def on_cpus(cpus: list[int]) -> list[str]:
    return ["taskset", "-c", ",".join(map(str, cpus))]


@contextmanager
def server(*command: str, cpus: list[int] | None = None) -> Iterator[int]:
    """On loopback and those CPUs, by default the second, until the block ends. Yields its port."""
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    words = [*on_cpus(cpus or CPUS[1:2]), *command, "-p", str(port)]
    with subprocess.Popen(words, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            time.sleep(0.3)
            yield port
        finally:
            process.kill()


def iperf3(places: list[tuple[list[int], list[int]]], streams: int = 1, block: str = "128K") -> float:
    """The total of a client and a server for each place, which gives their CPUs. Before 3.16 each has one thread."""

    def client(cpus: list[int], port: int) -> float:
        options = ["--client", "127.0.0.1", "-p", port, "-t", 1, "--parallel", streams, "--length", block, "--json"]
        text = output_of(*on_cpus(cpus), "iperf3", *options)
        return float(json.loads(text)["end"]["sum_received"]["bits_per_second"]) / 8

    with ExitStack() as servers, ThreadPoolExecutor(len(places)) as clients:
        command = ("iperf3", "--server", "--bind", "127.0.0.1")
        ports = [servers.enter_context(server(*command, cpus=cpus)) for _, cpus in places]
        rates = list(clients.map(client, [cpus for cpus, _ in places], ports))
    return sum(rates)


def sockperf() -> float:
    """The mean round trip of 64 bytes."""
    with server("sockperf", "server", "--tcp", "-i", "127.0.0.1") as port:
        client = ["sockperf", "ping-pong", "--tcp", "-i", "127.0.0.1", "-p", port, "-m", 64, "-t", 1, "--full-rtt"]
        text = output_of("taskset", "-c", CPUS[0], *client)
    return float(re.findall(r"Round trip is ([\d.]+) usec", text)[0]) / 1e6


def testpmd(work: Path, burst: int) -> float:
    """Frames of 64 bytes a second, from one testpmd that only sends to one that only receives, over memif."""

    def start(cpu: int, role: str, mode: str) -> subprocess.Popen[str]:
        device = f"--vdev=net_memif0,role={role},socket-abstract=no,socket={work}/memif"
        words = ["stdbuf", "-oL", "dpdk-testpmd", f"--lcores=0@{cpu},1@{cpu}", "--no-huge", "--no-shconf", "-m", "256"]
        words += ["--no-pci", "--no-telemetry", f"--file-prefix={role}", device, "--", f"--forward-mode={mode}"]
        words += [f"--burst={burst}", "--total-num-mbufs=16384", "--auto-start", "--stats-period=1"]
        return subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True)

    (work / "memif").unlink(missing_ok=True)
    with ExitStack() as running:
        receiver = running.enter_context(start(CPUS[1], "server", "rxonly"))
        running.callback(receiver.kill)
        while not (work / "memif").exists() and receiver.poll() is None:
            time.sleep(0.05)
        running.callback(running.enter_context(start(CPUS[0], "client", "txonly")).kill)
        assert receiver.stdout
        seconds = (float(found[1]) for line in receiver.stdout if (found := re.search(r"Rx-pps: +(\d+)", line)))
        # The first second with traffic may be only partly filled.
        rates = [rate for rate in itertools.islice(seconds, 4) if rate > 0][1:]
    return statistics.mean(rates)
