"""Results that repeat: passes, --repeat, burst beside sustained rates, and solves on any grid."""

import pytest
from cgroups import burst_credit
from helpers import BUILD, CPUS, assay, assay_json, figures, install_copy, load_report, needs_root, needs_two_cpus, run, with_cores, write_script
from pytest import approx
from test_disks import Disk, naming, wrapped_fio

pytestmark = pytest.mark.measures
# With no sibling to be slower than, no core is measured again.
ONE_CPU = ["taskset", "-c", CPUS[0]]


def logging_worker(work, then=""):
    """An assay whose CPU worker notes each probe that it is started for."""
    program = install_copy(work)
    write_script(work / "prefix/libexec/assay/assay-worker-cpu", f"""jq -r .probe "$1" >>{work}/started
{then}
exec {BUILD}/libexec/assay/assay-worker-cpu "$1" """)
    return program


def test_a_headline_comes_from_passes_in_new_processes_spread_over_the_run(work):
    report = run(work, "--only", "cpu.flops,system.syscall", seconds=1.5, program=logging_worker(work), under=ONE_CPU)
    started = (work / "started").read_text().split()
    assert started.count("cpu.flops") == 6 and started[0] == started[-1] == "cpu.flops"
    (headline,) = figures(report, "cpu.flops", "fp64", subject="node")
    assert (headline["details"]["passes"], len(headline["samples"])) == (6, 6)
    assert headline["interval"] == approx({"low": min(headline["samples"]), "high": max(headline["samples"])})


def test_a_pass_that_crashes_is_not_hidden_by_the_others(work):
    program = logging_worker(work, f"[[ $(wc -l <{work}/started) != 3 ]] || kill -SEGV $$")
    report = run(work, "--only", "cpu.flops", seconds=1.5, program=program, under=ONE_CPU)
    assert figures(report, "cpu.flops", outcome="crashed") and report["verdict"]["result"] != "accept"


def test_repeat_writes_a_report_for_each_run_and_compare_pools_them(work):
    (work / "plan.toml").write_text("seconds = 0.1\n")
    reports = assay_json("run", "--only", "system.syscall", "--plan", work / "plan.toml", "--repeat", 3, "--out", work / "runs")
    assert [load_report(work / f"runs/run-{n}")["run"]["id"] for n in (1, 2, 3)] == [report["run"]["id"] for report in reports]
    assert assay_json("compare", work / "runs")["figures"][0]["offers"][0]["runs"] == 3
    assert assay("run", "--only", "system.syscall", "--repeat", 2, "--out", work / "runs").returncode == 2


@needs_root
@pytest.mark.alone
def test_a_volume_with_burst_credit_is_reported_with_both_rates(work):
    # When its limit falls, the kernel stops a cgroup for up to 0.8 s. The run is long enough for that not to count.
    with Disk(work, "VOLUME") as disk, burst_credit(disk.device, 4000, 14000, 500) as under:
        report = run(work, "--only", "disk.iops", "--disk", disk.serial, seconds=24, under=[*under, *naming(disk)])
    (burst,), (sustained,) = figures(report, "disk.iops", "randread-4k-burst"), figures(report, "disk.iops", "randread-4k")
    assert sustained["value"] == approx(500, rel=0.3) and 2 * sustained["value"] < burst["value"] < 1.3 * 4000
    assert sustained["headline"] and not burst["headline"]
    assert "short-run" in sustained["marks"]  # Seconds do not show that it will not fall again.


@needs_root
def test_the_steady_state_plan_writes_the_whole_disk_twice_first(work):
    (work / "steady.toml").write_text('base = "steady-state"\nprobes = ["disk.bandwidth"]\nseconds = 3\n')
    with Disk(work, "BLANK") as disk:
        under = [*naming(disk), *wrapped_fio(work, f'echo "$*" >>{work}/calls')]
        assay("run", "--plan", work / "steady.toml", "--write-disk", disk.serial, "--out", work / "r", under=under)
    assert {"--rw=write", "--loops=2", f"--size={64 * 2**20}"} <= set((work / "calls").read_text().splitlines()[0].split())
    reads, writes = (figures(load_report(work / "r"), "disk.bandwidth", metric)[0] for metric in ("read", "write"))
    assert "short-run" in reads["marks"] and "short-run" in writes["marks"]


@needs_two_cpus
@pytest.mark.parametrize("ranks, grid", [(2, "1x2"), (4, "2x2"), (6, "2x3")])
def test_the_solve_passes_hpls_test_on_any_grid(work, ranks, grid):
    (work / "lu.toml").write_text('probes = ["job.lu"]\nlu-order = 1280\nseconds = 0.1\ngrace = 200\n')
    assay("run", "--plan", work / "lu.toml", "--out", work / "r", program=with_cores(work, "lu", ranks), env={"OMPI_MCA_mpi_yield_when_idle": "1"})
    (solve,) = figures(load_report(work / "r"), "job.lu")
    assert solve["outcome"] == "measured", solve["reason"]
    assert (solve["details"]["grid"], solve["details"]["order"]) == (grid, 1280) and 0 < solve["details"]["residual"] < 1


@needs_two_cpus
def test_a_solve_that_does_not_fit_is_refused_with_the_remedy(work):
    (work / "lu.toml").write_text('probes = ["job.lu"]\nlu-order = 5_000_000\n')
    assert assay("run", "--plan", work / "lu.toml", "--out", work / "r").returncode == 3
    assert "lower lu-order" in figures(load_report(work / "r"), "job.lu")[0]["reason"]


@needs_two_cpus
def test_the_standard_plan_sweeps_every_power_of_two(work):
    (work / "sweep.toml").write_text('base = "standard"\nprobes = ["mpi.latency"]\nseconds = 0.5\n')
    report = assay_json("run", "--plan", work / "sweep.toml", "--out", work / "r")
    assert sorted(m["params"]["bytes"] for m in report["measurements"]) == [2**power for power in range(3, 23)]
