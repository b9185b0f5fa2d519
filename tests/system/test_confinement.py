"""Runs under an affinity mask, cgroup limits, and bad scratch folders."""

import pytest
from cgroups import cgroup
from helpers import CPUS, NOBODY, figures, findings, install_copy, needs_root, needs_two_cpus, private_mounts, run, sh

pytestmark = pytest.mark.measures


def quota(cpus):
    microseconds = int(cpus * 100000)
    return cgroup("cpu", ("cpu.cfs_quota_us", str(microseconds)), ("cpu.max", f"{microseconds} 100000"))


def problems(report):
    return [f["message"] for f in report["verdict"]["findings"] if f["severity"] != "warning" and f["rule"] != "gpu-not-measured"]


@needs_two_cpus
def test_one_allowed_cpu_that_is_not_cpu_0(work):
    report = run(work, under=["taskset", "-c", CPUS[1]])
    assert problems(report) == []
    assert report["run"]["threads_used"] == 1 and findings(report, "restricted")
    assert "on 1 of" in report["verdict"]["scope"]
    assert figures(report, "memory.latency")[0]["details"]["cpu"] == CPUS[1]
    assert figures(report, "mpi.latency")[0]["cause"] == "not-applicable"


@needs_root
@needs_two_cpus
@pytest.mark.parametrize("cpus, marks", [(1.5, []), (0.5, ["cpu-quota"])])
def test_a_cpu_quota_limits_the_threads_or_marks_the_figures(work, cpus, marks):
    with quota(cpus) as under:
        report = run(work, "--only", "cpu.*,system.jitter", "--price", "1", under=under)
    assert problems(report) == [f"The CPU was not checked: cpu.flops is marked {mark}" for mark in marks]
    assert (report["run"]["cpu_quota"], report["run"]["threads_used"]) == (cpus, 1)
    assert figures(report, "cpu.flops", "fp64", subject="node")[0]["marks"] == marks
    assert ("per-pflop-peak" in [cost["metric"] for cost in report["cost"]]) == (not marks)
    assert not (marks and findings(report, "busy-core"))


@needs_root
def test_512_mb_of_memory_is_enough(work):
    limit = str(512 * 10**6)
    with cgroup("memory", ("memory.limit_in_bytes", limit), ("memory.max", limit)) as under:
        report = run(work, under=under)
    assert problems(report) == []
    assert 3 * figures(report, "memory.bandwidth", "triad")[0]["details"]["array_bytes"] < int(limit)


@needs_root
@pytest.mark.parametrize(
    "prepare, reason",
    [
        ("mount -o loop,ro disk.img s", "Read-only file system"),
        ("mount -o loop disk.img s; cat /dev/zero >s/ballast || true", "too full"),
        ("mount -t tmpfs none s", "is in RAM"),
    ],
)
def test_a_bad_scratch_folder_costs_only_the_disk_probes(work, prepare, reason):
    (work / "s").mkdir()
    sh("mkfs.ext4", "-q", work / "disk.img", "100M")
    report = run(work, "--only", "disk.iops,system.syscall", "--scratch", "s", under=private_mounts(prepare))
    assert report["verdict"]["result"] == "incomplete"
    assert reason in figures(report, "disk.iops")[0]["reason"]
    assert figures(report, "system.syscall")[0]["outcome"] == "measured"


@needs_root
@pytest.mark.parametrize(
    "hide, probe, message",
    [
        ("mount --bind /dev/null /proc/stat", "system.jitter", "no steal time"),
        ("mount -t tmpfs -o mode=0 none /sys/block", "system.syscall", "/sys/block could not be read"),
    ],
)
def test_a_source_that_cannot_be_read_is_not_accepted(work, hide, probe, message):
    report = run(work, "--only", probe, program=install_copy(work), env={"ASSAY_FAKE_STAT": "/proc/stat"}, under=private_mounts(hide) + NOBODY)
    assert report["verdict"]["result"] == "incomplete" and message in problems(report)[0]
