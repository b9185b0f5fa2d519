"""One HTML report of each kind, from made-up figures, and a browser to open them in."""

import json
import math
import shutil

from buying import HOSTILE, figure, signed_report, write_demand
from contracts import by_scale, write_group
from fabrics import fat_tree
from fleets import Signer, compact, node_report
from helpers import assay
from selenium import webdriver
from selenium.webdriver.chrome.service import Service

OSU = "# OSU MPI Latency Test v7.3\n# Size       Latency (us)\n8   2.50\n1024   3.10\n65536   14.20\n"
HPL = "T/V  N  NB  P  Q  Time  Gflops\n---\nWR11C2R4  1000  80  2  2  0.09  7.5e+00\n---\n||Ax-b||_oo/(eps)=  0.006 ...... PASSED\n"


def browser():
    """Headless Chromium that can reach no host, and logs what each page asks for."""
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    for flag in ("--headless=new", "--no-sandbox", "--disable-gpu", "--disable-dev-shm-usage", "--hide-scrollbars",
                 "--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"):  # fmt: skip
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
    return webdriver.Chrome(service=Service(shutil.which("chromedriver")), options=options)


def open_at(driver, page, width):
    metrics = {"width": width, "height": 900, "deviceScaleFactor": 1, "mobile": False}
    driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)
    driver.get(page.as_uri())


def offer_figures(speed, latency):
    return [
        figure("cpu.flops", "fp64", 4e12 * speed, noise=0.02),
        figure("memory.bandwidth", "triad", 5e11 * speed**2, "B/s", noise=0.03),
        figure("disk.iops", "randread-4k", 9e5 / latency**0.5, "op/s", noise=0.04),
        figure("mpi.latency", "half-round-trip", latency * 1e-6, "s", 0.05, subject="a>b", params={"bytes": 8}),
    ]


def comparison_page(work, third=HOSTILE):
    signed_report(work / "offers/a", offer_figures(1, 1.6), "metal", price=5.2, kind="bare-metal")
    signed_report(work / "offers/b", offer_figures(0.93, 3.4), "cloud", price=6.9)
    signed_report(work / "offers/c", offer_figures(0.7, 14), third, price=3.2)
    return ["compare", work / "offers", "--baseline", work / "offers/a"]


