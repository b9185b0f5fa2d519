"""The real probes, on the machine at hand."""

import csv
import json
import os
import statistics
import subprocess

import pytest
from helpers import (ASSAY, CPUS, NOBODY, assay, assay_json, figures, findings, install_copy, load_report,
                     needs_two_cpus, run)

pytestmark = pytest.mark.measures
# What a machine with GPUs, NVMe drives or an unlisted CPU gets without root.
OF_THE_HOST = ("gpu-not-measured", "no-baseline", "xids-unwatched")


@needs_two_cpus
def test_a_quick_run_without_root_measures_everything_and_changes_nothing(work):
    program = install_copy(work)
    settings = assay_json("tune", "show")
    done = assay("run", "--plan", "quick", "--price", "1.50", "--out", "r", program=program, cwd=work,
                 under=NOBODY if os.geteuid() == 0 else ())
    report = load_report(work / "r")

    assert [f for f in report["verdict"]["findings"] if f["severity"] != "warning" and f["rule"] not in OF_THE_HOST] == []
    assert assay_json("tune", "show") == settings and report["tuning"] == []
    assert sorted(os.listdir(work)) == ["prefix", "r"]
    assert sorted(os.listdir(work / "r")) == ["measurements.csv", "report.dsse.json", "report.html", "report.json", "signer.pub"]
    assert len(done.stdout.splitlines()) <= 24 and "SHA256:" in done.stdout
    assert "left  cpu.flops" in done.stderr

    for probe in assay_json("list")["probes"]:
        for metric in probe["metrics"] if probe["name"].split(".")[0] in ("cpu", "memory", "system", "disk", "mpi") else []:
            found = figures(report, probe["name"], metric)
            assert found and all(m["outcome"] == "measured" or m["cause"] == "not-applicable" for m in found)
    for m in report["measurements"]:
        if m["outcome"] == "measured":
            assert m["value"] == pytest.approx(statistics.median(m["samples"]))
            assert len(m["samples"]) < 6 or m["interval"]["low"] <= m["value"] <= m["interval"]["high"]

    costs = {cost["metric"]: cost["value"] for cost in report["cost"]}
    for metric, probe in (("per-pflop", "cpu.gemm"), ("per-pflop-peak", "cpu.flops")):
        (flops,) = figures(report, probe, "fp64", subject="node")
        assert costs[metric] == pytest.approx(1.5 / 3600 * 1e15 / flops["value"])
    assert {"per-tb-moved", "per-million-io", "run"} <= set(costs)
    cores = [m["samples"] for m in figures(report, "cpu.flops", "fp32") if m["subject"].startswith("core:")]
    assert [sum(row) for row in zip(*cores)] == pytest.approx(figures(report, "cpu.flops", "fp32", subject="node")[0]["samples"])

    with open(work / "r/measurements.csv", newline="") as table:
        values = [float(row["value"]) if row["value"] else None for row in csv.DictReader(table)]
    assert values == [m["value"] for m in report["measurements"]]


@needs_two_cpus
def test_a_busy_process_is_reported_for_its_own_core(work):
    core = next(cpu["core"] for cpu in assay_json("plan")["resources"]["cpus"] if cpu["id"] == CPUS[-1])
    with subprocess.Popen(["taskset", "-c", str(CPUS[-1]), "timeout", "60", "sh", "-c", "while :; do :; done"]) as busy:
        report = run(work, "--only", "system.jitter", seconds=2)
        busy.terminate()
    assert f"core:{core}" in [finding["subject"] for finding in findings(report, "busy-core")]
    assert figures(report, "system.jitter", "contention", subject=f"core:{core}")[0]["value"] > 0.3
    assert {claim["answer"] for claim in report["assessment"]} == {"cannot-tell"}


@needs_two_cpus
def test_ranks_measure_a_shared_path_and_leave_nothing_in_it(work):
    (work / "shared path").mkdir()
    report = run(work, "--only", "fs.*", "--shared", work / "shared path", seconds=1)
    assert report["verdict"]["result"] == "accept"
    layouts = {m["params"]["layout"] for m in figures(report, "fs.bandwidth", "read", outcome="measured")}
    assert layouts == {"file-per-rank", "shared-file"}
    assert len(figures(report, "fs.metadata", outcome="measured")) == 3
    assert os.listdir(work / "shared path") == []


def test_json_goes_to_standard_output_alone(work):
    done = assay("run", "--plan", "quick", "--only", "system.syscall", "--json", cwd=work)
    (folder,) = work.glob("assay-*")
    assert json.loads(done.stdout) == load_report(folder) == assay_json("show", folder)
    assert "add --price" in assay("show", folder).stdout


def test_assay_itself_links_no_probe_library():
    libraries = subprocess.check_output(["ldd", ASSAY], text=True)
    assert "libhwloc" in libraries
    assert [name for name in ("mpi", "blas", "fftw", "curl", "benchmark") if name in libraries] == []


@pytest.mark.full("system")
def test_ten_quick_runs_raise_no_reject(work):
    for number in range(10):
        assay("run", "--plan", "quick", "--out", number, cwd=work)
        assert load_report(work / str(number))["verdict"]["result"] != "reject"
