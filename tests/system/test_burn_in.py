"""Burn-ins of a few seconds and a few megabytes."""

import json
import os
import re
import signal
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

import pytest
from helpers import (ASSAY, BUILD, CPUS, assay, figures, findings, load_report, needs_root, needs_two_cpus,
                     private_mounts, run)

pytestmark = pytest.mark.measures
SMALL = ("--burn-memory", "64M")


def wait_until(look):
    deadline = time.monotonic() + 120
    while not (found := look()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return found


@contextmanager
def running(work, seconds, *flags):
    (work / "plan.toml").write_text(f"seconds = {seconds}\n")
    command = [ASSAY, "run", "--plan", "plan.toml", "--out", "r", *SMALL, *flags]
    with subprocess.Popen(command, cwd=work, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            yield process
        finally:
            process.kill()


def rounds_in(folder):
    try:
        return json.loads((folder / "report.json").read_text())["burn_in"]["rounds"]
    except FileNotFoundError:
        return 0


@needs_two_cpus
def test_cpus_memory_a_disk_and_the_network_are_loaded_together(work):
    report = run(work, "--duration", "4s", "--only", "burn.cpu,burn.memory,burn.disk,tcp.bandwidth", "--scratch", work, *SMALL)
    assert report["verdict"]["result"] == "accept", report["verdict"]
    burn = report["burn_in"]
    assert burn["state"] == "finished" and burn["seconds"] >= 4 and "The burn-in ran for" in report["verdict"]["scope"]
    loads = {"burn.cpu", "burn.memory", "burn.disk", "tcp.bandwidth"}
    assert {load["probe"]: load["rounds"] for load in burn["loads"]} == dict.fromkeys(loads, burn["rounds"])
    assert loads <= {series["probe"] for series in report["series"]}
    assert all(low <= mean <= high for s in report["series"] for low, mean, high in zip(s["low"], s["mean"], s["high"]))
    assert sorted(os.listdir(work)) == ["plan.toml", "report-0"]


def test_the_plan_adds_its_loads_and_its_duration(work):
    def planned(*flags):
        plan = json.loads(assay("plan", "--json", *flags, cwd=work).stdout)
        return {job["probe"] for job in plan["jobs"]}, plan["predicted_seconds"]

    probes, seconds = planned("--plan", "burn-in", "--duration", "48h")
    assert {"cpu.flops", "burn.cpu", "burn.memory", "burn.disk"} <= probes and 0 < seconds - 48 * 3600 < 1800
    assert not any(probe.startswith("burn.") for probe in planned("--plan", "standard")[0])
    assert "has no unit" in assay("plan", "--duration", "48").stderr


def test_a_flipped_bit_is_caught_with_its_address(work):
    def buffer_of(supervisor):
        for worker in Path(f"/proc/{supervisor}/task/{supervisor}/children").read_text().split():
            # Only the test's buffers ask for huge pages.
            for entry in re.split(r"\n(?=[0-9a-f]+-)", Path(f"/proc/{worker}/smaps").read_text()):
                if " hg" in entry:
                    return int(worker), int(entry.split("-")[0], 16)

    with running(work, 60, "--only", "burn.memory") as process:
        worker, start = wait_until(lambda: buffer_of(process.pid))
        time.sleep(1)
        address = start + 0x12348
        os.kill(worker, signal.SIGSTOP)
        threads = Path(f"/proc/{worker}/task")
        wait_until(lambda: all(") T " in (thread / "stat").read_text() for thread in threads.iterdir()))
        with open(f"/proc/{worker}/mem", "r+b", buffering=0) as memory:
            os.pwrite(memory.fileno(), bytes([os.pread(memory.fileno(), 1, address)[0] ^ 0x20]), address)
        os.kill(worker, signal.SIGCONT)
        assert process.wait() == 1
    (finding,) = findings(load_report(work / "r"), "wrong-result")
    assert f"address {address:#x} " in finding["message"] and "bits 0x20 flipped" in finding["message"]
    assert finding["subject"].startswith("numa:") and (os.geteuid() != 0 or "(physical 0x" in finding["message"])


@needs_two_cpus
def test_a_core_that_is_silently_wrong_is_caught_by_the_others(work):
    env = {"LD_PRELOAD": str(BUILD / "tests/libbad_core.so")}
    assert run(work, "--only", "burn.cpu", env=env)["verdict"]["result"] == "accept"
    (finding,) = findings(run(work, "--only", "burn.cpu", env={**env, "BAD_CPU": str(CPUS[0])}), "wrong-result")
    assert f"core:{CPUS[0]}" in finding["message"] and "the same computation" in finding["message"]


@pytest.mark.parametrize("made_before", [False, True])
def test_sigterm_gives_a_signed_partial_report(work, made_before):
    if made_before:
        (work / "r").mkdir()
    with running(work, 0.1, "--only", "burn.cpu", "--duration", "20s") as process:
        wait_until(lambda: rounds_in(work / "r"))
        process.terminate()
        assert process.wait() == 3
    report = load_report(work / "r")
    assert report["burn_in"]["state"] == "stopped" and findings(report, "burn-in-short") and report["series"]
    assert sorted(os.listdir(work)) == ["plan.toml", "r"]


def test_sigkill_leaves_an_interim_report(work):
    with running(work, 0.1, "--only", "burn.cpu", "--duration", "20s"):
        wait_until(lambda: rounds_in(work / "r"))
    report = load_report(work / "r")
    assert report["verdict"]["result"] == "incomplete" and findings(report, "interim")
    assert figures(report, "burn.cpu", outcome="measured") and report["series"]


@needs_root
@pytest.mark.parametrize("celsius, flags, result", [(99, (), "reject"), (85, ("--max-temperature", "80"), "incomplete")])
def test_it_stops_at_the_temperature_limit(work, celsius, flags, result):
    hot = private_mounts(f"""mount -t tmpfs none /sys/class; mkdir -p /sys/class/hwmon/hwmon0; cd /sys/class/hwmon/hwmon0
        echo coretemp >name; echo Package id 0 >temp1_label; echo 98000 >temp1_crit; echo {celsius}000 >temp1_input; cd {work}""")
    report = run(work, "--only", "burn.cpu", "--duration", "1h", *flags, under=hot, timeout=120)
    (finding,) = findings(report, "overheated")
    assert (report["verdict"]["result"], finding["subject"]) == (result, "package:0")
    assert [set(s["high"]) for s in report["series"] if s["unit"] == "C"] == [{celsius}]