def gpu_node():
    """A report's fields for a node of eight GPUs, one of them slow and hot."""
    gpus = [f"GPU-{i:08x}-0000-0000-0000-000000000000" for i in range(8)]
    measurements = offer_figures(1, 1.6)[:2]
    measurements += [figure("gpu.peer", "bandwidth", 190e9 if gpus[5] in (a, b) else 370e9, "B/s", subject=f"{a}>{b}", headline=False)
                     for a in gpus for b in gpus if a != b]  # fmt: skip
    measurements += [figure("memory.numa", "latency", 1e-7 * (1 + 0.7 * (a != b)), "s", subject=f"numa:{a}-numa:{b}", params={"from": a, "to": b})
                     for a in (0, 1) for b in (0, 1)]  # fmt: skip
    measurements += [figure("nccl.allreduce", "bus-bandwidth", 470e9 / (1 + 2**25 / 2**power), "B/s", params={"bytes": 2**power}, headline=False)
                     for power in range(10, 35, 2)]  # fmt: skip
    tuned = [{**m, "phase": "tuned", "value": m["value"] * 1.004} for m in measurements]
    seconds = list(range(0, 7200, 30))
    series = []
    for i, gpu in enumerate(gpus):
        heat = [35 + (48 if i == 5 else 30 + i) * (1 - math.exp(-s / 600)) for s in seconds]
        series.append({"probe": "sensor", "metric": "temperature", "subject": gpu, "unit": "C", "seconds": seconds,
                       "low": heat, "mean": heat, "high": [degrees + 2 for degrees in heat]})  # fmt: skip
    inventory = {
        "cpu": {"packages": 2, "cores": 64, "threads": 128},
        "numa_nodes": [{"id": i, "cpus": f"{64 * i}-{64 * i + 63}", "memory_bytes": 2**40} for i in (0, 1)],
        "gpus": [{"address": f"0000:{i}1:00.0", "uuid": gpu, "model": HOSTILE if i == 0 else "Example 80GB", "numa_node": i // 4}
                 for i, gpu in enumerate(gpus)],
        "pci": [{"address": f"0000:{i}1:00.0", "root_port": f"0000:{i // 2}0:01.0"} for i in range(8)],
    }  # fmt: skip
    expectations = [{"probe": "gpu.gemm", "metric": "bf16", "subject": gpus[5], "source": "siblings", "percent": 71.5},
                    {"probe": "cpu.flops", "metric": "fp64", "subject": "node", "source": "hardware", "percent": 96.0}]  # fmt: skip
    return measurements + tuned, {"inventory": inventory, "series": series, "expectations": expectations, "run": {"tune": "auto"}}


def fleet_page(work):
    """Of 24 nodes, one is slow, one has a slow port, and one gave no report."""
    signer, names = Signer(), [f"gpu{i:03}" for i in range(24)]
    for i, name in enumerate(names[:-1]):
        signer.write(work / "fleet-in" / name, node_report(name, 1e12 * (0.8 if i == 3 else 1 + math.sin(i) / 100)))
    tests = [{"round": step, "a": a, "b": (a + step) % 23, "rates": [24e9 if 7 in (a, (a + step) % 23) else 48e9]} for step in (1, 5) for a in range(23)]
    tests = [{**test, "round": test["round"] // 5} for test in tests]
    tests += [{"round": 2 + n, "a": 7, "b": 10 + n, "rates": [24e9]} for n in range(3)]
    fabric = {"transport": "rdma", "hosts": [{"name": name} for name in names[:-1]], "rails": [{"name": "mlx5_0", "reference": 48e9, "pass_mark": 45e9}],
              "rounds": ["survey"] * 2 + ["retest"] * 3, "tests": tests}
    members = [{"host": name, "folder": None if name == names[-1] else name} for name in names]
    group = {**node_report("group", between_only=True), "members": members, "fabric": fabric}
    signer.write(work / "fleet-in/fabric", group, {f"{name}/report.json": compact(node_report(name)) for name in names[:-1]})
    done = assay("fleet", work / "fleet-in", "--price", "30", "--out", work / "fleet")
    assert done.returncode == 1, done.stderr
    return work / "fleet/report.html"


def group_page(work):
    """Of 64 hosts that soaked for two days, one lost a link and one died. One set of eight is slower than its floor."""
    hosts = [f"gpu{i:02}" for i in range(1, 65)]
    events = [{"kind": "slow", "subject": "gpu07/mlx5_3:1", "host": "gpu07", "start": 20000, "seconds": 9000, "speed": 0.4},
              {"kind": "down", "subject": "gpu07/mlx5_3:1", "host": "gpu07", "start": 29000, "seconds": 5, "speed": 0},
              {"kind": "dropped-out", "subject": "gpu41", "host": "gpu41", "start": 120000, "seconds": 40, "speed": 0}]
    soak = {"started": "2026-04-01T08:00:00Z", "planned_seconds": 172800, "seconds": 172800, "loaded_seconds": 170000, "finished": True, "transport": "rdma",
            "hosts": hosts, "rails": [{"name": f"mlx5_{i}:1", "usual_rate": 48e9, "bytes": 5e17, "checked_bytes": 1e16} for i in range(8)],
            "all_reduces": 810000, "goodput": 0.9685, "interruptions": 2, "seconds_between_interruptions": 86400, "events": events}
    rates = {2: 390e9, 8: lambda some: 210e9 if "gpu07" in some else 375e9, 32: 350e9, 64: 330e9}
    files = write_group(Signer(), None, hosts, by_scale(hosts, rates), lambda host: node_report(host)["measurements"])
    group = {**json.loads(files["report.json"]), "soak": soak}
    Signer().write(work / "unjudged", group, {name: data for name, data in files.items() if name.startswith("nodes/")})
    (work / "floors.toml").write_text("[floors]\n" + "".join(f'"nccl.allreduce bus-bandwidth hosts={count}" = "300 GB/s"\n' for count in rates))
    Signer().write(work / "group", group | json.loads(assay("judge", work / "unjudged", "--expect", work / "floors.toml", "--json").stdout))
    (work / "group.html").write_text(assay("show", work / "group", "--html").stdout)
    return work / "group.html"


def write_pages(work, third=HOSTILE):
    """Returns the file of each kind of page."""
    rates = ["--on-demand", "4", "--rate", "committed=2.8", "--rate", "bare-metal=2.2", "--rate", "owned=1.9"]
    futures = [write_demand(work / f"{name}.csv", growth=growth) for name, growth in (("grow", 0.8), ("flat", 0), ("shrink", -0.7))]
    measurements, fields = gpu_node()
    commands = {
        "node": ["show", signed_report(work / "gpus", measurements, third, **fields), "--html"],
        "comparison": comparison_page(work, third),
        "job": ["cost", "job", "--hours", "fast=10", "--rate", "fast=12", "--hours", f"{third}=13", "--rate", f"{third}=9"],
        "breakeven": ["cost", "breakeven", "--purchase", "280000", "--gpus", "8", "--life", "4", "--on-demand", "4", "--staff", "30000"],
        "commit": ["cost", "commit", "--demand", futures[1], *rates],
        "own": ["cost", "own", *[f"--scenario={file}" for file in futures], *rates, "--resize-every", "1w"],
    }
    pages = {}
    for kind, command in commands.items():
        done = assay(*command, *([] if kind == "node" else ["--format", "html"]))
        assert done.returncode == 0, done.stderr
        pages[kind] = work / f"{kind}.html"
        pages[kind].write_text(done.stdout)
    fabric = fat_tree(hosts=8, rails=4, group=4, spines=2, parallel=1)
    fabric.nodes["leaf1-0"] = (*fabric.nodes["leaf1-0"][:2], third)
    fabric.swap("gpu02 mlx5_0", 1, "gpu02 mlx5_1", 1)
    fabric.pull("leaf2-3", 5)
    pages["cabling"] = work / "cabling.html"
    assert assay("topology", fabric.save(work / "fabric.txt"), "--out", pages["cabling"]).returncode == 3
    (work / "osu.txt").write_text(OSU)
    assert assay("import", work / "osu.txt", "--out", work / "imported", "--name", third).returncode == 0
    return {**pages, "imported": work / "imported/report.html", "fleet": fleet_page(work), "group": group_page(work)}
